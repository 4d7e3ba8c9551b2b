package controller_test

import (
	"context"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"opgrade.dev/opgrade/internal/controller/policy"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source/manifest"
	"opgrade.dev/opgrade/internal/testutil/corpus"
)

func TestPublishedPoliciesAreAdmittedAndParsed(t *testing.T) {
	root := corpus.Path(t, "corpus/policies")
	w := newWorld(t)
	files, err := filepath.Glob(filepath.Join(root, "*-*", "*.yaml"))
	w.must(err)
	lookup := func(_ context.Context, q policy.Query) (map[string]any, error) {
		if q.Name == "op-config" {
			return map[string]any{"data": map[string]any{"channel": "stable", "namespaces": `["a", "b"]`}}, nil
		}
		return nil, nil
	}
	count := 0
	for _, file := range files {
		objects, err := manifest.Reader{}.Objects(t.Context(), file)
		w.must(err)
		for _, o := range unwrap(objects) {
			count++
			written := o.DeepCopy()
			o.SetNamespace(w.ns)
			w.must(w.Client.Create(t.Context(), o, client.DryRunAll, client.FieldValidation("Strict")))
			p, err := policy.Decode(t.Context(), o, lookup)
			subscription := kube.Map(written.Object, "spec", "subscription")
			if subscription["installPlanApproval"] != nil { // OCM's own controller refuses this one too.
				if err == nil || !strings.HasPrefix(err.Error(), "spec.subscription.installPlanApproval") {
					t.Errorf("%s: got %v, want installPlanApproval refused", file, err)
				}
			} else if err != nil {
				t.Errorf("%s: %v", file, err)
			}
			if p.Package() != subscription["name"] || p.Spec.Subscription.Source != kube.Field[string](subscription, "source") {
				t.Errorf("%s: read as %+v", file, p.Spec.Subscription)
			}
		}
	}
	if count != 12 {
		t.Errorf("found %d policies, want 12", count)
	}
}

// unwrap returns the OperatorPolicies among objects, and inside those that are a Policy.
func unwrap(objects []*kube.Object) []*kube.Object {
	var found []*kube.Object
	for _, o := range objects {
		if o.GetKind() == "OperatorPolicy" {
			found = append(found, o)
		}
		for _, template := range kube.Maps(o.Object, "spec", "policy-templates") {
			found = append(found, unwrap([]*kube.Object{{Object: kube.Map(template, "objectDefinition")}})...)
		}
	}
	return found
}
