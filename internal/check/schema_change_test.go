package check_test

import (
	"testing"

	"opgrade.dev/opgrade/internal/check"
)

func TestSchemaChangesThatNobodyCanActOnAreNotReported(t *testing.T) {
	t.Parallel()
	name := func(more string) string { return "properties: {name: {type: string, " + more + "}}" }
	for title, test := range map[string]struct {
		after crdVersion
		want  []string
	}{
		"an empty default":  {after: crdVersion{Spec: name("default: ''"), Status: name("")}},
		"a limit in status": {after: crdVersion{Spec: name(""), Status: name("minLength: 1")}},
		"another default": {
			after: crdVersion{Spec: name("default: a"), Status: name("")},
			want:  []string{"warn schema-change:spec.name:default a"},
		},
		"a field removed from status": {after: crdVersion{Spec: name("")}, want: []string{"warn schema-change:status.name"}},
	} {
		t.Run(title, func(t *testing.T) {
			t.Parallel()
			expectFindings(t, check.Instances{
				Before: widgetCRD(t, crdVersion{Spec: name(""), Status: name("")}), After: widgetCRD(t, test.after),
				List: listOf(widgets(t, "v1", "spec: {}"), nil),
			}, test.want...)
		})
	}
}
