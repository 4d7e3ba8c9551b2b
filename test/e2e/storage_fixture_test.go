package e2e

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
)

const (
	knobs   = "knobs.$NS.example.com"
	knobCRD = "crd/" + knobs

	withColour = "colour: {type: string}, size: {type: integer}"
	withColor  = "color: {type: string}, size: {type: integer}"
	withBoth   = "colour: {type: string}, " + withColor
)

// knobDefinition is a CRD with the versions, of which the first is the stored one.
func knobDefinition(versions ...string) string {
	lines := []string{`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: knobs.$NS.example.com}
spec:
  group: $NS.example.com
  scope: Namespaced
  names: {kind: Knob, plural: knobs}
  versions:`}
	for i, version := range versions {
		lines = append(lines, fmt.Sprintf("  - {storage: %t, %s}", i == 0, version))
	}
	return strings.Join(lines, "\n")
}

func knobVersion(name, fields string) string {
	return fmt.Sprintf(`name: %s, served: true, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, properties: {
      spec: {type: object, properties: {%s}}, status: {type: object, properties: {version: {type: string}}}}}}`, name, fields)
}

func withConversion(definition string, webhook *sandboxtest.Webhook) string {
	return definition + fmt.Sprintf("\n  conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: %s}}", clientConfigOf(webhook))
}

func knob(version, name, spec string, metadata ...string) string {
	return fmt.Sprintf("{apiVersion: $NS.example.com/%s, kind: Knob, metadata: {%s}, spec: {%s}}",
		version, strings.Join(append(metadata, "name: "+name), ", "), spec)
}

// applyKnobs writes instances server-side, as a deploy script would.
func (w *world) applyKnobs(instances ...string) {
	w.t.Helper()
	w.kubectl("apply", "--server-side", "--field-manager=script", "-f", w.file(instances...))
}

// knobsAt lists the instances, once the server serves that version.
func (w *world) knobsAt(version string) []*kube.Object {
	w.t.Helper()
	var all []*kube.Object
	sandboxtest.Eventually(w.t, func() error {
		all = nil
		for o, err := range w.client().Objects(w.t.Context(), schema.GroupVersionResource{Group: w.ns + ".example.com", Version: version, Resource: "knobs"}) {
			if err != nil {
				return err
			}
			all = append(all, o)
		}
		return nil
	})
	return all
}

// knobSpecs gives each instance as "one map[colour:red]".
func (w *world) knobSpecs(version string) []string {
	w.t.Helper()
	var specs []string
	for _, o := range w.knobsAt(version) {
		specs = append(specs, fmt.Sprint(o.GetName(), " ", o.Object["spec"]))
	}
	return specs
}

// wantKnobs allows the server a moment to use the last CRD.
func (w *world) wantKnobs(version string, want ...string) {
	w.t.Helper()
	sandboxtest.Eventually(w.t, func() error {
		if got := w.knobSpecs(version); fmt.Sprint(got) != fmt.Sprint(want) {
			return fmt.Errorf("the instances are %q, want %q", got, want)
		}
		return nil
	})
}

func (w *world) liveKnobCRD() *kube.Object {
	w.t.Helper()
	live, err := w.client().Get(w.t.Context(), kube.CRDAddress(w.expand(knobs)))
	if live == nil {
		w.t.Fatalf("the CRD is gone: %v", err)
	}
	return live
}

// dataSteps gives the kinds of a plan's steps that are neither ordinary writes nor waits.
func dataSteps(p *plan.Plan) []string {
	var kinds []string
	for _, step := range p.Steps {
		if step.Kind != plan.StepWrite && step.Kind != plan.StepWait {
			kinds = append(kinds, string(step.Kind))
		}
	}
	return kinds
}

// wantOnlyEdits checks that a plan lists exactly these edits and calls no CRD stale. A plan must not mistake what an
// interrupted run left behind for a user's change.
func (w *world) wantOnlyEdits(p *plan.Plan, edits ...string) {
	w.t.Helper()
	w.wantList("edits", outcomes(p), edits...)
	if notes := strings.Join(p.Notes, "\n"); strings.Contains(notes, "stale") {
		w.t.Errorf("the CRD is called stale: %s", notes)
	}
}

// eventuallyKubectl retries a kubectl command until it succeeds. The API server needs a moment to start using an
// updated CRD.
func (w *world) eventuallyKubectl(args ...string) {
	w.t.Helper()
	sandboxtest.Eventually(w.t, func() error {
		_, err := w.TryKubectl(w.t, "", append([]string{"-n", w.ns}, args...)...)
		return err
	})
}
