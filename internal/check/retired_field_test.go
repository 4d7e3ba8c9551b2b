package check_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/check/checktest"
	"opgrade.dev/opgrade/internal/kube"
)

func TestRetiredFields(t *testing.T) {
	t.Parallel()
	const (
		ignored = "This option is ignored."
		changed = "The default was changed from `Never` to `Always`."
		// In each schema, TEXT stands for the description that changes.
		mode = "properties: {size: {type: integer}, mode: {type: string, description: TEXT}}"
	)
	nested := func(parent string) string { return "properties: {" + parent + ": {type: object, " + mode + "}}" }
	for name, test := range map[string]struct {
		schema, says string
		instances    []string
		want         []string
		// liveOnly marks a case about a default. A file that has the same value has chosen it.
		liveOnly bool
	}{
		"a field that some instances set": {
			schema: mode, says: ignored, instances: []string{"spec: {mode: x}", "spec: {size: 1}"},
			want: []string{"warn retired-field:spec.mode a"},
		},
		"a field that no instance sets": {schema: mode, says: ignored, instances: []string{"spec: {size: 1}"}},
		"a default that the server filled in": {
			schema: "properties: {mode: {type: string, default: x, description: TEXT}}", says: ignored, liveOnly: true,
			instances: []string{"spec: {mode: x}", "spec: {mode: z}"}, want: []string{"warn retired-field:spec.mode b"},
		},
		"a value from the parent's default": {
			schema: "properties: {key: {type: object, default: {mode: x}, " + mode + "}}", says: ignored, liveOnly: true,
			instances: []string{"spec: {key: {mode: x}}"},
		},
		"one value of a field": {
			schema: mode, says: "The `opa` type is deprecated.",
			instances: []string{"spec: {mode: simple}", "spec: {mode: opa}"}, want: []string{"warn retired-field:spec.mode b"},
		},
		"a section together with its fields": {
			schema: "properties: {key: {type: object, description: TEXT, " + mode + "}}", says: ignored,
			instances: []string{"spec: {key: {mode: x}}"}, want: []string{"warn retired-field:spec.key a"},
		},
		"a field in a list": {
			schema: "properties: {keys: {type: array, items: {type: object, " + mode + "}}}", says: ignored,
			instances: []string{"spec: {keys: [{size: 1}, {mode: x}]}", "spec: {keys: []}"},
			want:      []string{"warn retired-field:spec.keys[].mode a"},
		},
		"a new default, with and without the parent": {
			schema: nested("key"), says: changed,
			instances: []string{"spec: {key: {size: 1}}", "spec: {}", "spec: {key: {mode: Never}}"},
			want:      []string{"warn retired-field:spec.key.mode:default a b"},
		},
		"a new default in an embedded type that no instance uses": {
			schema: nested("securityContext"), says: changed, instances: []string{"spec: {}"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			saying := func(text string) []*kube.Object {
				return widgetCRD(t, crdVersion{Spec: strings.ReplaceAll(test.schema, "TEXT", "'"+text+"'")})
			}
			instances := widgets(t, "v1", test.instances...)
			for _, in := range []check.Instances{{List: listOf(instances, nil)}, {Files: instances}} {
				if test.liveOnly && in.List == nil {
					continue
				}
				in.Before, in.After = saying("It is a setting."), saying("It is a setting. "+test.says)
				for _, f := range expectFindings(t, in, test.want...).Findings {
					if !strings.Contains(f.Message, `"`+test.says+`"`) {
						t.Errorf("the message does not quote the sentence: %s", f.Message)
					}
				}
			}
		})
	}
}

func TestUnreadableInstancesOnlyWarnOnceIfOnlyDescriptionsChange(t *testing.T) {
	t.Parallel()
	saying := func(text string) []*kube.Object {
		v := crdVersion{Spec: "properties: {mode: {type: string, description: " + text + "}}"}
		return slices.Concat(widgetCRD(t, v), []*kube.Object{checktest.CRD(t, "other.example.com", v)})
	}
	in := check.Instances{Before: saying("A mode."), After: saying("Deprecated."), List: listOf(nil, errors.New("forbidden"))}
	if result := expectFindings(t, in, "warn unchecked:retired-field"); len(result.Impacts) > 0 {
		t.Errorf("a rollback would keep these CRDs: %+v", result.Impacts)
	}
	in.After = saying("The mode.") // Without a notice the instances are not listed, so the failure does not show.
	expectFindings(t, in)
}
