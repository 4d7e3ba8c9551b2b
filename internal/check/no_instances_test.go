package check_test

import (
	"errors"
	"slices"
	"testing"

	"opgrade.dev/opgrade/internal/check"
)

func TestOnlyAKindThatTheClusterListsAsEmptyHasNoInstances(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		name string
		list check.Lister
		want bool
	}{
		{name: "an empty list", list: listOf(nil, nil), want: true},
		{name: "an instance that does not use the field", list: listOf(widgets(t, "v1", ""), nil)},
		{name: "a list that fails", list: listOf(nil, errors.New("forbidden"))},
		{name: "no cluster"},
	} {
		result, err := check.Instances{
			Before: widgetCRD(t, crdVersion{Spec: withColour}), After: widgetCRD(t, crdVersion{Spec: sizeOnly}),
			List: tc.list,
		}.Check(t.Context())
		i := slices.IndexFunc(result.Findings, func(f check.Finding) bool { return f.Check == check.SchemaChange })
		if err != nil || i < 0 || result.Findings[i].NoInstances != tc.want {
			t.Errorf("%s: want a schema change with NoInstances %t, got %+v, %v", tc.name, tc.want, result.Findings, err)
		}
	}
}
