package e2e

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/release/history"
)

func (w *world) wantHistory(want ...string) {
	w.t.Helper()
	var got []string
	for _, r := range w.history("op") {
		got = append(got, fmt.Sprintf("%d %s %s %s", r.Number, r.Status, r.Operation, r.Version))
	}
	w.wantList("history", got, want...)
}

func TestFailedRolloutSaysWhyAndPrunesNothing(t *testing.T) {
	t.Parallel()
	for image, why := range map[string]string{"broken": "cannot pull the image", "crashloop": "crash loop", "unschedulable": "is unschedulable"} {
		t.Run(image, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.apply(w.file(operator, configMap("old", "a: b")))
			bad := w.file(operatorAt("2.0.0", "com/operator", "com/"+image), configMap("new", "a: b"))
			w.apply(bad, "--no-wait")
			w.opgrade(0, "rollback", "op", "--yes")

			wantText(t, w.unhurried().opgrade(1, applyCommand(bad, "--timeout", "1s")...).stderr, w.expand("Deployment/$NS/operator is not ready"), why)
			w.wantField("configmap/old", "{.data.a}", "b")
			wantText(t, w.opgrade(0, "status", "op").stdout, "revision 4, failed, unhealthy", why, "returns to revision 3")

			p := w.plan(0, "rollback", "op", "--yes")
			w.wantList("edits", outcomes(p))
			w.wantList("changes", actions(p), "update Deployment/operator", "delete ConfigMap/new")
		})
	}
}

func TestRollbackOnFailure(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.create(operator)
	w.kubectl("scale", deployment, "--replicas=2")
	r := w.unhurried().opgrade(1, applyCommand(w.file(operatorAt("2.0.0", "com/operator", "com/broken")), "--timeout", "1s", "--rollback-on-failure")...)
	wantText(t, r.stderr, "cannot pull", "rolled back to revision 1")
	w.wantField(deployment, "{"+manager+".image} {.spec.replicas}", "example.com/operator:1.0.0 2")
	w.wantHistory("1 succeeded adopt 1.0.0", "2 failed upgrade 2.0.0", "3 succeeded rollback 1.0.0")
}

func TestRollbackOnFailureRetainsAnAddedWorkloadThatSomeoneEdited(t *testing.T) {
	t.Parallel()
	w := newWorld(t).unhurried()
	w.apply(w.file(operator))
	added := replace(operator, "name: operator", "name: added", "app: operator", "app: added", "com/operator", "com/unschedulable")
	failing := applyCommand(w.file(operatorAt("2.0.0"), added), "--timeout", "1s")
	w.opgrade(1, failing...)
	w.kubectl("set", "resources", "deployment/added", "--requests=memory=1Mi")
	wantText(t, w.opgrade(1, append(failing, "--rollback-on-failure")...).stderr, "rolled back to revision 1")
	w.wantField(deployment, "{"+manager+".image}", "example.com/operator:1.0.0")
	w.wantField("deployment/added", "{"+manager+".resources.requests.memory}", "1Mi")
}

func TestTenRevisionsAreKeptAndLargeOnesSplit(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	noise := func(name string) string {
		raw := make([]byte, 500_000)
		rand.Read(raw)
		return configMap(name, "a: "+base64.StdEncoding.EncodeToString(raw))
	}
	secrets := func() int { return len(strings.Fields(w.kubectl("get", "secrets", "-n", w.state, "-o", "name"))) }
	large := w.file(noise("a"), noise("b"), noise("c"))
	w.apply(large)
	w.wantIdle(applyCommand(large)...)
	if n := secrets(); n != 2 {
		t.Errorf("the large revision takes %d Secrets, want 2", n)
	}
	for i := range history.Keep {
		w.apply(w.file(configMap("small", fmt.Sprintf("n: '%d'", i))))
	}
	if log := w.history("op"); len(log) != history.Keep || log[0].Number != 2 || secrets() != history.Keep {
		t.Errorf("%d Secrets hold the revisions %+v", secrets(), log)
	}
}

func TestUnreadableRevisionIsAnError(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]string{
		"its content is damaged": `{"data":{"content":"AAAA"}}`,
		"upgrade opgrade":        `{"metadata":{"annotations":{"opgrade.dev/format":"99"}}}`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			v1 := w.file(operator)
			w.apply(v1)
			w.kubectl("patch", "-n", w.state, "secret/opgrade.op.v1", "-p", damage)
			wantText(t, w.opgrade(1, "plan", "op", v1).stderr, "revision 1 of op", name, "--orphan")
			w.opgrade(0, "uninstall", "op", "--orphan", "--yes")
			w.wantList("changes", actions(w.apply(v1, "--base", v1)))
		})
	}
}

func TestWhatIsNeverPruned(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.apply(w.file(operator, configMap("plain", ""), configMap("marked", ""),
		"{apiVersion: v1, kind: Namespace, metadata: {name: $NS-extra}}",
		"{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}"))
	w.kubectl("annotate", "configmap/marked", "opgrade.dev/keep=true")
	w.wantList("changes", actions(w.apply(w.file(operator))),
		"delete ConfigMap/plain", "retain Namespace/$NS-extra", "retain ConfigMap/marked", "retain PersistentVolumeClaim/data")
	w.kubectl("get", "configmap/marked", "pvc/data", "namespace/$NS-extra")
}

func TestUninstall(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	v1 := w.file(gadgets, operator, gadget)
	w.apply(v1)
	w.opgrade(0, "uninstall", "op", "--orphan", "--yes")
	wantText(t, w.opgrade(1, "history", "op").stderr, "no such installation")
	w.wantList("after --orphan", actions(w.apply(v1)))

	w.opgrade(0, "uninstall", "op", "--yes")
	if w.get(deployment) != nil || w.get(oneGadget) == nil {
		t.Error("want the Deployment gone and the instance there")
	}
	w.apply(v1)
	w.opgrade(0, "uninstall", "op", "--delete-crds", "--yes")
	if left := w.snapshot(v1); len(left) > 0 {
		t.Errorf("left over: %v", left)
	}
}

func TestBlocks(t *testing.T) {
	t.Parallel()
	statefulSet := replace(operator, "Deployment", "StatefulSet")
	const secured = "{apiVersion: v1, kind: Namespace, metadata: {name: $NS, labels: {pod-security.kubernetes.io/enforce: restricted}}}"
	for name, c := range map[string]struct {
		from, to, says string
		check          check.Name
		accepted       int
	}{
		"a lower version":           {operatorAt("2.0.0"), operator, "lower", check.Downgrade, 0},
		"a recreated StatefulSet":   {statefulSet, replace(statefulSet, "{app: operator}", "{app: other}"), "spec.selector", check.Recreate, 0},
		"an unknown field":          {operator, replace(operator, "replicas", "replicaz"), "replicaz", check.Rejected, 2},
		"an invalid value":          {operator, replace(operator, "replicas: 1", "replicas: -1"), "spec.replicas", check.Rejected, 2},
		"a value in a new place":    {operator, replace(secured, "$NS", "$NS-new", "restricted", "privileged") + "\n---\n" + replace(configMap("a", "'b c': d"), "name: a", "name: a, namespace: $NS-new"), "b c", check.Rejected, 2},
		"pod security":              {operator, secured + "\n---\n" + operator, "restricted", check.Rejected, 2},
		"an immutable CRD field":    {gadgets, replace(gadgets, "Namespaced", "Cluster"), "immutable", check.Rejected, 2},
		"an instance of a new kind": {operator, replace(gadgets, "description: A gadget., x-kubernetes-preserve-unknown-fields: true", "properties: {}") + "---\n" + gadget, "spec", check.Rejected, 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.apply(w.file(c.from))
			wantText(t, finding(t, w.plan(2, applyCommand(w.file(c.to))...), c.check, check.Block).Message, c.says)
			w.opgrade(c.accepted, applyCommand(w.file(c.to), "--accept", string(c.check))...)
		})
	}
}

func TestExpectAndDeny(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.apply(w.file(operator))
	v2 := w.file(operatorAt("2.0.0", "{app: operator}", "{app: other}"))
	w.opgrade(2, "plan", "op", v2, "--deny", "recreate")
	reviewed := w.plan(3, "plan", "op", v2, "--exit-code").Digest
	w.kubectl("scale", deployment, "--replicas=2")
	wantText(t, w.opgrade(2, applyCommand(v2, "--expect", reviewed)...).stdout, "changed since it was reviewed")
	w.kubectl("scale", deployment, "--replicas=1")
	w.apply(v2, "--expect", reviewed)
}

func TestNamespaceIsRemembered(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	v1 := w.file(operator)
	w.apply(v1)
	w.wantIdle(applyCommand(v1, "-n", "")...)
}

func TestHooksAreSkipped(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	hook := func(name, annotation string) string {
		return replace(configMap(name, ""), "name: "+name, "name: "+name+", annotations: {"+annotation+"}")
	}
	r := w.opgrade(0, applyCommand(w.file(operator, hook("helm", "helm.sh/hook: pre-delete"), hook("argo", "argocd.argoproj.io/hook: PreSync")))...)
	wantText(t, r.stdout, "Skipped", "ConfigMap/helm", "ConfigMap/argo")
	if w.get("configmap/helm") != nil || w.get("configmap/argo") != nil {
		t.Error("a hook was applied")
	}
}
