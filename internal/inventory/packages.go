package inventory

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"

	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/release/history"
	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/internal/source/bundle"
)

// Packages returns the packages of opgrade's installations and those that OLM has installed, each with what it
// requires. On an error it still returns those that it could read.
func Packages(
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

// listCSVs returns the CSVs that OLM has installed, without the copies that it puts into every namespace.
func listCSVs(ctx context.Context, client *cluster.Client, apis kube.APIs) ([]*kube.Object, error) {
	at, served := apis.Locate(kube.ID{Group: olm.GroupName, Kind: olm.ClusterServiceVersionKind}, olm.GroupVersion)
	if !served {
		return nil, nil
	}
	return client.List(ctx, at, "!"+olm.CopiedLabelKey, func(o *kube.Object) {
		spec := kube.Map(o.Object, "spec")
		maps.DeleteFunc(spec, func(field string, _ any) bool {
			return field != "version" && field != "customresourcedefinitions" && field != "apiservicedefinitions"
		})
	})
}

func phaseOf(csv *kube.Object) olm.ClusterServiceVersionPhase {
	return olm.ClusterServiceVersionPhase(kube.Field[string](csv.Object, "status", "phase"))
}

// propertiesOf returns the properties that OLM has recorded on a CSV, and those that its publisher has put there.
func propertiesOf(csv *kube.Object) []bundle.Property {
	var recorded struct{ Properties []bundle.Property }
	var published []bundle.Property
	_ = json.Unmarshal([]byte(csv.GetAnnotations()["operatorframework.io/properties"]), &recorded)
	_ = json.Unmarshal([]byte(csv.GetAnnotations()["olm.properties"]), &published)
	return append(recorded.Properties, published...)
}

// packageOf returns the package that a CSV belongs to, from the properties that OLM records on the CSV. A CSV that was
// created by hand has no properties, so the package is taken from its name.
func packageOf(csv *kube.Object) check.Package {
	name, _ := bundle.SplitName(csv.GetName())
	for _, property := range propertiesOf(csv) {
		var value struct{ PackageName string }
		if property.Type == "olm.package" && json.Unmarshal(property.Value, &value) == nil {
			name = cmp.Or(value.PackageName, name)
		}
	}
	return check.Package{Name: name, Version: kube.Field[string](csv.Object, "spec", "version")}
}
