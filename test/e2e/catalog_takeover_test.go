package e2e

import (
	"strings"
	"testing"
)

// renaming returns 1.0.0 and 2.0.0, whose Deployments and service accounts have different names.
func renaming() []cogRelease {
	releases := chain("1.0.0", "2.0.0")
	releases[0].pairs = []string{"- name: operator", "- name: old", "serviceAccountName: cog", "serviceAccountName: old"}
	return releases
}

// orphan installs a release as "op", and forgets the installation.
func (w *world) orphan(r cogRelease) {
	w.t.Helper()
	w.walk(0, "apply", []cogRelease{r})
	w.opgrade(0, "uninstall", "op", "--orphan", "--yes")
}

func (w *world) wantDeployments(names string) {
	w.t.Helper()
	w.wantField("deployments", "{.items[*].metadata.name}", names)
}

func TestATakeoverIsAnUpgrade(t *testing.T) {
	t.Parallel()
	g := newGoverned(t, "1m")
	g.publish(renaming()...)
	g.orphan(renaming()[0])
	g.create(replace(operator, "{name: operator}", "{name: unrelated}"))

	g.govern("#more", `windows: [{schedule: "0 0 29 2 *", duration: 1s}]`)
	g.await("installed=cog.v1.0.0", "pending=cog.v2.0.0:OutsideWindow")
	g.govern("#more", "upgradeApproval: None")
	g.await("installed=cog.v1.0.0", "pending=cog.v2.0.0:ApprovalRequired")
	g.wantDeployments("old unrelated")

	g.approve(0, "2.0.0")
	g.await("is=Compliant installed=cog.v2.0.0")
	g.wantDeployments("operator unrelated")
	if g.get("clusterrole/$NS.old") != nil {
		t.Error("the old operator's role is still there")
	}
	g.opgrade(0, "rollback", "cog", "--yes")
	g.await("installed=cog.v1.0.0", "pending=cog.v2.0.0:RolledBack")
	g.wantDeployments("old unrelated")
}

func TestAPolicyTakesOverAtTheNewestAllowedVersion(t *testing.T) {
	t.Parallel()
	g := newGoverned(t, "1m")
	g.publish(renaming()...)
	g.opgrade(0, "apply", "$NS", "--catalog", g.url, "--package", "cog", "--version", "1.0.0", "--yes")
	g.opgrade(0, "uninstall", "$NS", "--orphan", "--yes")
	g.govern("namespace: $NS}", "namespace: $NS-second}")
	g.await("InvalidPolicySpec", "runs in namespace "+g.ns+",")

	g.govern("#more", "upgradeApproval: None\n  versions: [cog.v1.0.0]")
	g.await("pending=cog.v1.0.0:ApprovalRequired")
	g.approve(0, "1.0.0")
	g.await("is=Compliant installed=cog.v1.0.0")
	g.wantDeployments("old")
}

func TestATakeoverKeepsWebhooksAndEdits(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	releases := []cogRelease{withWebhook("1.0.0"), withWebhook("1.1.0")}
	releases[1].edges = "replaces: cog.v1.0.0"
	w.orphan(releases[0])
	w.kubectl("set", "env", deployment, "LEVEL=debug")
	p := w.walk(0, "apply", releases)
	w.wantList("changes", actions(&p.Plan), "update Deployment/operator")
	if len(p.Edits) != 1 {
		t.Errorf("want only the variable as an edit: %+v", p.Edits)
	}
	w.opgrade(0, "rollback", "op", "--yes")
	w.wantField(deployment, "{"+manager+".image} {"+manager+".env[*].value}", "example.com/cog:1.0.0 debug")
}

func TestAWalkReplacesAnOperatorOfAnotherName(t *testing.T) {
	t.Parallel()
	t.Run("whose bundle the catalog has dropped", func(t *testing.T) {
		t.Parallel()
		w := newWorld(t)
		w.orphan(renaming()[0])
		if p := w.walk(0, "apply", renaming()[1:]); p.From != "1.0.0" {
			t.Errorf("the upgrade is from %q", p.From)
		}
		w.wantDeployments("operator")
	})
	t.Run("that has no CRD and no version in its image", func(t *testing.T) {
		t.Parallel()
		w := newWorld(t)
		releases := renaming()
		releases[0].pairs = append(releases[0].pairs, "cog:$VERSION", "cog@sha256:"+strings.Repeat("a", 64))
		w.orphan(releases[0])
		w.kubectl("delete", cogCRD)
		w.walk(0, "apply", releases)
		w.wantDeployments("operator")
	})
	t.Run("and carries its edits", func(t *testing.T) {
		t.Parallel()
		w := newWorld(t)
		w.orphan(renaming()[0])
		w.kubectl("set", "env", "deployment/old", "LEVEL=debug")
		w.walk(0, "apply", renaming())
		w.wantDeployments("operator")
		w.wantField(deployment, "{"+manager+".env[?(@.name=='LEVEL')].value}", "debug")
	})
}

func TestApplyKeepsThePolicysConfig(t *testing.T) {
	t.Parallel()
	g := newGoverned(t, "1m")
	const env = "{" + manager + ".env[*].value}"
	configure := func(level string) {
		g.govern("namespace: $NS}", "namespace: $NS, config: {env: [{name: LEVEL, value: "+level+"}]}}", "#more", "upgradeApproval: None")
	}
	g.publish(chain("1.0.0")...)
	configure("debug")
	g.await("is=Compliant installed=cog.v1.0.0")
	releases := chain("1.0.0", "1.1.0", "1.2.0")
	g.publish(releases...)
	g.opgrade(0, "apply", "cog", "--catalog", g.url, "--yes")
	g.wantField(deployment, env, "debug")
	g.await("is=Compliant installed=cog.v1.2.0", "NoInstallPlansRequiringApproval")
	g.settle(installed100, upgraded110, "upgrade 1.2.0 succeeded")

	// The controller still knows the bundle, so a new config needs no approval.
	configure("trace")
	g.await("installed as revision 4")
	g.stop()
	g.wantIdle("apply", "cog", g.bundle(releases[2]), "--yes")

	blind := g.userWith(`{apiGroups: ["", apps, autoscaling, apiextensions.k8s.io, rbac.authorization.k8s.io, $NS.example.com], ` +
		`resources: ["*"], verbs: [get, list]}`)
	p := blind.plan(0, "plan", "cog", "--catalog", g.url)
	g.wantList("changes for a user who may not read policies", actions(p))

	g.Kubectl(t, "-n", g.state, "delete", "operatorpolicy/cog")
	g.opgrade(0, "apply", "cog", "--catalog", g.url, "--yes")
	g.wantField(deployment, env, "")
}
