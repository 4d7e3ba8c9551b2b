package check

import (
	"context"
	"errors"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source"
)

func TestBreaksDependent(t *testing.T) {
	pump := schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Pump"}
	oil := func(installation, version string) Package {
		return Package{Name: "oil", Version: version, Installation: installation, Requires: &source.Dependencies{}}
	}
	needsOil := func(versions string) Package {
		required := []source.RequiredPackage{{Name: "oil", Range: versions}}
		return Package{Name: "cog", Installation: "cog", Requires: &source.Dependencies{Packages: required}}
	}
	needsPump := Package{
		Name: "cog", Requires: &source.Dependencies{APIs: []metav1.GroupVersionKind{metav1.GroupVersionKind(pump)}},
	}
	toTwo := Provider{Installation: "oil", Package: oil("oil", "2.0.0"), IsBundle: true}
	plain := Provider{Installation: "oil", Package: oil("oil", "2.0.0")}
	const (
		byPackage = "breaks-dependent:cog:package/oil"
		byAPI     = "breaks-dependent:cog:example.com/v1/Pump"
		unknown   = "unchecked:breaks-dependent"
	)
	for _, tc := range []struct {
		name     string
		provider Provider
		pruned   []kube.ID
		others   []Package
		err      error
		want     []string
	}{
		{name: "out of range", provider: toTwo, others: []Package{needsOil("1.0.0")}, want: []string{byPackage}},
		{name: "in range", provider: toTwo, others: []Package{needsOil(">=1.0.0")}},
		{name: "unmet already", provider: toTwo, others: []Package{needsOil("0.9.0")}},
		{
			name:     "a second installation meets it",
			provider: toTwo, others: []Package{needsOil("1.0.0"), oil("b", "1.0.0")},
		},
		{
			name:     "uninstall",
			provider: Provider{Installation: "oil"}, others: []Package{needsOil("")}, want: []string{byPackage},
		},
		{name: "plain manifests", provider: plain, others: []Package{needsOil("1.0.0")}, want: []string{byPackage}},
		{
			name: "another tool applies a bundle", provider: Provider{Package: oil("", "2.0.0"), IsBundle: true},
			others: []Package{needsOil("1.0.0")}, want: []string{byPackage},
		},
		{name: "an API that stays", provider: toTwo, others: []Package{needsPump}},
		{
			name: "an abandoned API", provider: Provider{Abandoned: []schema.GroupVersionKind{pump}},
			others: []Package{needsPump}, want: []string{byAPI},
		},
		{
			name: "a deleted CRD", pruned: []kube.ID{kube.CRDAddress("pumps.example.com").ID},
			others: []Package{needsPump}, want: []string{byAPI},
		},
		{
			name:   "a deleted APIService",
			pruned: []kube.ID{{Group: "apiregistration.k8s.io", Kind: "APIService", Name: "v1.example.com"}},
			others: []Package{needsPump}, want: []string{byAPI},
		},
		{name: "unknown requirements", provider: toTwo, others: []Package{{Name: "cog"}}, want: []string{unknown}},
		{name: "no permission", provider: toTwo, err: errors.New("forbidden"), want: []string{unknown}},
		{name: "plain manifests get no warning", provider: plain, others: []Package{{Name: "cog"}}},
		{
			name:     "the same version",
			provider: Provider{Installation: "oil", Unchanged: true}, others: []Package{needsOil("")},
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			served := map[schema.GroupKind]kube.API{pump.GroupKind(): {Resource: "pumps", Versions: []string{"v1"}}}
			result, err := checkDependents(t.Context(), Input{
				Operation: Upgrade, Provider: tc.provider, Pruned: tc.pruned, APIs: kube.APIs{Kinds: served},
				Dependents: func(context.Context, bool) ([]Package, error) {
					return append(tc.others, oil("oil", "1.0.0")), tc.err
				},
			}, nil)
			var got []string
			for _, f := range result.Findings {
				got = append(got, f.ID)
			}
			if err != nil || !slices.Equal(got, tc.want) {
				t.Errorf("got %v and %v, want %v", got, err, tc.want)
			}
		})
	}
}
