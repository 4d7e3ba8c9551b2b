package e2e

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
)

func clientConfigOf(webhook *sandboxtest.Webhook) string {
	return fmt.Sprintf("{url: %q, caBundle: %s}", webhook.URL, base64.StdEncoding.EncodeToString(webhook.CABundle))
}

// graduation is three releases: v1alpha1 alone, then v1 stored beside it, then v1 alone.
type graduation struct{ alpha, both, stable string }

func newGraduation(w *world) graduation {
	alpha, stable := knobVersion("v1alpha1", withColour), knobVersion("v1", withColour)
	g := graduation{
		alpha:  w.file(knobDefinition(alpha), operator),
		both:   w.file(knobDefinition(stable, alpha), operatorAt("2.0.0")),
		stable: w.file(knobDefinition(stable), operatorAt("3.0.0")),
	}
	w.apply(g.alpha)
	w.applyKnobs(knob("v1alpha1", "one", "colour: red"), knob("v1alpha1", "two", "colour: blue, size: 2"))
	return g
}

func (w *world) wantGraduated() {
	w.t.Helper()
	w.wantField(knobCRD, "{.status.storedVersions} {.spec.versions[*].name}", `["v1"] v1`)
	w.wantKnobs("v1", "one map[colour:red]", "two map[colour:blue size:2]")
}

// https://github.com/nginx/kubernetes-ingress/issues/7010
func TestStorageDroppingAStoredVersionMigratesFirst(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	g := newGraduation(w)
	w.apply(g.both)
	p := w.apply(g.stable)
	finding(t, p, check.StoredVersion, check.Info)
	w.wantList("steps", dataSteps(p), "define", "store", "trim", "define")
	w.wantGraduated()
	w.wantIdle(applyCommand(g.stable)...)
}

// https://github.com/knative/operator/issues/1184
func TestStorageServerSideApplyWorksAfterTheDrop(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	g := newGraduation(w)
	w.apply(g.stable, "--no-wait") // No webhook takes part, so nothing needs the new operator.
	w.wantGraduated()
	w.applyKnobs(knob("v1", "one", "colour: green"), knob("v1", "two", "colour: blue"))
	w.wantKnobs("v1", "one map[colour:green]", "two map[colour:blue]") // The size goes only if the script still manages it.
}

func TestStorageUnitesAManagersEntries(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	g := newGraduation(w)
	w.kubectl("patch", "knobs.v1alpha1.$NS.example.com/one", "--type=merge", "-p", `{"spec":{"size":1}}`)
	w.apply(g.both)
	w.knobsAt("v1")
	w.kubectl("label", "knobs.v1.$NS.example.com/one", "--field-manager=kubectl-patch", "a=b")
	w.apply(g.stable)
	for _, entry := range w.knobsAt("v1")[0].GetManagedFields() {
		if entry.Manager == "kubectl-patch" {
			wantText(t, entry.APIVersion+" "+string(entry.FieldsV1.GetRawBytes()), "/v1 ", "f:size", "f:a")
			return
		}
	}
	t.Error("kubectl-patch manages nothing any more")
}

// https://github.com/opendatahub-io/opendatahub-operator/pull/3962
func TestStorageReadsNoInstanceUntilConversionIsServed(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	var started atomic.Bool
	webhook := sandboxtest.NewConversionWebhook(t, func(*unstructured.Unstructured, string) error {
		if !started.Load() {
			return errors.New("not started yet")
		}
		return nil
	})
	w.apply(w.file(knobDefinition(knobVersion("v1alpha1", withColour)), operator))
	w.applyKnobs(knob("v1alpha1", "one", "colour: red"))
	next := w.file(withConversion(knobDefinition(knobVersion("v1", withBoth), knobVersion("v1alpha1", withBoth)), webhook), operatorAt("2.0.0"), renameRules)
	wantText(t, finding(t, w.plan(2, applyCommand(next, "--no-wait")...), check.Rejected, check.Block).Message, "--no-wait")

	var armed, rolledOut atomic.Bool
	var reads atomic.Int64
	watched, _ := w.proxied(func(r sandboxtest.Request) sandboxtest.Action {
		switch {
		case r.Write && strings.Contains(r.Path, "/customresourcedefinitions/"):
			armed.Store(true)
		case r.Write && strings.Contains(r.Path, "/deployments/"):
			rolledOut.Store(true)
		case strings.Contains(r.Path, "/knobs") && !strings.Contains(r.Path, "/customresourcedefinitions/") && armed.Load():
			if !rolledOut.Load() {
				t.Errorf("%s came before the new operator", r)
			}
			started.Store(reads.Add(1) > 3) // Its Service lags behind its pod.
		}
		return sandboxtest.Pass()
	})
	watched.apply(next)
	w.wantKnobs("v1", "one map[color:red]")
}

// The reverse: the new release has no webhook, so only the old one can convert what is stored.
func TestStorageMigratesWhileTheOldWebhookIsThere(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	webhook := sandboxtest.NewConversionWebhook(t, func(o *unstructured.Unstructured, to string) error {
		spec, from, into := kube.Map(o.Object, "spec"), "colour", "color"
		if strings.HasSuffix(to, "alpha1") {
			from, into = into, from
		}
		if value, set := spec[from]; set {
			spec[into] = value
			delete(spec, from)
		}
		return nil
	})
	alpha, stable := knobVersion("v1alpha1", withColour), knobVersion("v1", withColor)
	w.apply(w.file(withConversion(knobDefinition(alpha, stable), webhook), operator))
	w.applyKnobs(knob("v1alpha1", "one", "colour: red"))
	watched, _ := w.proxied(sandboxtest.Once(func(r sandboxtest.Request) bool {
		return r.Write && r.Method == http.MethodPatch && strings.Contains(r.Path, "/deployments/")
	}, sandboxtest.First(webhook.Stop)))
	watched.apply(w.file(knobDefinition(stable), operatorAt("2.0.0")))
	w.wantKnobs("v1", "one map[color:red]")
	w.wantField(knobCRD, "{.status.storedVersions} {.spec.conversion}", `["v1"] {"strategy":"None"}`)
}

func TestStorageCommand(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	g := newGraduation(w)
	w.apply(g.both)
	command := []string{"instances", "migrate-storage", knobs}
	w.wantIdle(append(command, "--dry-run")...)
	wantText(t, w.opgrade(1, command...).String(), "2 Knob instances", "status.storedVersions", "pass --yes")
	w.opgrade(0, append(command, "--yes")...)
	w.wantIdle(append(command, "--yes")...)

	w.kubectl("apply", "--server-side", "--force-conflicts", "-f", g.stable)
	w.wantGraduated()
	w.applyKnobs(knob("v1", "one", "colour: green"))
}

func TestStorageCommandBlocksOnAValueThatOnlyTheOldVersionHolds(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	alpha := knobVersion("v1alpha1", withColour)
	w.apply(w.file(knobDefinition(alpha)))
	w.applyKnobs(knob("v1alpha1", "one", "colour: red"))
	w.kubectl("apply", "--server-side", "--force-conflicts", "-f", w.file(knobDefinition(knobVersion("v1", withColor), alpha)))
	w.knobsAt("v1")
	command := []string{"instances", "migrate-storage", knobs, "--yes", "--backup-dir", t.TempDir()}
	finding(t, w.plan(2, command...), check.DataLoss, check.Block)
	w.opgrade(0, append(command, "--accept", "data-loss")...)
	backups := backupsIn(t, command[len(command)-1])
	for path, text := range backups {
		if strings.Contains(text, "colour: red") != strings.HasSuffix(path, ".v1alpha1.yaml") {
			t.Errorf("the old version's value must be in that version's file alone, but %s has:\n%s", path, text)
		}
	}
	if len(backups) != 2 {
		t.Errorf("%d backups, want one for each version", len(backups))
	}
}

func (g graduation) state(w *world) any {
	live := w.liveKnobCRD()
	version := kube.Field[string](kube.Maps(live.Object, "spec", "versions")[0], "name")
	var managers []string
	for _, o := range w.knobsAt(version) {
		for _, entry := range o.GetManagedFields() {
			managers = append(managers, entry.Manager+" "+entry.APIVersion)
		}
	}
	return []any{w.snapshot(g.stable), kube.Map(live.Object, "status")["storedVersions"], w.knobSpecs(version), managers}
}

func TestCutStorageMigration(t *testing.T) {
	t.Parallel()
	for name, next := range map[string]func(*world) []string{
		"again":    func(*world) []string { return nil },
		"rollback": func(*world) []string { return []string{"rollback", "op", "1", "--yes"} },
		"newer": func(w *world) []string {
			return applyCommand(w.file(knobDefinition(knobVersion("v1", withBoth)), operatorAt("4.0.0")))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cutScenario{sample: 3, setUp: func(w *world) cutRun {
				g := newGraduation(w)
				return cutRun{command: applyCommand(g.stable), next: next(w), state: g.state, afterCut: func(w *world) {
					w.wantOnlyEdits(w.plan(0, "plan", "op", g.stable))
				}}
			}}.run(t)
		})
	}
}

// convertedBy returns a CRD with a conversion webhook that the release's own Service would answer, and that Service.
func convertedBy(definition string) []string {
	return []string{
		definition + "\n  conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {service: {name: hook, namespace: $NS}}}}",
		"{apiVersion: v1, kind: Service, metadata: {name: hook}, spec: {ports: [{port: 443}]}}",
	}
}

func TestRollbackFromAConversionWebhookThatNeverCameUp(t *testing.T) {
	t.Parallel()
	w := newWorld(t).unhurried()
	alpha := knobVersion("v1alpha1", withColour)
	w.apply(w.file(knobDefinition(alpha), operator))
	w.applyKnobs(knob("v1alpha1", "one", "colour: red"))
	broken := append(convertedBy(knobDefinition(knobVersion("v1", withColor), alpha)), operatorAt("2.0.0", "com/operator", "com/broken"))
	w.opgrade(1, applyCommand(w.file(broken...), "--timeout", "1s")...)

	// No rules can run without the webhook, so they excuse no loss.
	renamed := w.file(knobDefinition(knobVersion("v1alpha1", withColor)), operatorAt("2.0.1"), renameRules)
	finding(t, w.plan(2, "plan", "op", renamed), check.DataLoss, check.Block)

	folder := t.TempDir()
	w.opgrade(0, "rollback", "op", "--yes", "--backup-dir", folder)
	w.wantField(knobCRD, "{.spec.conversion.strategy} {.spec.versions[*].name} {.status.storedVersions}", `None v1alpha1 ["v1alpha1"]`)
	w.wantKnobs("v1alpha1", "one map[colour:red]")
	_, text := onlyBackup(t, folder)
	wantText(t, text, "colour: red")
}

func TestRollbackKeepsNoCRDWhoseWebhookItRemoves(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.apply(w.file(knobDefinition(knobVersion("v1", withColour)), operator))
	w.apply(w.file(append(convertedBy(knobDefinition(knobVersion("v1", withBoth))), operatorAt("2.0.0"))...))
	w.eventuallyKubectl("apply", "--server-side", "-f", w.file(knob("v1", "one", "color: red")))
	finding(t, w.plan(2, "rollback", "op", "--yes"), check.DataLoss, check.Block)
}
