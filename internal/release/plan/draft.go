package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/health"
	"opgrade.dev/opgrade/internal/kube/owner"
	"opgrade.dev/opgrade/internal/release/merge"
)

// Draft says what each object becomes. It is made before the dry runs and the checks, which turn it into a Plan.
type Draft struct {
	// Changes also include the updates that only adopt an object, which a Plan does not list as changes.
	Changes []*Change
	// After are the release's objects as they will be, edits included.
	After []*kube.Object
	// Found holds the base that was worked out for each live object that had no recorded base.
	Found []*kube.Object
	// GuessedFields lists the fields of Found whose values had to be inferred.
	GuessedFields []Mark
	// Retained are the last shipped forms of the objects that stay in the cluster although the release lacks them.
	Retained []*kube.Object
	// Agreed lists the fields in which someone has already made the change that the release makes.
	Agreed []Mark

	in   Input
	base map[kube.ID]*kube.Object
	// served are the APIs that the cluster will serve once the release's CRDs are installed.
	served   kube.APIs
	liveCRDs map[schema.GroupKind]*kube.Object
	newCRDs  map[schema.GroupKind]*kube.Object
	edits    []Edit
	// foreign lists the objects that each other tool or installation manages.
	foreign map[foreignKey][]kube.ID
	// guessed lists the objects whose base was inferred from their field managers.
	guessed []kube.ID
	// fresh reports that there is no base and that the operator is not in the cluster yet.
	fresh    bool
	mismatch mismatch
	notes    []string
}

type foreignKey struct{ tool, name string }

// newDraft returns a draft that has indexed its input and decided nothing yet.
func newDraft(in Input) *Draft {
	d := &Draft{
		in:       in,
		served:   in.APIs.After(in.Release.Objects),
		liveCRDs: kube.Definitions(slices.Collect(maps.Values(in.Live))),
		newCRDs:  kube.Definitions(in.Release.Objects),
		foreign:  map[foreignKey][]kube.ID{},
	}
	if in.Past.Base != nil {
		d.base = kube.Index(in.Past.Base.Objects)
	}
	return d
}

// NewDraft decides what each object becomes.
func NewDraft(in Input) *Draft {
	d := newDraft(in)
	d.fresh = in.Past.Base == nil && d.isFresh()
	d.mismatch = d.compareWithBase()
	for _, o := range in.Release.Objects {
		d.draft(o)
	}
	d.prune()
	slices.SortStableFunc(d.Changes, func(a, b *Change) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(a.stage, b.stage), a.Object.Compare(b.Object))
	})
	slices.SortStableFunc(d.edits, func(a, b Edit) int { return a.Object.Compare(b.Object) })
	d.markNewSchemas()
	return d
}

// rank orders the changes: first the writes, then the deletions, and last the objects that are retained.
func (c *Change) rank() int { return slices.Index([]Action{Delete, Retain}, c.Action) }

func (c *Change) writes() bool { return c.Action != Delete && c.Action != Retain }

// draft decides what one object of the release becomes.
func (d *Draft) draft(o *kube.Object) {
	id := kube.IDOf(o)
	c := d.change(o)
	if c.Live == nil {
		if saved := d.in.Past.Saved[id]; saved != nil {
			d.resume(c, o, saved)
		} else if !d.staysDeleted(o) {
			d.create(c, d.labelled(d.withInjectedBundles(o)))
		}
		return
	}
	if d.sharesNamespace(c.Live) || d.sharesAccount(c.Live) {
		d.draftShared(c)
		return
	}
	d.merge(c, d.withInjectedBundles(o), c.Live)
	d.After = append(d.After, c.Result.Merged)
	if len(c.Result.Diffs) == 0 && !c.Result.Adopting {
		return
	}
	if reason := health.Held(c.Result.Merged); reason != "" && len(c.Result.Diffs) > 0 {
		d.notes = append(d.notes, fmt.Sprintf("%s %s, so its pods stay as they are and nothing waits for it.", id, reason))
	}
	c.Action = Update
	if fields := immutableChanges(c); len(fields) > 0 {
		c.recreate(fields)
	}
	d.Changes = append(d.Changes, c)
}

// change returns a Change for an object, with everything set but its action and result.
func (d *Draft) change(o *kube.Object) *Change {
	id, version := kube.IDOf(o), o.GroupVersionKind().Version
	c := &Change{Object: id, Live: d.in.Live[id], stage: kube.StageOf(o, d.newCRDs[id.GroupKind()] != nil)}
	c.input, c.partOfOLM = merge.Input{New: o, Installation: d.label()}, d.installsOLM()
	c.At, _ = d.served.Locate(id, version)
	c.LiveAt, _ = d.in.APIs.Locate(id, version)
	return c
}

func (d *Draft) create(c *Change, body *kube.Object) {
	c.Action, c.Result = Create, merge.Result{Desired: body, Merged: body}
	d.Changes = append(d.Changes, c)
	d.After = append(d.After, body)
}

// resume finishes a recreate that was interrupted after its delete. The new object gets the edits of the saved one.
func (d *Draft) resume(c *Change, o, saved *kube.Object) {
	d.merge(c, o, saved)
	d.create(c, c.Result.Replacement())
}

func (d *Draft) merge(c *Change, o, live *kube.Object) {
	c.input = d.mergeInput(o, live)
	c.Result = merge.Merge(c.input)
	for _, edit := range c.Result.Edits {
		d.addEdit(c.Object, edit)
	}
	for _, path := range c.Result.Agreed {
		d.Agreed = append(d.Agreed, Mark{c.Object, path})
	}
	if kube.TypeOf(o) == kube.CRD {
		d.noteStaleSchema(c.input)
	}
}

func (d *Draft) mergeInput(o, live *kube.Object) merge.Input {
	id := kube.IDOf(o)
	in := merge.Input{
		Live: live, New: o, Installation: d.label(), Autoscaled: d.in.Autoscaled[id],
		KnownEdits: d.protectedPaths(id), ForHelm: d.in.Helm != nil,
		Decide: func(edit merge.Edit) merge.Outcome {
			if kube.IsSigned(o) && strings.HasPrefix(edit.Path, "data") && edit.New != nil {
				return merge.Taken // The key must match the caBundle that is applied with it.
			}
			if d.in.Helm != nil && isHelmMark(edit.Path) {
				return merge.Taken // Without its marks, Helm would not treat the object as part of the release.
			}
			return d.decide(id, edit)
		},
	}
	for _, crd := range []*kube.Object{d.liveCRDs[id.GroupKind()], d.newCRDs[id.GroupKind()]} {
		if crd != nil {
			in.Definitions = append(in.Definitions, crd)
		}
	}
	if other, ok := d.foreignOwner(live, o); ok {
		in.OwnerMarks = other.Marks
	}
	d.findBase(id, &in)
	return in
}

// foreignOwner returns the other tool or installation that manages an object, and records it for the findings.
func (d *Draft) foreignOwner(live, shipped *kube.Object) (owner.Owner, bool) {
	other, ok := owner.Of(live, shipped, d.in.Others)
	if d.in.Helm != nil {
		other, ok = d.ownerBesidesHelm(live, shipped)
	} else if d.owns(live) {
		other, ok = d.returnedOwner(live, shipped)
	}
	if !ok || other.Tool == owner.OLM && d.installsOLM() {
		return owner.Owner{}, false
	}
	key := foreignKey{other.Tool, other.Name}
	d.foreign[key] = append(d.foreign[key], kube.IDOf(live))
	return other, true
}

// markNewSchemas sets NewSchema on the changes of custom resources whose CRD the plan creates or changes.
func (d *Draft) markNewSchemas() {
	changed := map[schema.GroupKind]bool{}
	for _, c := range d.Changes {
		if c.Object.Type() == kube.CRD && c.writes() && (c.Action == Create || c.Result.Changes("spec")) {
			changed[kube.DefinedKind(c.Result.Merged)] = true
		}
	}
	for _, c := range d.Changes {
		c.NewSchema = changed[c.Object.GroupKind()]
	}
}

// Definitions returns the release's CRDs.
func (d *Draft) Definitions() map[schema.GroupKind]*kube.Object { return d.newCRDs }

// Edits returns the edits that were found in the live objects.
func (d *Draft) Edits() []Edit { return d.edits }

// Retain makes the plan leave an object of the release as it is, and list the object with the given reason.
func (d *Draft) Retain(id kube.ID, reason string) {
	d.Changes = slices.DeleteFunc(d.Changes, func(c *Change) bool { return c.Object == id })
	d.Changes = append(d.Changes, &Change{Action: Retain, Object: id, Reason: reason})
}
