package e2e

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
)

const (
	knobRules = `{format: 1, group: $NS.example.com, kind: Knob, steps: [{version: 2.0.0, do: [{move: spec.colour, to: spec.color}]}]}`
	// renameRules ships them with a release.
	renameRules = `{apiVersion: v1, kind: ConfigMap, metadata: {name: rules, labels: {opgrade.dev/migrations: "true"}}, data: {rules.yaml: "` + knobRules + `"}}`
)

var (
	beforeRename = []string{"one map[colour:red]", "two map[colour:blue size:2]"}
	afterRename  = []string{"one map[color:red]", "two map[color:blue size:2]"}
)

// rename is two releases. The second has color for colour, and the rules for that.
type rename struct{ v1, v2 string }

// newRename installs the first, with an instance that has no version, one that the operator has claimed, and three replicas.
func newRename(w *world, more ...string) rename {
	r := rename{
		v1: w.file(append(more, knobDefinition(knobVersion("v1", withColour)), operator)...),
		v2: w.file(append(more, knobDefinition(knobVersion("v1", withColor)), operatorAt("2.0.0"), renameRules)...),
	}
	w.apply(r.v1)
	w.applyKnobs(knob("v1", "one", "colour: red"), knob("v1", "two", "colour: blue, size: 2", "labels: {opgrade.dev/owner: $NS.operator}"))
	w.kubectl("scale", "deployment/operator", "--replicas=3")
	return r
}

func (w *world) wantOperator(version string) {
	w.t.Helper()
	w.wantField("deployment/operator", "{.spec.replicas} {"+manager+".image} {.metadata.annotations}", "3 example.com/operator:"+version+" ")
}

func TestRenameAndItsRollback(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	r, folder := newRename(w), t.TempDir()
	wantText(t, w.opgrade(0, "plan", "op", r.v2).stdout, "Migrates 2 Knob instances to 2.0.0", "transitional CRD", "stopped: Deployment/")
	p := w.apply(r.v2, "--backup-dir", folder, "--expect", w.plan(0, "plan", "op", r.v2).Digest)
	w.wantList("steps", dataSteps(p), "save", "stop", "migrate", "verify", "define", "start")
	_, text := onlyBackup(t, folder)
	wantText(t, text, "colour: red", "colour: blue")
	w.wantKnobs("v1", afterRename...)
	w.wantOperator("2.0.0")
	w.wantOnlyEdits(w.plan(0, "plan", "op", r.v2), "kept spec.replicas")
	w.wantIdle(applyCommand(r.v2)...)

	w.opgrade(0, "rollback", "op", "--yes")
	w.wantKnobs("v1", beforeRename...)
	w.wantOperator("1.0.0")
	w.kubectl("apply", "--server-side", "--field-manager=script", "--dry-run=server", "-f", w.file(knob("v1", "one", "colour: green")))
	w.wantField(knobs+"/one", "{.status.version}{.metadata.annotations.opgrade\\.dev/version}", "1.0.0")

	w.opgrade(0, "rollback", "op", "--yes")
	w.wantKnobs("v1", afterRename...)
	w.applyKnobs(knob("v1", "one", "color: green"))

	w.opgrade(0, "uninstall", "op", "--yes")
	if left := w.kubectl("get", "secrets", "-n", w.state, "-o", "name"); left != "" {
		t.Errorf("the uninstall left %s", left)
	}
}

func TestRenameRollbackBlocksOnWhatItWouldUndo(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.apply(newRename(w).v2)
	w.applyKnobs(knob("v1", "new", "color: pink"))
	w.wantList("objects", knobNames(finding(t, w.plan(2, "rollback", "op", "--yes"), check.DataLoss, check.Block)), "new")
	w.kubectl("delete", knobs+"/new")

	w.applyKnobs(knob("v1", "one", "color: green"))
	w.wantList("objects", knobNames(finding(t, w.plan(2, "rollback", "op", "--yes"), check.DataLoss, check.Block)), "one")
	folder := t.TempDir()
	w.opgrade(0, "rollback", "op", "--yes", "--accept", "data-loss", "--backup-dir", folder)
	w.wantKnobs("v1", beforeRename...)
	_, text := onlyBackup(t, folder)
	wantText(t, text, "color: green")
}

func knobNames(f check.Finding) []string {
	var all []string
	for _, id := range f.Objects {
		all = append(all, id.Name)
	}
	return all
}

func TestRenameLeavesOthersBehind(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	r := newRename(w)
	w.applyKnobs(
		knob("v1", "foreign", "colour: pink", "labels: {opgrade.dev/owner: $NS.other}"),
		knob("v1", "pinned", "colour: grey", "annotations: {opgrade.dev/upgrade-strategy: None}"),
	)
	p := w.plan(2, "plan", "op", r.v2)
	finding(t, p, check.LeftBehind, check.Info)
	w.wantList("objects", knobNames(finding(t, p, check.DataLoss, check.Block)), "foreign", "pinned")

	// If the schema keeps both fields, the operator need not stop and no instance loses data.
	gentle := []string{w.file(knobDefinition(knobVersion("v1", withBoth)), operatorAt("2.0.0")), "--rules", w.file(knobRules)}
	other := w.plan(0, "plan", "op", gentle[0], "--rules", w.file(replace(knobRules, "to: spec.color}", "to: spec.color}, {remove: spec.size}")))
	w.opgrade(2, applyCommand(append(gentle, "--expect", other.Digest)...)...)
	w.opgrade(2, applyCommand(append(gentle, "--no-wait")...)...)
	w.wantList("steps", dataSteps(w.apply(gentle...)), "save", "migrate")
	w.wantKnobs("v1", "foreign map[colour:pink]", afterRename[0], "pinned map[colour:grey]", afterRename[1])

	// It has no version of its own, and still gets the step that it missed.
	w.apply(w.file(knobDefinition(knobVersion("v1", withBoth)), operatorAt("2.5.0")))
	w.kubectl("annotate", knobs+"/pinned", "opgrade.dev/upgrade-strategy-")
	w.apply(w.file(knobDefinition(knobVersion("v1", withBoth)), operatorAt("3.0.0"), renameRules))
	w.wantKnobs("v1", "foreign map[colour:pink]", afterRename[0], "pinned map[color:grey]", afterRename[1])
}

func TestPlanShowsWhatTheRulesWarnOfAndTheServerWouldRefuse(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	definition := knobDefinition(knobVersion("v1", replace(withBoth, "integer}", "integer, x-kubernetes-validations: [{rule: self == oldSelf}]}")))
	w.apply(w.file(definition, operator))
	w.applyKnobs(knob("v1", "both", "colour: red, color: blue, size: 1"), knob("v1", "one", "colour: red"))
	next := w.file(definition, operatorAt("2.0.0"))
	warning := finding(t, w.plan(0, "plan", "op", next, "--rules", w.file(knobRules)), check.Migration, check.Warn)
	wantText(t, warning.Message, "spec.colour was dropped")
	w.wantList("objects", knobNames(warning), "both")

	resize := w.file(replace(knobRules, "{move: spec.colour, to: spec.color}", "{set: spec.size, value: 2}"))
	w.wantList("objects", knobNames(finding(t, w.plan(2, "plan", "op", next, "--rules", resize), check.InvalidInstance, check.Block)), "both")

	// Under a transitional CRD, a rule that both schemas have still holds, and a new field's does not.
	const fixed = ", x-kubernetes-validations: [{rule: self == oldSelf}]}"
	w.kubectl("delete", knobs+"/both")
	w.applyKnobs(knob("v1", "one", "colour: red, size: 1"))
	renamed := w.file(knobDefinition(knobVersion("v1", "color: {type: string, default: white"+fixed+", size: {type: integer"+fixed)), operatorAt("2.0.0"))
	w.plan(0, "plan", "op", renamed, "--rules", w.file(knobRules))
	both := w.file(replace(knobRules, "to: spec.color}", "to: spec.color}, {set: spec.size, value: 2}"))
	wantText(t, finding(t, w.plan(2, "plan", "op", renamed, "--rules", both), check.InvalidInstance, check.Block).Path, "spec.size")
}

func TestRulesThatAreDoneDoNotRuleOutNoWait(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.apply(newRename(w).v2)
	later := w.file(knobDefinition(knobVersion("v1", withColor)), operatorAt("2.1.0"), renameRules)
	w.wantList("steps", dataSteps(w.apply(later, "--no-wait")))
	w.wantKnobs("v1", afterRename...)
	w.wantIdle(applyCommand(later, "--no-wait")...)
}

func TestRenameStopsBeforeErasingALateComer(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	r := newRename(w)
	watched, _ := w.proxied(sandboxtest.Once(func(r sandboxtest.Request) bool { return r.Write && strings.Contains(r.Path, "/deployments/") },
		sandboxtest.First(func() {
			w.applyKnobs(knob("v1", "late", "colour: pink", "annotations: {opgrade.dev/management-state: unmanaged}"))
		})))
	wantText(t, watched.opgrade(1, applyCommand(r.v2, "--rollback-on-failure")...).stderr, "/late", "spec.colour", "rolled back to revision 1")
	w.wantKnobs("v1", append([]string{"late map[colour:pink]"}, beforeRename...)...)
	w.wantOperator("1.0.0")
}

func TestRenameBlocksWhereTheOperatorServesAWebhook(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	webhook := sandboxtest.NewAdmissionWebhook(t, func(*admissionv1.AdmissionRequest) admissionv1.AdmissionResponse {
		return admissionv1.AdmissionResponse{Allowed: true}
	})
	r := newRename(w, fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: $NS}, webhooks: [{
    name: knobs.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: %s,
    rules: [{apiGroups: [$NS.example.com], apiVersions: ["*"], resources: [knobs], operations: [CREATE, UPDATE]}]}]}`, clientConfigOf(webhook)))
	wantText(t, finding(t, w.plan(2, applyCommand(r.v2)...), check.DataLoss, check.Block).Message, "ValidatingWebhookConfiguration/"+w.ns)

	w.kubectl("patch", "validatingwebhookconfiguration/$NS", "-p", `{"webhooks":[{"name":"knobs.example.com","failurePolicy":"Ignore"}]}`)
	w.apply(r.v2)
	w.wantKnobs("v1", afterRename...)
}

func TestRenameMindsWhatWouldStartTheOldOperator(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	r := newRename(w)
	w.kubectl("rollout", "pause", "deployment/operator")
	wantText(t, finding(t, w.plan(2, "plan", "op", r.v2), check.DataLoss, check.Block).Message, "paused")
	w.kubectl("rollout", "resume", "deployment/operator")
	w.kubectl("set", "image", "deployment/operator", "manager=example.com/operator:1.0.1")
	p := w.plan(0, "plan", "op", r.v2, "--keep", "Deployment/$NS/operator:spec.template.spec.containers[name=manager].image")
	wantText(t, finding(t, p, check.Unchecked, check.Warn).Message, "edited image")
}

func TestRenameBlocksWhereTheOperatorCannotBeStopped(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	r := newRename(w)
	why := func(args ...string) string {
		p := w.plan(2, append([]string{"plan", "op", "--rules", w.file(knobRules), "--to", "2.0.0"}, args...)...)
		return fmt.Sprint(p.Findings)
	}
	wantText(t, why(r.v2, "--crds-only"), "--crds-only leaves it to another tool")

	unchanged := func(*kube.Object, string) error { return nil }
	converted := withConversion(knobDefinition(knobVersion("v1", withColor)), sandboxtest.NewConversionWebhook(t, unchanged))
	wantText(t, why(w.file(converted, operatorAt("2.0.0"))), "its conversion webhook must keep running")

	daemons := []string{"kind: Deployment", "kind: DaemonSet", "  replicas: 1\n", ""}
	writer := `{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: writer},
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}, subjects: [{kind: ServiceAccount, name: default}]}`
	w.apply(w.file(knobDefinition(knobVersion("v1", withColour)), writer, operatorAt("1.0.0", daemons...)), "--on-conflict", "take", "--no-wait")
	wantText(t, why(w.file(knobDefinition(knobVersion("v1", withColor)), writer, operatorAt("2.0.0", daemons...))), "cannot be scaled to zero")
}

func TestRenameBlocksWithoutThePermissionsToFinishIt(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	r := newRename(w)
	user := w.userWith(readEverything, `{apiGroups: ["", apps, apiextensions.k8s.io, coordination.k8s.io], resources: ["*"], verbs: ["*"]}`)
	wantText(t, finding(t, user.plan(2, applyCommand(r.v2)...), check.Rejected, check.Block).Message, "patch knobs, update knobs")
	w.wantOperator("1.0.0")
}

func TestRenameWithANewVersionATypeChangeAndADefault(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	newRename(w)
	fields := "color: {type: string, default: white}, size: {type: string}, shape: {type: string, default: round}"
	rules := replace(knobRules, "to: spec.color}", "to: spec.color}, {set: spec.size, expr: 'string(self.spec.size)', when: 'has(self.spec.size)'}")
	w.apply(w.file(knobDefinition(knobVersion("v2", fields)), operatorAt("2.0.0")), "--rules", w.file(rules))
	w.wantKnobs("v2", "one map[color:red shape:round]", "two map[color:blue shape:round size:2]")
	w.wantField(knobCRD, "{.status.storedVersions}", `["v2"]`)
	w.opgrade(0, "rollback", "op", "--yes")
	w.wantKnobs("v1", beforeRename...)
}

// wantEveryValue checks that each colour is stored under one name or the other, and that no operator runs that would erase it.
func (w *world) wantEveryValue() {
	w.t.Helper()
	deployment := w.get("deployment/operator")
	known := map[bool]string{true: "colour", false: "color"}[strings.HasSuffix(kube.Field[string](kube.Containers(deployment)[0], "image"), ":1.0.0")]
	for i, o := range w.knobsAt("v1") {
		spec, want := kube.Map(o.Object, "spec"), []string{"red", "blue"}[i]
		if spec["colour"] != want && spec["color"] != want {
			w.t.Errorf("%s has lost its value: %v", o.GetName(), spec)
		}
		if spec[known] != want && kube.Field[int64](deployment.Object, "spec", "replicas") > 0 {
			w.t.Errorf("an operator that knows only %s runs beside %v", known, spec)
		}
	}
}

func (r rename) state(w *world) any {
	var versions []string
	for _, o := range w.knobsAt("v1") {
		versions = append(versions, cmp.Or(o.GetAnnotations()["opgrade.dev/version"], "1.0.0"))
	}
	return []any{w.snapshot(r.v2), w.knobSpecs("v1"), versions, outcomes(w.plan(0, "status", "op"))}
}

func TestCutRename(t *testing.T) {
	t.Parallel()
	for name, next := range map[string]func(*world) []string{
		"again":    func(*world) []string { return nil },
		"rollback": func(*world) []string { return []string{"rollback", "op", "1", "--yes"} },
		"newer": func(w *world) []string {
			return applyCommand(w.file(knobDefinition(knobVersion("v1", withColor+", shape: {type: string}")), operatorAt("3.0.0"), renameRules))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cutScenario{sample: 4, setUp: func(w *world) cutRun {
				r := newRename(w)
				return cutRun{command: applyCommand(r.v2), next: next(w), state: r.state, afterCut: func(w *world) {
					w.wantEveryValue()
					w.wantOnlyEdits(w.plan(0, "plan", "op", r.v2), "kept spec.replicas")
				}}
			}}.run(t)
		})
	}
}

func TestCutRollbackOfARename(t *testing.T) {
	t.Parallel()
	for name, next := range map[string]func(rename) []string{
		"again":   func(rename) []string { return nil },
		"upgrade": func(r rename) []string { return applyCommand(r.v2) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cutScenario{sample: 3, setUp: func(w *world) cutRun {
				r := newRename(w)
				w.apply(r.v2)
				return cutRun{command: []string{"rollback", "op", "--yes"}, next: next(r), state: r.state, afterCut: (*world).wantEveryValue}
			}}.run(t)
		})
	}
}
