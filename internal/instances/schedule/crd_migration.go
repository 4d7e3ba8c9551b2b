package schedule

import (
	"maps"
	"slices"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/instances/preview"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/crd"
	"opgrade.dev/opgrade/internal/release/plan"
)

// CRDMigration is what a plan does to the instances of one CRD.
type CRDMigration struct {
	CRD kube.ID
	// Rewrite is nil unless the instances are migrated by rules or restored.
	Rewrite *Rewrite
	// Storage is nil unless the instances must be stored at another API version.
	Storage *check.StorageMigration
}

// Rewrite says how the instances of one CRD are migrated or restored.
type Rewrite struct {
	*preview.Preview
	// Under is the CRD that is in force while the instances are written. It is either Next or a transitional CRD.
	Under *crd.Definition
	// Version is the API version that the instances are written through.
	Version string
	// Stopped says that the instances are written after the old operator stops and before the new one starts.
	// Otherwise they are written at the end of the plan.
	Stopped bool
	// Skip has the objects that the release itself writes or deletes, which the rewrite leaves alone.
	Skip map[kube.ID]bool
	// Accepted has the instances for which the user has accepted that they lose data or become invalid.
	Accepted map[kube.ID]bool
}

// Transitional reports whether the instances are written under a transitional CRD.
func (w *Rewrite) Transitional() bool { return w.Under != w.Next }

// Lost returns the path of a value in o that the release's CRD would erase although the user has not accepted the
// loss. It returns nil if there is no such value.
func (w *Rewrite) Lost(o *kube.Object) crd.Path {
	if id := kube.IDOf(o); w.Skip[id] || w.Accepted[id] {
		return nil
	}
	live := w.Live.Preferred()
	for _, path := range w.Next.Storage.Erased(o.Object, live) {
		if value, _ := path.Lookup(o.Object); !path.InStatus() && value != nil && !live.IsDefault(path, value) {
			return path
		}
	}
	return nil
}

func (m CRDMigration) stopped() bool { return m.Rewrite != nil && m.Rewrite.Stopped }

// TransitionalCRDs returns the CRDs that are written before the release's own, in order.
func (m CRDMigration) TransitionalCRDs() []*kube.Object {
	var crds []*kube.Object
	if m.stopped() && m.Rewrite.Transitional() {
		crds = append(crds, m.Rewrite.Under.Object)
	}
	if m.Storage != nil {
		crds = append(crds, m.Storage.Serving, m.Storage.Retired)
	}
	return crds
}

// WhyOperatorMustRun returns the reason why the migration cannot finish until the new operator runs, or "" if it can.
func (m CRDMigration) WhyOperatorMustRun(d *plan.Draft) string {
	if m.Rewrite != nil && !m.Rewrite.Stopped {
		return "the instances of " + m.CRD.Name + " are rewritten only once the release's operator runs"
	}
	if s := m.Storage; s != nil && s.Instances > 0 {
		if kube.ConversionWebhook(s.Serving) != nil || hasWebhookFor(d.After, s.Resource.GroupResource()) {
			return "the storage migration of " + m.CRD.Name + " goes through a webhook of the new operator"
		}
	}
	return ""
}

// update returns the draft's update of the CRD, changed to write the versions of the transitional CRD unless that is
// nil. The result is empty if the draft does not update the CRD.
func (m CRDMigration) update(d *plan.Draft, transitional *kube.Object) []*plan.Change {
	i := slices.IndexFunc(d.Changes, func(c *plan.Change) bool { return c.Object == m.CRD && c.Action == plan.Update })
	if i < 0 {
		return nil
	}
	final := d.Changes[i]
	if transitional == nil {
		return []*plan.Change{final}
	}
	shipped := WithVersions(final.Shipped(), transitional)
	if m.Storage != nil && m.Storage.Early {
		kube.Map(shipped.Object, "spec")["conversion"] = kube.Map(transitional.Object, "spec", "conversion")
	}
	return []*plan.Change{final.WithShipped(shipped)}
}

// WithVersions returns a CRD with the versions of another. The result has its own spec map, and shares everything else.
func WithVersions(definition, other *kube.Object) *kube.Object {
	fields, spec := maps.Clone(definition.Object), maps.Clone(kube.Map(definition.Object, "spec"))
	fields["spec"], spec["versions"] = spec, kube.Map(other.Object, "spec")["versions"]
	return &kube.Object{Object: fields}
}
