package e2e

import (
	"cmp"
	"os"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/merge"
)

// unshippedKinds are the built-in kinds that only the cluster's own components write, or that are never stored.
func unshippedKinds() []string {
	return []string{
		"Binding", "CertificateSigningRequest", "ComponentStatus", "ControllerRevision", "CSINode", "CSIStorageCapacity",
		"Event", "IPAddress", "Node", "ResourceSlice", "VolumeAttachment", "LocalSubjectAccessReview",
		"SelfSubjectAccessReview", "SelfSubjectReview", "SelfSubjectRulesReview", "SubjectAccessReview", "TokenReview",
	}
}

// TestServerDefaultsAreNoEdits compares merge's table of defaults with what the server fills in.
func TestServerDefaultsAreNoEdits(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	client := w.client()
	apis, err := client.APIs(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	samples := defaultSamples(t)
	for kind := range apis.Kinds {
		sampled := slices.ContainsFunc(samples, func(o *kube.Object) bool { return kube.IDOf(o).GroupKind() == kind })
		if kube.BuiltIn(kind.Group) && !sampled && !slices.Contains(unshippedKinds(), kind.Kind) {
			t.Errorf("the server has the kind %s, and testdata/defaults.yaml has no object of it", kind)
		}
	}
	for _, shipped := range samples {
		t.Run(shipped.GetKind(), func(t *testing.T) {
			gvk := shipped.GroupVersionKind()
			if !apis.Serves(gvk) {
				t.Skip("this version of Kubernetes does not serve the kind")
			}
			api := apis.Kinds[gvk.GroupKind()]
			if api.Namespaced {
				shipped.SetNamespace(w.ns)
			}
			options := metav1.CreateOptions{
				DryRun: []string{metav1.DryRunAll}, FieldManager: "kubectl-create", FieldValidation: "Strict",
			}
			resource := client.Dynamic.Resource(gvk.GroupVersion().WithResource(api.Resource))
			live, err := resource.Namespace(shipped.GetNamespace()).Create(t.Context(), shipped, options)
			if err != nil {
				t.Fatal(err)
			}
			kube.Normalize(shipped)
			result := merge.Merge(merge.Input{Base: shipped, Live: live, New: shipped})
			for _, edit := range result.Edits {
				t.Errorf("the default %s = %v counts as an edit", edit.Path, edit.Live)
			}
			for _, diff := range result.Diffs {
				t.Errorf("%s would change from %v to %v", diff.Path, diff.From, diff.To)
			}
		})
	}
}

func defaultSamples(t *testing.T) []*kube.Object {
	t.Helper()
	text, err := os.ReadFile("testdata/defaults.yaml")
	if err != nil {
		t.Fatal(err)
	}
	samples := parseYAML[[]*kube.Object](t, string(text))
	for _, o := range samples {
		o.SetName(cmp.Or(o.GetName(), "sample"))
	}
	return samples
}

func parseYAML[T any](t testing.TB, text string) T {
	t.Helper()
	converted, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	return decode[T](t, string(converted))
}
