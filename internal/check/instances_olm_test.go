package check_test

import (
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/check/checktest"
	"opgrade.dev/opgrade/internal/kube"
)

func TestWhatOLMWouldFailIsFinal(t *testing.T) {
	t.Parallel()
	type versions = []crdVersion
	anySize := versions{{Spec: sizeOnly, Status: sizeOnly}}
	for name, test := range map[string]struct {
		before, after versions
		// webhookIn is "manifest" or "CSV", if one of them names a conversion webhook.
		webhookIn string
		want      []string
	}{
		"a valid instance": {before: anySize, after: anySize},
		"an error in the spec": {
			before: anySize, after: versions{{Spec: smallSize, Status: sizeOnly}},
			want: []string{"block invalid-instance:spec.size a"},
		},
		"an error in the status": {
			before: anySize, after: versions{{Spec: sizeOnly, Status: smallSize}},
			want: []string{"block invalid-instance:status.size a"},
		},
		"an old error under a CRD that does not change": {
			before: versions{{Spec: smallSize}}, after: versions{{Spec: smallSize}},
			want: []string{"block invalid-instance:spec.size a"},
		},
		"an error at an unused version": {
			before: versions{{Spec: sizeOnly, Storage: true}, {Name: "v2", Spec: sizeOnly}},
			after:  versions{{Spec: sizeOnly, Storage: true}, {Name: "v2", Spec: smallSize}},
			want:   []string{"block invalid-instance:spec.size a"},
		},
		"an error at a new version": {
			before: versions{{Spec: sizeOnly}}, after: versions{{Spec: sizeOnly, Storage: true}, {Name: "v2", Spec: smallSize}},
		},
		"a new required field with a default": {
			before: versions{{Spec: sizeOnly}},
			after:  versions{{Spec: "required: [mode], properties: {size: {type: integer}, mode: {type: string, default: a}}"}},
			want:   []string{"block invalid-instance:spec.mode a"},
		},
		"a CEL rule": {
			before: versions{{Spec: sizeOnly}},
			after:  versions{{Spec: sizeOnly + ", x-kubernetes-validations: [{rule: 'self.size <= 3'}]"}},
		},
		"a webhook in the manifest": {before: anySize, after: versions{{Spec: sizeOnly, Status: smallSize}}, webhookIn: "manifest"},
		"a webhook in the CSV alone": {
			before: anySize, after: versions{{Spec: sizeOnly, Status: smallSize}}, webhookIn: "CSV",
			want: []string{"block invalid-instance:status.size a"},
		},
		"a dropped stored version": {
			before: anySize, after: versions{{Name: "v2", Spec: sizeOnly, Status: sizeOnly}},
			want: []string{"block stored-version:v1"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			after := widgetCRD(t, test.after...)
			manifest := after[0].DeepCopy()
			if test.webhookIn != "" {
				kube.Map(after[0].Object, "spec")["conversion"] = map[string]any{"strategy": "Webhook"}
			}
			if test.webhookIn == "manifest" {
				manifest = after[0]
			}
			result, err := check.Instances{
				Before: widgetCRD(t, test.before...), After: after, OLM: map[string]*kube.Object{manifest.GetName(): manifest},
				List: listOf(widgets(t, "v1", "spec: {size: 5}, status: {size: 5}"), nil),
			}.Check(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			var final []check.Finding
			for _, f := range result.Findings {
				if f.Final {
					final = append(final, f)
				}
			}
			if diff := cmp.Diff(test.want, checktest.Brief(final)); diff != "" {
				t.Errorf("%s\n%+v", diff, result.Findings)
			}
		})
	}
}

func TestUnderOLMAFailedListBlocksThoughTheCRDDoesNotChange(t *testing.T) {
	t.Parallel()
	same := widgetCRD(t, crdVersion{})
	expectFindings(t, check.Instances{
		Before: same, After: same, OLM: map[string]*kube.Object{same[0].GetName(): same[0]},
		List: listOf(nil, errors.New("the conversion webhook is down")),
	}, "block unchecked")
}
