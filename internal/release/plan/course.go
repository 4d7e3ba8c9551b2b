package plan

import (
	"cmp"
	"maps"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/instances/preview"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/crd"
	"opgrade.dev/opgrade/internal/release/merge"
)

// CRDMigration is what a plan does to the instances of one CRD. Either part can be nil.
type CRDMigration struct {
	CRD     kube.ID
	Rewrite *Rewrite
	Storage *check.StorageMigration
}

// Rewrite migrates or restores the instances of one CRD.
type Rewrite struct {
	// Migration is used unless there is a Restoration.
	Migration   preview.Migration
	Restoration *preview.Restoration
	// Live is the CRD that the plan was made on, Under the one that the writes are made under, and Final the release's.
	Live, Under, Final *crd.Definition
	// Version is the API version to write through.
	Version string
	// Stopped says that the writes are made before the new operator starts, with the old one stopped.
	// Otherwise they are made last.
	Stopped bool
	// Skip has the instances that the release itself writes or deletes, and Accepted those whose harm the user has accepted.
	Skip, Accepted map[kube.ID]bool
	// Digest stands for what becomes of which instance.
	Digest string
}

// Lost returns a value of o that the release's CRD would erase although nobody has accepted that, or nil.
func (w *Rewrite) Lost(o *kube.Object) crd.Path {
	if id := kube.IDOf(o); w.Skip[id] || w.Accepted[id] {
		return nil
	}
	live := w.Live.Preferred()
	for _, path := range w.Final.Storage.Erased(o.Object, live) {
		if value, _ := path.Lookup(o.Object); !path.InStatus() && value != nil && !live.IsDefault(path, value) {
			return path
		}
	}
	return nil
}

// Workload is a workload to stop or start.
type Workload struct {
	At kube.Address
	// StaysDown says that the release itself scales it to zero.
	StaysDown bool
}

func (c CRDMigration) stopped() bool { return c.Rewrite != nil && c.Rewrite.Stopped }

// Forms returns the transitional CRDs that come before the release's own, in order.
func (c CRDMigration) Forms() []*kube.Object {
	var forms []*kube.Object
	if c.stopped() && c.Rewrite.Under != c.Rewrite.Final {
		forms = append(forms, c.Rewrite.Under.Object)
	}
	if c.Storage != nil {
		forms = append(forms, c.Storage.Serving, c.Storage.Retired)
	}
	return forms
}

// Opening returns the first write of the course's CRD if that is a transitional one, or else nil.
func (d *Draft) Opening(course CRDMigration) *Change {
	forms := course.Forms()
	if len(forms) == 0 {
		return nil
	}
	return cmp.Or(d.transition(course, forms[0])...)
}

// transition returns the change that gives the course's CRD a form or, if that is nil, the release's own.
func (d *Draft) transition(course CRDMigration, form *kube.Object) []*Change {
	final := d.where(func(c *Change) bool { return c.Object == course.CRD && c.Action == Update })
	if len(final) == 0 || form == nil {
		return final
	}
	c := *final[0]
	c.input.New = WithVersions(c.input.New, form)
	if course.Storage != nil && course.Storage.Early {
		kube.Map(c.input.New.Object, "spec")["conversion"] = kube.Map(form.Object, "spec", "conversion")
	}
	c.Result = merge.Merge(c.input)
	return []*Change{&c}
}

// WithVersions returns a CRD with the versions of another. Only its spec is a copy.
func WithVersions(definition, other *kube.Object) *kube.Object {
	fields, spec := maps.Clone(definition.Object), maps.Clone(kube.Map(definition.Object, "spec"))
	fields["spec"], spec["versions"] = spec, kube.Map(other.Object, "spec")["versions"]
	return &kube.Object{Object: fields}
}
