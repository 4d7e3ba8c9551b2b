package e2e

import (
	"encoding/json"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/history"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
)

const shippedPassword = "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: changeme}}"

// restoreMethod is one way in which objects come back from a backup.
type restoreMethod struct {
	name    string
	command []string
	// managers says that the managedFields of the backup are put back afterwards.
	managers bool
}

func restoreMethods() []restoreMethod {
	velero := []string{"create", "--field-manager=velero-server"}
	return []restoreMethod{
		{name: "velero", command: velero},
		{name: "velero with managedFields", command: velero, managers: true},
		{name: "kubectl create", command: []string{"create"}},
		{name: "kubectl apply", command: []string{"apply"}},
	}
}

// backUpObjects reads objects, and returns a function that replaces them with those copies under new UIDs.
func (w *world) backUpObjects(names ...string) (restore func(restoreMethod)) {
	var saved []*kube.Object
	for _, name := range names {
		saved = append(saved, w.get(name))
	}
	asJSON := func(value any) string {
		text, err := json.Marshal(value)
		if err != nil {
			w.t.Fatal(err)
		}
		return string(text)
	}
	return func(method restoreMethod) {
		var documents []string
		for _, o := range saved {
			o = o.DeepCopy()
			kube.DropServerMetadata(o)
			delete(o.Object, "status")
			documents = append(documents, asJSON(o))
		}
		file := w.file(documents...)
		w.kubectl("delete", "--ignore-not-found", "-f", file)
		w.kubectl(append(method.command, "-f", file)...)
		for i := 0; method.managers && i < len(saved); i++ {
			patch := map[string]any{"metadata": map[string]any{"managedFields": saved[i].GetManagedFields()}}
			w.kubectl("patch", names[i], "--type=merge", "-p", asJSON(patch))
		}
	}
}

func (w *world) rotatePassword() {
	w.kubectl("patch", "secret/db", "-p", `{"stringData":{"password":"mine","key":"mine"}}`)
}

func (w *world) wantRotatedPassword() {
	w.t.Helper()
	w.wantField("secret/db", "{.data.password} {.data.key}", "bWluZQ== bWluZQ==")
}

func (w *world) deleteRevisions(args ...string) {
	w.kubectl(append([]string{"delete", "-n", w.state, "secret"}, args...)...)
}

func (w *world) wantAgreement() {
	w.t.Helper()
	if s := decode[history.InstallationStatus](w.t, w.opgrade(0, "status", "op", "-o", "json").stdout); s.Mismatched || s.Warnings != nil {
		w.t.Errorf("the status still has a mismatch: %+v", s)
	}
}

func TestRestoreWithoutRevisionsLosesNoEdit(t *testing.T) {
	t.Parallel()
	for _, method := range restoreMethods() {
		t.Run(method.name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			v1, v2 := w.file(operator, shippedPassword), w.file(operatorAt("2.0.0"), shippedPassword)
			w.apply(v1)
			w.rotatePassword()
			w.kubectl("patch", deployment, "-p", `{"spec":{"template":{"spec":{"containers":[`+
				`{"name":"manager","resources":{"requests":{"memory":"1Gi"}}},{"name":"sidecar","image":"sidecar:1"}]}}}}`)
			w.backUpObjects(deployment, "secret/db")(method)
			w.deleteRevisions("--all")

			wantText(t, w.opgrade(1, "status", "op").stderr, "has no revision of it", "--base")
			wantText(t, w.opgrade(1, "rollback", "op").stderr, "has no revision of it")
			if !method.managers {
				w.opgrade(2, applyCommand(v2)...)
			}
			p := w.apply(v2, "--on-conflict", "keep", "--take", "Deployment/$NS/operator:spec.template.spec.containers[name=manager].image",
				"--keep", "Deployment/$NS/operator:spec.template.spec.containers[name=sidecar]")
			wantText(t, finding(t, p, check.StateMismatch, check.Warn).Message, "revisions are gone")
			w.wantField(deployment, "{..image} {..memory}", "example.com/operator:2.0.0 sidecar:1 1Gi")
			w.wantRotatedPassword()
			w.wantIdle(applyCommand(v2)...)
			w.wantAgreement()
		})
	}
}

func TestLostRevisionsBlockWhatMayUndoAnEdit(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	v1, v2 := w.file(operator, configMap("settings", "a: b, c: d")), w.file(operatorAt("2.0.0"), configMap("settings", "a: b, c: d"))
	w.apply(v1)
	w.kubectl("patch", "configmap/settings", "-p", `{"data":{"c":null}}`)
	w.deleteRevisions("--all")

	wantText(t, w.opgrade(2, applyCommand(v2)...).stdout, "--accept state-mismatch:revisions", "--base")
	w.opgrade(0, "plan", "op", v2, "--accept", "state-mismatch:revisions")
	w.wantList("edits", outcomes(w.apply(v2, "--base", v1)), "kept data.c")
}

func TestOlderObjectsAreNotUpToDate(t *testing.T) {
	t.Parallel()
	for _, method := range restoreMethods() {
		t.Run(method.name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.apply(w.file(operator, shippedPassword, configMap("settings", "format: v1")))
			w.rotatePassword()
			restore := w.backUpObjects(deployment, "secret/db", "configmap/settings")
			v2 := w.file(operatorAt("2.0.0"), shippedPassword, configMap("settings", "format: v2"), configMap("added", ""))
			w.apply(v2)
			restore(method)
			w.kubectl("delete", "configmap/added")

			wantText(t, w.opgrade(0, "status", "op").stdout, "op 1.0.0 (recorded as 2.0.0): revision 2, succeeded, mismatched")
			w.wantList("edits", outcomes(w.plan(2, applyCommand(v2)...)),
				"conflict ", "conflict data.format", "conflict image", "kept data.key", "kept data.password")
			wantText(t, w.run(t.Context(), "", "rollback", "op", "--dry-run").stdout, "the cluster runs 1.0.0")

			w.apply(v2, "--on-conflict", "take")
			w.wantField(deployment, "{..image}", "example.com/operator:2.0.0")
			w.wantField("configmap/settings", "{.data.format}", "v2")
			w.wantField("configmap/added", "{.kind}", "ConfigMap")
			w.wantRotatedPassword()
			w.wantIdle(applyCommand(v2)...)
			w.wantAgreement()
		})
	}
}

func TestRevisionsOlderThanTheObjects(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	v1, v2 := w.file(operator), w.file(operatorAt("2.0.0", "64Mi", "1Gi"))
	w.apply(v1)
	w.apply(v2)
	w.deleteRevisions("opgrade.op.v2")

	wantText(t, w.opgrade(0, "status", "op").stdout, "op 2.0.0 (recorded as 1.0.0)")
	finding(t, w.plan(2, "plan", "op", v1, "--on-conflict", "take"), check.Downgrade, check.Block)
	w.wantList("changes", actions(w.apply(v2)))
	w.wantAgreement()
}

func TestMismatchWithoutAnotherImage(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	v1 := w.file(configMap("settings", "format: v1"))
	w.apply(v1)
	w.apply(w.file(configMap("settings", "format: v2")))
	w.deleteRevisions("opgrade.op.v2")

	p := w.plan(0, "plan", "op", v1)
	wantText(t, finding(t, p, check.StateMismatch, check.Warn).ID, "values")
	w.wantList("edits", outcomes(p), "kept data.format")
	v3 := w.file(configMap("settings", "format: v3"))
	w.wantList("if the release changes it", outcomes(w.plan(2, applyCommand(v3)...)), "conflict data.format")
	w.apply(v3, "--on-conflict", "keep")
	w.wantList("once decided", outcomes(w.apply(v3)), "kept data.format")
	w.wantAgreement()
}

func TestPasswordOfALostRevisionStays(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.apply(w.file(shippedPassword))
	w.apply(w.file(replace(shippedPassword, "changeme", "mine")))
	w.deleteRevisions("opgrade.op.v2")
	w.apply(w.file(replace(shippedPassword, "changeme", "changeme, key: mine")))
	w.wantRotatedPassword()
}

func TestHotfixIsNoOtherRelease(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	v1 := w.file(operator)
	w.apply(v1)
	for _, hotfix := range [][]string{
		{"set", "image", deployment, "manager=example.com/operator:1.0.0-hotfix1"},
		{"apply", "-f", w.file(operatorAt("1.0.1"))},
		{"replace", "-f", w.file(operatorAt("1.0.2"))},
	} {
		w.kubectl(hotfix...)
		w.wantAgreement()
		w.wantList("edits after kubectl "+hotfix[0], outcomes(w.plan(0, "plan", "op", v1)), "kept image")
	}
}

func TestUnknownToolPutsBackAnImageWithoutAVersion(t *testing.T) {
	t.Parallel()
	labelled := func(version, tag, memory string) string {
		return operatorAt(tag, "{name: operator}", "{name: operator, labels: {app.kubernetes.io/version: "+version+"}}",
			"64Mi", memory)
	}
	digest := func(digit string) string {
		return replace(operator, ":1.0.0", "@sha256:"+strings.Repeat(digit, 64))
	}
	for name, test := range map[string]struct {
		old, next string
		// recorded says that opgrade applied the old release too.
		recorded  bool
		conflicts int
	}{
		"version label":  {old: labelled("1.0.0", "abc123", "32Mi"), next: labelled("2.0.0", "def456", "64Mi"), conflicts: 3},
		"recorded image": {old: digest("a"), next: digest("b"), recorded: true, conflicts: 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			old, next := w.file(test.old), w.file(test.next)
			if test.recorded {
				w.apply(old)
			}
			w.apply(next)
			w.kubectl("apply", "--server-side", "--force-conflicts", "--field-manager=ci", "-f", old)
			wantText(t, w.opgrade(0, "status", "op").stdout, "mismatched")
			edits := outcomes(w.plan(2, applyCommand(next)...))
			if strings.Count(strings.Join(edits, " "), "conflict") != test.conflicts {
				t.Errorf("want %d conflicts, got %q", test.conflicts, edits)
			}
			w.apply(next, "--on-conflict", "take")
			w.wantAgreement()
		})
	}
}

func TestRecordedHotfixDoesNotHideARestore(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.apply(w.file(operator))
	restoreOld := w.backUpObjects(deployment)
	w.apply(w.file(operatorAt("2.0.0")))
	w.kubectl("set", "image", deployment, "manager=example.com/operator:2.0.1")
	next := w.file(operatorAt("2.0.0"), configMap("added", ""))
	w.apply(next)

	w.backUpObjects(deployment)(restoreMethods()[0])
	w.wantAgreement()
	restoreOld(restoreMethods()[0])
	w.wantList("edits", outcomes(w.plan(2, applyCommand(next)...)), "conflict image")
}

func TestMismatchOutlastsAnInterruptedApply(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	at := func(version, size string) string {
		return w.file(gadgets, operatorAt(version), replace(gadget, "size: 1", "size: "+size))
	}
	w.apply(at("1.0.0", "1"))
	restore := w.backUpObjects(deployment, oneGadget)
	w.apply(at("2.0.0", "2"))
	restore(restoreMethod{command: []string{"create"}, managers: true})

	// The instance is written after the Deployment is ready, so this run takes the image and leaves the old size.
	w.opgrade(1, applyCommand(w.file(gadgets, operatorAt("3.0.0", "com/operator", "com/broken"), replace(gadget, "size: 1", "size: 2")),
		"--on-conflict", "take", "--timeout", "1s")...)
	w.wantList("edits", outcomes(w.plan(2, "plan", "op", at("3.0.0", "2"))), "conflict spec.size")
}

func TestAnotherToolPutsTheOldReleaseBack(t *testing.T) {
	t.Parallel()
	for name, revert := range map[string]func(*world){
		"helm": func(w *world) {
			w.kubectl("patch", deployment, "--field-manager=helm", "-p", `{"metadata":{"annotations":{"meta.helm.sh/release-name":"shop"}},`+
				`"spec":{"template":{"spec":{"containers":[{"name":"manager","image":"example.com/operator:1.0.0"}]}}}}`)
			wantText(w.t, w.opgrade(0, "status", "op").stdout, "managed by the Helm release shop")
			finding(w.t, w.plan(2, "plan", "op", w.file(operatorAt("2.0.0")), "--on-conflict", "take"), check.ForeignOwner, check.Block)
		},
		"kubectl apply":     func(w *world) { w.kubectl("apply", "-f", w.file(operator)) },
		"kubectl replace":   func(w *world) { w.kubectl("replace", "-f", w.file(operator)) },
		"kubectl set image": func(w *world) { w.kubectl("set", "image", deployment, "manager=example.com/operator:1.0.0") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			v2 := w.file(operatorAt("2.0.0"))
			w.apply(v2)
			revert(w)
			wantText(t, finding(t, w.plan(2, applyCommand(v2)...), check.StateMismatch, check.Warn).Message, "runs 1.0.0")
			w.apply(v2, "--adopt", "--on-conflict", "take")
			w.wantField(deployment, "{.spec..image}", "example.com/operator:2.0.0")
			w.wantIdle(applyCommand(v2)...)
			w.wantAgreement()
		})
	}
}

func TestRestoreWithCurrentRevisionsNeedsNoDecision(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.apply(w.file(operator, shippedPassword))
	w.rotatePassword()
	w.backUpObjects(deployment, "secret/db")(restoreMethods()[0])
	p := w.apply(w.file(operatorAt("2.0.0", "      nodeSelector: {os: linux}\n", ""), shippedPassword))
	wantText(t, finding(t, p, check.StateMismatch, check.Warn).ID, "restored")
	w.wantField(deployment, "{..image}{.spec.template.spec.nodeSelector}", "example.com/operator:2.0.0")
	w.wantRotatedPassword()
	w.wantAgreement()
}

func TestLostRevisionsKeepAReplacedSecret(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	v1 := w.file(operator, shippedPassword)
	w.apply(v1)
	w.kubectl("delete", "secret/db")
	w.kubectl("create", "secret", "generic", "db", "--from-literal=password=mine", "--from-literal=key=mine")
	w.deleteRevisions("--all")
	w.apply(v1, "--accept", "state-mismatch", "--on-conflict", "keep")
	w.wantRotatedPassword()
}

func TestRevisionsWithoutTheirObjects(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.apply(w.file(operator, shippedPassword))
	w.rotatePassword()
	v2 := w.file(operatorAt("2.0.0"), shippedPassword)
	w.apply(v2)
	w.kubectl("delete", "-f", v2)
	wantText(t, w.opgrade(2, applyCommand(v2)...).stdout, "was edited: Secret/"+w.ns+"/db:data.password")
	w.apply(v2, "--accept", "state-mismatch:objects")
	w.wantAgreement()
}

func TestRestoreBringsBackADroppedDeployment(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.apply(w.file(operator))
	restore := w.backUpObjects(deployment)
	v2 := w.file(operatorAt("2.0.0", "{name: operator}", "{name: renamed}"))
	w.apply(v2)
	restore(restoreMethods()[0])
	wantText(t, w.opgrade(0, "status", "op").stdout, "Deployment/"+w.ns+"/operator: ", "a second operator")
	wantText(t, finding(t, w.plan(0, "plan", "op", v2), check.StateMismatch, check.Warn).ID, "stray")
}

func TestDumpAsSourceHasNoEdits(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.apply(w.file(operator))
	w.kubectl("annotate", deployment, "deployment.kubernetes.io/revision=1")
	dump := w.file(w.kubectl("get", deployment, "-o", "yaml"))
	w.apply(dump)
	w.kubectl("annotate", deployment, "--overwrite", "deployment.kubernetes.io/revision=2")
	w.wantList("edits", outcomes(w.plan(0, "plan", "op", dump)))
}

func TestStatusListsRevisionsOnce(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for _, name := range []string{"a", "b", "c"} {
		w.opgrade(0, "apply", name, "--yes", w.file(configMap(name, "")))
	}
	var lists atomic.Int32
	counted, _ := w.proxied(func(r sandboxtest.Request) sandboxtest.Action {
		if r.Method == http.MethodGet && strings.HasSuffix(r.Path, "/namespaces/"+w.state+"/secrets") {
			lists.Add(1)
		}
		return sandboxtest.Pass()
	})
	counted.opgrade(0, "status")
	if n := lists.Load(); n != 1 {
		t.Errorf("status listed the revisions %d times, want once", n)
	}
}

func TestReinstallOverObjectsMarkedToKeep(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	v1 := w.file(operator,
		`{apiVersion: v1, kind: ServiceAccount, metadata: {name: operator, annotations: {opgrade.dev/keep: "true"}}}`)
	w.apply(v1)
	w.opgrade(0, "uninstall", "op", "--yes")
	w.wantList("changes", actions(w.apply(v1)), "create Deployment/operator")
	w.wantAgreement()
}

func TestOrphanBlocksOnlyWhatMayUndoAnEdit(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	at := func(version, level string) string {
		return w.file(operatorAt(version), configMap("settings", "chart: op-"+version+", level: "+level))
	}
	w.apply(at("1.0.0", "info"))
	w.opgrade(0, "uninstall", "op", "--orphan", "--yes")
	finding(t, w.plan(2, "plan", "op", at("2.0.0", "debug")), check.StateMismatch, check.Block)
	w.apply(at("2.0.0", "info"))
}

func TestARestoreThatUndoesARotationIsReported(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.apply(w.file(operator, shippedPassword))
	restore := w.backUpObjects("secret/db")
	w.rotatePassword()
	v2 := w.file(operatorAt("2.0.0"), shippedPassword)
	w.apply(v2)
	w.wantAgreement()

	restore(restoreMethods()[0])
	wantText(t, w.opgrade(2, applyCommand(v2, "--deny", "state-mismatch")...).stdout, "have lost edits", "data.password")
}

func TestAnOldReleaseUnderItsOldNameIsReported(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	v1, v2 := w.file(operator), w.file(operatorAt("2.0.0", "{name: operator}", "{name: manager}"))
	w.apply(v1)
	w.apply(v2)
	w.kubectl("create", "deployment", "unrelated", "--image=example.com/other:1.0.0")
	w.wantAgreement()

	w.kubectl("apply", "-f", v1)
	wantText(t, w.opgrade(2, applyCommand(v2, "--deny", "state-mismatch")...).stdout, "a second operator may be running")
}
