package check

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/crd"
	"opgrade.dev/opgrade/internal/kube/owner"
	"opgrade.dev/opgrade/internal/text"
)

// These checks apply only to a change that Flux or Argo CD will deploy. Package review makes their findings.
const (
	Reinstall   Name = "reinstall"
	MovedObject Name = "moved-object"
	RemovedUnit Name = "removed-unit"
	LargeCRD    Name = "large-crd"
)

// UnopenedUnits warns that a command which reads plain manifests has not seen what the HelmReleases, Kustomizations
// and Applications among them deploy. It names those that are the same on both sides too, because their charts,
// values and folders may have changed.
func UnopenedUnits(before, after []*kube.Object) []Finding {
	var ids []kube.ID
	for _, o := range slices.Concat(before, after) {
		if id := kube.IDOf(o); owner.DeclaresUnit(id) {
			ids = append(ids, id)
		}
	}
	if ids = sortedIDs(ids); len(ids) == 0 {
		return nil
	}
	return []Finding{Finding{
		ID: NewID(Unchecked, "gitops"), Check: Unchecked, Severity: Warn,
		Message: fmt.Sprintf("opgrade did not look inside %s, so the charts and manifests that Flux or Argo CD "+
			"would deploy went unchecked", text.Count(len(ids), "object")),
		Fix: "run `opgrade review PATH --against REF` in the repository",
	}.About(ids...)}
}

// RefusedManifests returns a block for each manifest that the release's CRD would refuse, unless one of the known
// findings blocks on it already. The other checks cannot judge a manifest that is written for the new CRD, because they
// first read it with the old one.
func RefusedManifests(ctx context.Context, in Input, manifests []*kube.Object, known []Finding) []Finding {
	blocked := map[kube.ID]bool{}
	for _, f := range known {
		for _, id := range f.Objects {
			blocked[id] = blocked[id] || f.Severity == Block
		}
	}
	definitions := map[schema.GroupKind]func() (*crd.Definition, error){}
	for kind, o := range kube.Definitions(in.After) {
		definitions[kind] = sync.OnceValues(func() (*crd.Definition, error) { return crd.ParseFor(in.APIs.Kubernetes, o) })
	}
	var findings []Finding
	for _, o := range manifests {
		id := kube.IDOf(o)
		parse := definitions[id.GroupKind()]
		if parse == nil || blocked[id] {
			continue
		}
		definition, err := parse()
		if err != nil { // If the CRD changes, the instance checks report that it does not parse.
			continue
		}
		var reasons []string
		for _, problem := range definition.Refusals(ctx, o) {
			reasons = append(reasons, problem.String())
		}
		if reasons != nil {
			findings = append(findings, Finding{
				ID: NewID(InvalidInstance, definition.Name(), id.String()), Check: InvalidInstance, Severity: Block,
				Message: fmt.Sprintf("%s would refuse the new manifest of %s", definition.Name(), id),
				Details: text.Shorten(reasons, maxDetails), Fix: "correct the manifest",
			}.aboutFiles(in, []*kube.Object{o}))
		}
	}
	return findings
}

// Combined joins the findings of the checks on a cluster with those of the same checks on files. The cluster knows
// better about everything but the manifests in the files, so only the findings that locate one are taken from those.
func Combined(onCluster, inFiles []Finding) []Finding {
	all := slices.Clone(onCluster)
	for _, f := range inFiles {
		if len(f.Locations) == 0 {
			continue
		}
		i := slices.IndexFunc(all, func(other Finding) bool { return other.ID == f.ID })
		switch {
		case i < 0:
			all = append(all, f)
		case f.Severity == Block && all[i].Severity != Block:
			all[i] = f
		default:
			listed := len(all[i].Objects)
			objects := sortedIDs(slices.Concat(all[i].Objects, f.Objects))
			if added := len(objects) - listed; added > 0 && all[i].Count == listed {
				all[i] = all[i].About(objects...)
				all[i].Details = append(slices.Clone(all[i].Details),
					"it also applies to "+text.Count(added, "manifest")+" that the cluster does not have yet")
			}
			all[i].Locations = f.Locations
		}
	}
	return all
}
