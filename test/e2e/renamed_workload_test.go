package e2e

import (
	"net/http"
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
	"opgrade.dev/opgrade/internal/testutil/expect"
)

const (
	firstName  = "deployment/operator-v1.0.0"
	secondName = "deployment/operator-v2.0.0"
	thirdName  = "deployment/operator-v3.0.0"
	memoryPath = "spec.template.spec.containers[name=manager].resources.requests.memory"
	// editedValues is the JSONPath of what newEditedWorld changes, and wantEdited is its result.
	editedValues = "{.spec.replicas} {" + manager + ".resources.requests.memory} {" + manager + ".args} " +
		"{.spec.template.spec.nodeSelector}"
	wantEdited = `2 1Gi ["--level","info","--debug"] `
)

// versionedOperator returns a release that has its version in its Deployment's name.
func versionedOperator(version string, pairs ...string) string {
	return operatorAt(version, append([]string{"{name: operator}", "{name: operator-v" + version + "}"}, pairs...)...)
}

// newEditedWorld installs the first release, and changes, adds and removes values in its Deployment.
func newEditedWorld(t *testing.T) *world {
	w := newWorld(t)
	w.apply(w.file(versionedOperator("1.0.0")))
	w.kubectl("scale", firstName, "--replicas=2")
	w.kubectl("set", "resources", firstName, "--requests=memory=1Gi")
	w.addFlag(firstName, "--debug")
	w.kubectl("patch", firstName, "-p", `{"spec": {"template": {"spec": {"nodeSelector": null}}}}`)
	return w
}

func (w *world) wantOnlyDeployment(name string) {
	w.t.Helper()
	got := strings.Fields(strings.ReplaceAll(w.kubectl("get", "deployments", "-o", "name"), ".apps", ""))
	w.wantList("deployments", got, name)
}

func TestRenameShowsTheDifferenceAndKeepsTheDigest(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	p := w.plan(0, "diff", w.file(versionedOperator("1.0.0")), w.file(versionedOperator("2.0.0")), "-n", "operators")
	w.wantList("changes", actions(p), "create Deployment/operator-v2.0.0", "delete Deployment/operator-v1.0.0")
	created, deleted := p.Changes[0], p.Changes[1]
	expect.Equal(t, created.Replaces, &deleted.Object)
	expect.Equal(t, deleted.ReplacedBy, &created.Object)
	expect.Equal(t, created.Fields, []plan.Field{{
		Path: "spec.template.spec.containers[name=manager].image",
		From: "example.com/operator:1.0.0", To: "example.com/operator:2.0.0",
	}})
	// This is the digest that the plan had before renames were recognised, so a review of it stays valid.
	expect.Equal(t, p.Digest, "14d2a447337050c6bfce581a0e2416e7")
}

func TestRenameCarriesEditsThroughUpgradesAndRollbacks(t *testing.T) {
	t.Parallel()
	w := newEditedWorld(t)
	w.kubectl("annotate", firstName, "--overwrite", "deployment.kubernetes.io/revision=7", "team=a")
	w.kubectl("rollout", "restart", firstName)
	w.apply(w.file(versionedOperator("2.0.0", "app: operator", "app: second")))
	w.wantField(secondName, editedValues, wantEdited)
	w.wantField(secondName, "{.metadata.annotations} {.spec.template.metadata.annotations} {.spec.selector.matchLabels}",
		`{"team":"a"}  {"app":"second"}`)

	// The edits now have opgrade as their only field manager, and must still count as edits.
	third := w.file(versionedOperator("3.0.0", "64Mi", "128Mi"))
	id := w.expand("Deployment/$NS/operator-v3.0.0:" + memoryPath)
	wantText(t, finding(t, w.plan(2, "plan", "op", third), check.Conflict, check.Block).ID, id)
	w.apply(third, "--keep", id)
	w.wantField(thirdName, editedValues, wantEdited)
	w.wantList("changes", actions(w.apply(third)))

	w.opgrade(0, "rollback", "op", "--yes", "--on-conflict", "keep")
	w.wantOnlyDeployment(secondName)
	w.wantField(secondName, editedValues, wantEdited)
	w.wantField(secondName, "{"+manager+".image}", "example.com/operator:2.0.0")
}

func TestRenameFollowsDecisions(t *testing.T) {
	t.Parallel()
	w := newEditedWorld(t)
	next := w.file(versionedOperator("2.0.0", "64Mi", "128Mi"))
	old := w.expand("Deployment/$NS/operator-v1.0.0")
	planned := func(flags ...string) *plan.Plan { return w.plan(0, append([]string{"plan", "op", next}, flags...)...) }

	retained := planned("--keep", old)
	w.wantList("changes", actions(retained), "create Deployment/operator-v2.0.0", "retain Deployment/operator-v1.0.0")
	w.wantList("edits", outcomes(retained), "kept ")
	discarded := planned("--take", old)
	w.wantList("changes", actions(discarded), "create Deployment/operator-v2.0.0", "delete Deployment/operator-v1.0.0")
	w.wantList("edits", outcomes(discarded), "taken ")

	reviewed := planned("--on-conflict", "take").Digest
	w.kubectl("scale", firstName, "--replicas=3")
	if planned("--on-conflict", "take").Digest == reviewed {
		t.Error("the digest does not depend on the edits that are carried")
	}

	w.kubectl("rollout", "pause", firstName)
	blocked := w.plan(2, "plan", "op", next, "--on-conflict", "keep")
	wantText(t, finding(t, blocked, check.Conflict, check.Block).ID, "operator-v2.0.0:spec.paused")

	w.apply(next, "--on-conflict", "take", "--take", "Deployment/$NS/operator-v2.0.0:spec.replicas")
	w.wantField(secondName, "{.spec.paused}"+editedValues, `1 128Mi ["--level","info","--debug"] `)
}

func TestRenameNamesACarriedEditThatTheServerRefuses(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.apply(w.file(versionedOperator("1.0.0")))
	w.kubectl("set", "resources", firstName, "--limits=memory=128Mi,cpu=2")
	var refused []string
	for _, edit := range w.plan(2, "plan", "op", w.file(versionedOperator("2.0.0", "64Mi", "512Mi"))).Edits {
		if edit.Refused {
			refused = append(refused, edit.Path)
		}
	}
	w.wantList("refused", refused, strings.Replace(memoryPath, "requests", "limits", 1))
}

func TestRenameThatIsCutOff(t *testing.T) {
	t.Parallel()
	// cutOff kills the upgrade to the second release at the deletion of the first Deployment.
	cutOff := func(t *testing.T, action sandboxtest.Action) (*world, []string) {
		t.Parallel()
		w := newEditedWorld(t)
		command := applyCommand(w.file(versionedOperator("2.0.0")))
		prunes := func(r sandboxtest.Request) bool {
			return r.Write && r.Method == http.MethodDelete && strings.Contains(r.Path, "/deployments/")
		}
		if r, wasCut := w.kill(sandboxtest.Once(prunes, action), command...); !wasCut {
			t.Fatalf("the command was not cut off:\n%s", r)
		}
		return w, command
	}
	for name, action := range map[string]sandboxtest.Action{
		"before the delete": sandboxtest.CutBefore(), "after the delete": sandboxtest.CutAfter(),
	} {
		t.Run(name+", and repeated", func(t *testing.T) {
			w, command := cutOff(t, action)
			w.opgrade(0, command...)
			w.wantOnlyDeployment(secondName)
			w.apply(w.file(versionedOperator("3.0.0")))
			w.wantField(thirdName, editedValues, wantEdited)
		})
		t.Run(name+", and rolled back", func(t *testing.T) {
			w, _ := cutOff(t, action)
			w.opgrade(0, "rollback", "op", "--yes")
			w.wantOnlyDeployment(firstName)
			w.wantField(firstName, editedValues, wantEdited)
		})
		t.Run(name+", and followed by a newer release", func(t *testing.T) {
			w, _ := cutOff(t, action)
			w.kubectl("set", "env", secondName, "LATE=1")
			w.apply(w.file(versionedOperator("3.0.0")))
			w.wantOnlyDeployment(thirdName)
			w.wantField(thirdName, editedValues+"{"+manager+".env[0].name}", wantEdited+"LATE")
		})
	}
	t.Run("and the old workload is edited again", func(t *testing.T) {
		w, command := cutOff(t, sandboxtest.CutBefore())
		w.kubectl("set", "env", firstName, "LATE=1")
		wantText(t, finding(t, w.plan(2, command...), check.Conflict, check.Block).ID, "operator-v1.0.0")
	})
}

func TestRenameCarriesEditsFromAnotherToolsInstallation(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	base := w.file(versionedOperator("1.0.0"))
	w.kubectl("apply", "-f", base)
	w.addFlag(firstName, "--debug")
	w.apply(w.file(versionedOperator("2.0.0")), "--base", base)
	w.wantOnlyDeployment(secondName)
	w.wantField(secondName, "{.metadata.annotations}{"+manager+".args}", `["--level","info","--debug"]`)
	w.opgrade(0, "rollback", "op", "--yes")
	w.wantOnlyDeployment(firstName)
	w.wantField(firstName, "{"+manager+".args}", `["--level","info","--debug"]`)
}
