package review

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/text"
)

// inScope returns an instance without its namespace if its CRD says that it has none, which its unit may not know.
func inScope(o, crd *kube.Object) *kube.Object {
	if !kube.DefinesNamespaced(crd) {
		o = kube.WithOwnMetadata(o)
		o.SetNamespace("")
	}
	return o
}

// editedInstances returns the custom resources that a unit adds or edits, and whose CRD is in no changed unit.
func (c *comparison) editedInstances(p *pair) []*kube.Object {
	d := c.destination(p.latest())
	return slices.DeleteFunc(slices.Clone(p.after.deployed()), func(o *kube.Object) bool {
		id := kube.IDOf(o)
		return !isInstance(id) || d.comparedKinds[id.GroupKind()] || sameButForMetadata(d.before[id], o)
	})
}

func sameButForMetadata(earlier, o *kube.Object) bool {
	if earlier == nil {
		return false
	}
	fields := maps.Clone(earlier.Object)
	fields["metadata"] = o.Object["metadata"]
	return reflect.DeepEqual(fields, o.Object)
}

// validateEdits validates the edited instances with the CRDs of unchanged units. It returns a note about those whose
// CRD it does not have.
func (c *comparison) validateEdits(ctx context.Context, p *pair) (refused []check.Finding, notes []string) {
	edited := c.editedInstances(p)
	if len(edited) == 0 {
		return nil, nil
	}
	d := c.destination(p.after)
	definitions := kube.Definitions(d.crds)
	in := check.Input{After: d.crds, APIs: c.apis, Locations: kube.Locations{}}
	var manifests []*kube.Object
	var unknown []string
	for _, o := range edited {
		crd := definitions[kube.IDOf(o).GroupKind()]
		if crd == nil {
			unknown = append(unknown, string(kube.TypeOf(o)))
			continue
		}
		placed := inScope(o, crd)
		manifests, in.Locations[placed] = append(manifests, placed), d.locations[o]
	}
	refused = check.RefusedManifests(ctx, in, manifests, nil)
	for i := range refused {
		if len(p.after.Warnings) > 0 { // The fault may be in a value that the review could not read.
			refused[i].Severity = check.Warn
		}
	}
	if kinds := slices.Compact(slices.Sorted(slices.Values(unknown))); len(kinds) > 0 {
		notes = []string{fmt.Sprintf("The review has no CRD for %s, so it did not validate %s.",
			text.First(kinds, 5), text.Count(len(unknown), "changed instance"))}
	}
	return refused, notes
}

// instancesElsewhere warns of a CRD that a unit writes while its instances go to a destination that lacks it. That may
// be the same cluster, since Argo CD takes both a cluster's name and its URL, and Flux takes any copy of a kubeconfig.
func (c *comparison) instancesElsewhere(p *pair, changes []*plan.Change) []check.Finding {
	var ids []kube.ID
	for _, change := range changes {
		stays := change.Action == plan.Retain || change.Action == plan.Update && len(change.Fields)+len(change.Schema) == 0
		if change.Object.Type() != kube.CRD || stays {
			continue
		}
		definition := c.destination(p.latest()).before[change.Object]
		if definition == nil {
			definition = change.Shipped()
		}
		for kind := range kube.Definitions([]*kube.Object{definition}) {
			for name, other := range c.destinations {
				if name == p.latest().Destination || other.after[change.Object] != nil {
					continue
				}
				for _, o := range other.instances[kind] {
					ids = append(ids, kube.IDOf(o))
				}
			}
		}
	}
	if len(ids) == 0 {
		return nil
	}
	slices.SortFunc(ids, kube.ID.Compare)
	f := p.latest().finding(check.Unchecked, check.Warn, "destination")
	f.Message = fmt.Sprintf("the CRDs of %s were not checked against %s with another destination, "+
		"to which no unit deploys them", p.latest().ID, text.Count(len(ids), "instance"))
	f.Fix = "if that is the same cluster, name it in the same way in all units"
	return []check.Finding{f.About(slices.Compact(ids)...)}
}
