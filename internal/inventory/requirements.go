package inventory

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/release/history"
	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/internal/source/bundle"
)

// PackagesIn returns the packages of opgrade's installations and those that OLM has installed, each with what it
// requires. On an error it still returns those that it could read.
func PackagesIn(
	ctx context.Context, client *cluster.Client, logs map[string]history.Log, apis kube.APIs,
) ([]check.Package, error) {
	var installed []check.Package
	for _, name := range slices.Sorted(maps.Keys(logs)) {
		base, _ := logs[name].Current()
		if base == nil {
			continue
		}
		p := check.Package{Name: cmp.Or(base.Package, name), Version: base.Version, Installation: name}
		if p.Requires = base.Requires; base.Package == "" { // Plain manifests cannot state a requirement.
			p.Requires = &source.Dependencies{}
		}
		installed = append(installed, p)
	}
	csvs, err := listCSVs(ctx, client, apis)
	for _, csv := range csvs {
		p := packageOf(csv)
		p.Requires = bundle.DependenciesOf(csv)
		installed = append(installed, p)
	}
	return installed, err
}
