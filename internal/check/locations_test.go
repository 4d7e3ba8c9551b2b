package check

import (
	"slices"
	"testing"

	"opgrade.dev/opgrade/internal/kube"
)

func TestAddLocations(t *testing.T) {
	kiln := &kube.Object{Object: map[string]any{"kind": "Kiln", "metadata": map[string]any{"name": "big"}}}
	id := kube.IDOf(kiln)
	first, second := kube.Location{Object: id, File: "a.yaml", Line: 3}, kube.Location{Object: id, File: "b.yaml", Line: 1}
	findings := []Finding{
		{Objects: []kube.ID{id}},
		{Objects: []kube.ID{id}, Locations: []kube.Location{second}},
		{Objects: []kube.ID{{Kind: "Kiln", Name: "small"}}},
	}
	addLocations(kube.Locations{kiln: {second, first}}, findings)
	for i, want := range [][]kube.Location{{first, second}, {second}, nil} {
		if got := findings[i].Locations; !slices.Equal(got, want) {
			t.Errorf("finding %d has the locations %v, want %v", i, got, want)
		}
	}
}
