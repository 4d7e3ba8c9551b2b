package olmtest_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"opgrade.dev/opgrade/internal/approval/installplan/olmtest"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/sandbox"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
	"opgrade.dev/opgrade/internal/source/manifest"
	"opgrade.dev/opgrade/internal/testutil/corpus"
)

// TestDoubleFollowsTheTraces replays a session that was recorded from a real OLM against the double, and compares the
// objects after each step.
func TestDoubleFollowsTheTraces(t *testing.T) {
	traces, err := filepath.Glob(filepath.Join(corpus.Path(t, "olm-traces"), "*.yaml"))
	if err != nil || len(traces) != 5 {
		t.Fatalf("traces: %v, %v", traces, err)
	}
	s := sandboxtest.New(t, sandbox.Options{})
	o, err := olmtest.Start(s.Config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(o.Stop)
	ns := s.Namespace(t)
	bundle := func(pkg, version, replaces string, required ...string) olmtest.Bundle {
		return olmtest.Bundle{Package: pkg, Group: "example.com", Version: version, Replaces: replaces, Required: required}
	}
	o.Publish(t, client.ObjectKey{Namespace: ns, Name: "samples"},
		bundle("widget", "1.0.0", ""), bundle("widget", "1.1.0", "1.0.0"), bundle("widget", "2.0.0", "1.1.0"), bundle("widget", "3.0.0", "2.0.0", "owner"),
		bundle("gadget", "1.0.0", ""), bundle("gadget", "1.1.0", "1.0.0"), bundle("gadget", "2.0.0", "1.1.0"))
	create := func(manifest string) { s.KubectlStdin(t, manifest, "-n", ns, "create", "-f", "-") }
	subscribe := func(pkg, approval string) {
		create(fmt.Sprintf(`{apiVersion: operators.coreos.com/v1alpha1, kind: Subscription, metadata: {name: %s}, spec:
  {name: %[1]s, startingCSV: %[1]s.v1.0.0, installPlanApproval: %s, source: samples, sourceNamespace: %s}}`, pkg, approval, ns))
	}
	approve := func(generation int) {
		sandboxtest.Eventually(t, func() error {
			var plans olm.InstallPlanList
			if err := o.Client.List(t.Context(), &plans); err != nil {
				return err
			}
			for _, plan := range plans.Items {
				if plan.Spec.Generation == generation && plan.Status.Phase == olm.InstallPlanPhaseRequiresApproval {
					plan.Spec.Approved = true
					return o.Client.Update(t.Context(), &plan)
				}
			}
			return fmt.Errorf("no plan of generation %d waits", generation)
		})
	}
	moments := []func(){
		func() {
			create(`{apiVersion: operators.coreos.com/v1, kind: OperatorGroup, metadata: {name: own}}`)
			subscribe("widget", "Manual")
		},
		func() { approve(1) },
		func() { subscribe("gadget", "Automatic") },
		func() { approve(3) },
		func() {
			create(`{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}, spec: {}}`)
			approve(4)
			approve(5)
		},
	}
	for i, act := range moments {
		recorded, err := os.ReadFile(traces[i])
		if err != nil {
			t.Fatal(err)
		}
		want := outline(t, string(recorded))
		act()
		sandboxtest.Eventually(t, func() error {
			got := outline(t, s.Kubectl(t, "-n", ns, "get", "-o", "json", "subscriptions,installplans,clusterserviceversions"))
			if diff := cmp.Diff(want, got); diff != "" {
				return fmt.Errorf("%s (-OLM +double):\n%s", filepath.Base(traces[i]), diff)
			}
			return nil
		})
	}
}

// outline reduces each object to the fields that opgrade's decisions read.
func outline(t *testing.T, text string) []string {
	t.Helper()
	objects, err := manifest.Decode("objects", strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	var lines []string
	for _, o := range objects {
		spec, status := kube.Map(o.Object, "spec"), kube.Map(o.Object, "status")
		switch o.GetKind() {
		case olm.SubscriptionKind:
			failed := slices.ContainsFunc(kube.Maps(status, "conditions"), func(c map[string]any) bool { return c["type"] == "ResolutionFailed" })
			lines = append(lines, fmt.Sprint(o.GetName(), " ", []any{status["state"], status["currentCSV"], status["installedCSV"], status["installPlanGeneration"], failed}))
		case olm.ClusterServiceVersionKind:
			lines = append(lines, fmt.Sprint(o.GetName(), " ", []any{status["phase"], status["reason"], spec["replaces"]}))
		case olm.InstallPlanKind:
			plan := fmt.Sprint("plan ", spec["generation"], " ")
			lines = append(lines, plan+fmt.Sprint([]any{spec["approval"], spec["approved"], status["phase"]}))
			for _, csv := range kube.Field[[]any](spec, "clusterServiceVersionNames") {
				lines = append(lines, fmt.Sprint(plan, "holds ", csv))
			}
			for _, step := range kube.Maps(status, "plan") {
				done := step["status"] == "Created" || step["status"] == "Present"
				kind := kube.Map(step, "resource")["kind"]
				if status["phase"] == "Failed" && kind == "CustomResourceDefinition" {
					done = false // OLM takes a plan's CRDs in no fixed order, so any may come before the one that fails.
				}
				lines = append(lines, plan+fmt.Sprint([]any{step["resolving"], kind, done}))
			}
		}
	}
	slices.Sort(lines)
	return lines
}
