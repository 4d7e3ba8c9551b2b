package e2e

import (
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/check"
)

// installAsHelm leaves the marks and managers that Helm does, for a CRD in crds/ and a Deployment in templates/.
func (w *world) installAsHelm() {
	marked := replace(operator, "{name: operator}",
		"{name: operator, labels: {app.kubernetes.io/managed-by: Helm}, annotations: {meta.helm.sh/release-name: shop, meta.helm.sh/release-namespace: $NS}}")
	w.kubectl("apply", "--server-side", "--field-manager=helm", "-f", w.file(gadgets, marked))
}

func TestHelmIsTakenOnlyWithAdopt(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.installAsHelm()
	v2 := w.file(gadgets, operatorAt("2.0.0"))
	wantText(t, w.opgrade(2, applyCommand(v2, "--accept", "foreign-owner")...).stdout, "Helm release shop", "--adopt")

	p := w.apply(v2, "--adopt")
	wantText(t, finding(t, p, check.ForeignOwner, check.Warn).Message, "`helm upgrade` would undo")
	w.wantList("edits", outcomes(p))
	w.wantField(deployment, "{.metadata.annotations}{.metadata.labels}", `{"opgrade.dev/installation":"op"}`)
	w.wantIdle(applyCommand(v2)...)
}

func TestCRDsOnlyLeavesHelmTheRest(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.installAsHelm()
	before := w.get(deployment).GetGeneration()
	p := w.apply(w.file(replace(gadgets, "A gadget.", "Reworded."), operatorAt("2.0.0")), "--crds-only")
	w.wantList("changes", actions(p), "update CustomResourceDefinition/gadgets.$NS.example.com")
	if w.get(deployment).GetGeneration() != before {
		t.Error("the Deployment was written")
	}
}

func TestCRDsOnlyPrunesNothingOfItsOwnInstallation(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.apply(w.file(gadgets, operator, configMap("old", "")))
	w.addFlag(deployment, "--debug")
	v2 := w.file(replace(gadgets, "A gadget.", "Reworded."), operatorAt("2.0.0"))
	w.wantList("first", actions(w.apply(v2, "--crds-only")), "update CustomResourceDefinition/gadgets.$NS.example.com")
	p := w.apply(v2)
	w.wantList("then", actions(p), "update Deployment/operator", "delete ConfigMap/old")
	w.wantList("edits", outcomes(p), "kept args[--debug]")
}

func TestOtherOwners(t *testing.T) {
	t.Parallel()
	for tool, marks := range map[string]string{
		"OLM":     "labels: {olm.owner: op.v1}",
		"Argo CD": "annotations: {argocd.argoproj.io/tracking-id: 'shop:/ConfigMap:x/y'}",
		"Flux":    "labels: {kustomize.toolkit.fluxcd.io/name: shop}",
	} {
		t.Run(tool, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.create(replace(configMap("settings", ""), "name: settings", "name: settings, "+marks))
			wantText(t, finding(t, w.plan(2, "plan", "op", w.file(configMap("settings", ""))), check.ForeignOwner, check.Block).Message, tool)
		})
	}
}

func TestObjectOfAnotherInstallation(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.opgrade(0, "apply", "other", "--yes", w.file(operator, configMap("shared", "a: b")))
	mine := w.file(configMap("shared", "a: b"))
	wantText(t, w.opgrade(2, applyCommand(mine)...).stdout, "the installation other")
	w.apply(mine, "--adopt")
	w.opgrade(0, "uninstall", "other", "--yes")
	w.wantField("configmap/shared", "{.data.a}", "b")
}

const readEverything = `{apiGroups: ["*"], resources: ["*"], verbs: [get, list]}`

func (w *world) reader() *world { return w.userWith(readEverything) }

// userWith returns the world with opgrade running as a user who has just these RBAC rules.
func (w *world) userWith(rules ...string) *world {
	w.create("{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: $NS-user}, rules: [" + strings.Join(rules, ", ") + "]}")
	w.kubectl("create", "clusterrolebinding", "$NS-user", "--clusterrole=$NS-user", "--user=$NS-user")
	w.eventuallyKubectl("auth", "can-i", "list", "pods", "--as="+w.ns+"-user")
	access, err := w.User(w.ns + "-user")
	if err != nil {
		w.t.Fatal(err)
	}
	return w.as(access)
}

func TestReadOnlyPermissions(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.apply(w.file(operator, configMap("old", "")))
	v2 := w.file(operatorAt("2.0.0", "{app: operator}", "{app: other}"), configMap("new", ""))
	reader := w.reader()

	p := reader.plan(0, "plan", "op", v2)
	if f := finding(t, p, check.Unchecked, check.Warn); f.Count != 3 || !strings.Contains(f.Message, "dry run") {
		t.Errorf("unchecked: %+v", f)
	}
	wantText(t, finding(t, reader.plan(2, applyCommand(v2)...), check.Rejected, check.Block).Message, "you lack the")
	w.apply(v2, "--expect", p.Digest)
}
