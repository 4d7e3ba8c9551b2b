package review

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/owner"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/internal/source/gitops"
	"opgrade.dev/opgrade/internal/upgrade"
)

// comparison looks at all rendered units of an entry folder together, because objects move between units, and because
// one unit's instances depend on another's CRDs.
type comparison struct {
	*reviewer
	pairs *pairing
	// destinations has an entry for each cluster that a unit deploys to.
	destinations map[string]*destination
}

// destination is what the rendered units deploy to one cluster.
type destination struct {
	before map[kube.ID]*kube.Object
	// after holds the copies of each object in the working tree, because several units may deploy it.
	after map[kube.ID][]*kube.Object
	// deployer is a unit that deploys each object in after.
	deployer map[kube.ID]*side
	// provided lists the objects in after, and the hooks.
	provided  []kube.ID
	crds      []*kube.Object
	instances map[schema.GroupKind][]*kube.Object
	locations kube.Locations
	// changedKinds holds the kinds whose CRD changes or leaves the repository.
	changedKinds map[schema.GroupKind]bool
	// comparedKinds holds the kinds whose CRD is in a unit that changes, so that its checks cover their instances.
	comparedKinds map[schema.GroupKind]bool
}

func newComparison(r *reviewer, pairs *pairing) *comparison {
	c := &comparison{reviewer: r, pairs: pairs, destinations: map[string]*destination{}}
	for _, p := range pairs.all {
		earlier := p.before
		if !p.changed() {
			earlier = p.after
		}
		if earlier != nil {
			d := c.destination(earlier)
			for _, o := range earlier.deployed() {
				d.before[kube.IDOf(o)] = o
			}
		}
		if p.after != nil {
			c.destination(p.after).add(p.after)
		}
	}
	for _, p := range c.comparable() {
		c.noteChangedCRDs(p)
	}
	return c
}

// destination returns the cluster that a unit deploys to. newComparison has created all of them.
func (c *comparison) destination(s *side) *destination {
	if c.destinations[s.Destination] == nil {
		c.destinations[s.Destination] = &destination{
			before: map[kube.ID]*kube.Object{}, after: map[kube.ID][]*kube.Object{}, deployer: map[kube.ID]*side{},
			instances: map[schema.GroupKind][]*kube.Object{}, locations: kube.Locations{},
			changedKinds: map[schema.GroupKind]bool{}, comparedKinds: map[schema.GroupKind]bool{},
		}
	}
	return c.destinations[s.Destination]
}

// add records what a unit of the working tree deploys. An object that is not written in a file, such as one from a
// chart, is located at the unit.
func (d *destination) add(s *side) {
	for _, o := range s.deployed() {
		id := kube.IDOf(o)
		d.after[id], d.deployer[id], d.provided = append(d.after[id], o), s, append(d.provided, id)
		if kube.IsCRD(o) {
			d.crds = append(d.crds, o)
		} else if !kube.BuiltIn(id.Group) {
			at := cmp.Or(s.Positions[o], s.At)
			d.instances[id.GroupKind()] = append(d.instances[id.GroupKind()], o)
			d.locations[o] = []kube.Location{{Object: id, File: at.File, Line: at.Line}}
		}
	}
	for _, hook := range s.Hooks {
		d.provided = append(d.provided, kube.IDOf(hook))
	}
}

// comparable returns the changed units whose objects are known on both sides.
func (c *comparison) comparable() []*pair {
	return slices.DeleteFunc(slices.Clone(c.pairs.all), func(p *pair) bool {
		return !p.changed() || p.failed() || c.pairs.unknown(p)
	})
}

// noteChangedCRDs adds the kinds whose CRD a unit changes or drops to changedKinds, and all that it has to
// comparedKinds.
func (c *comparison) noteChangedCRDs(p *pair) {
	before, after := c.objectsOf(p)
	next := kube.Index(after)
	for kind := range kube.Definitions(slices.Concat(before, after)) {
		c.destination(p.latest()).comparedKinds[kind] = true
	}
	for kind, o := range kube.Definitions(before) {
		if !sameSpec(o, next[kube.IDOf(o)]) {
			c.destination(p.latest()).changedKinds[kind] = true
		}
	}
}

func sameSpec(a, b *kube.Object) bool {
	return a != nil && b != nil && reflect.DeepEqual(a.Object["spec"], b.Object["spec"])
}

// needs returns the kinds for which the unchanged units matter. They may hold the instances of a CRD that changes, or
// the CRD of an instance that is edited. They may also deploy an object with data that a changed unit drops, or a CRD
// that it adds or skips.
func (c *comparison) needs() gitops.Kinds {
	var needs gitops.Kinds
	for _, d := range c.destinations {
		for kind := range d.changedKinds {
			needs.Deploys = append(needs.Deploys, kube.Type(kind.String()))
			needs.Defines = append(needs.Defines, kube.Type(kind.String()))
		}
	}
	for _, p := range c.comparable() {
		d := c.destination(p.latest())
		for _, leaving := range c.departures(p) {
			if kube.TypeOf(leaving.object).HoldsData() {
				needs.Add(leaving.object)
			}
		}
		for kind, o := range kube.Definitions(p.after.deployed()) {
			if d.before[kube.IDOf(o)] == nil {
				needs.Deploys = append(needs.Deploys, kube.Type(kind.String()))
				needs.Add(o)
			}
		}
		if len(staleCRDs(p, d.after)) > 0 {
			needs.Add(p.after.CRDs...)
		}
		for _, o := range c.editedInstances(p) {
			if _, isWritten := p.after.Positions[o]; isWritten {
				needs.Defines = append(needs.Defines, kube.TypeOf(o))
			}
		}
	}
	return needs
}

// objectsOf returns a unit's objects on both sides. An object that comes from another unit is on both, so that it
// shows as an update. One that goes to another unit is on neither, unless the tool deletes it on the way.
func (c *comparison) objectsOf(p *pair) (before, after []*kube.Object) {
	after = p.after.deployed()
	own := map[kube.ID]*kube.Object{}
	if !p.changesDestination() {
		own = kube.Index(p.before.deployed())
	}
	for _, o := range after {
		if earlier := cmp.Or(own[kube.IDOf(o)], c.destination(p.after).before[kube.IDOf(o)]); earlier != nil {
			before = append(before, earlier)
		}
	}
	var gone []*kube.Object
	for _, d := range c.departures(p) {
		if d.to == nil || d.outcome == deleted {
			gone = append(gone, d.object)
		}
	}
	return append(before, kube.Without(gone, after)...), after
}

// changesDestination reports whether a unit goes to another cluster. The tools then leave the old cluster as it is.
func (p *pair) changesDestination() bool {
	return p.before != nil && p.after != nil && p.before.Destination != p.after.Destination
}

// review reviews the units in parallel.
func (c *comparison) review(ctx context.Context, entry string) (Cluster, error) {
	pairs := slices.DeleteFunc(slices.Clone(c.pairs.all), c.pairs.unknown)
	units, errs := make([]Unit, len(pairs)), make([]error, len(pairs))
	inParallel(pairs, func(i int, p *pair) { units[i], errs[i] = c.reviewUnit(ctx, p) })
	result := Cluster{Path: entry, Units: []Unit{}}
	declaresChange := map[*pair]bool{}
	for _, p := range pairs {
		if p.changed() {
			declaresChange[c.pairs.of[p.latest().Parent]] = true
		}
	}
	for i, u := range units {
		if len(u.Findings) > 0 || pairs[i].isWorthListing(u, declaresChange[pairs[i]]) {
			result.Units = append(result.Units, u)
			continue
		}
		result.Unchanged++
		if failure := pairs[i].latest().failure; failure != nil {
			result.Unexpanded = append(result.Unexpanded, Unexpanded{Unit: u.Name, Reason: failure.Error()})
		}
	}
	return result, cmp.Or(errs...)
}

func (c *comparison) reviewUnit(ctx context.Context, p *pair) (Unit, error) {
	u := newUnit(p, c.pairs.position(p))
	switch {
	case !p.changed():
		u.Findings = unseenInstances(p.after, c.destination(p.after).changedKinds)
	case p.failed():
		u.Findings = slices.Concat(unexpanded(p), reinstall(p), incompleteInputs(p.latest(), p.latest().Warnings))
	default:
		if err := c.compare(ctx, p, &u); err != nil {
			return u, err
		}
	}
	if len(u.Findings) > 0 || u.Compared {
		secretsOf(ctx, p).hideIn(&u)
	}
	for i, f := range u.Findings {
		// Another tool performs the change, so opgrade refuses nothing that the user accepts.
		u.Findings[i].Final, u.Findings[i].Objects = false, append([]kube.ID{}, f.Objects...)
	}
	u.Findings = c.Overrides.Apply(u.Findings)
	return u, nil
}

func newUnit(p *pair, at Position) Unit {
	u := Unit{Name: p.latest().ID.String(), Status: Unchanged, Position: at, Changes: []*plan.Change{}}
	switch {
	case p.before == nil:
		u.Status, u.To = Added, p.after.ChartVersion
	case p.after == nil:
		u.Status, u.From = Removed, p.before.ChartVersion
	case p.changed():
		u.Status, u.From, u.To = Changed, p.before.ChartVersion, p.after.ChartVersion
	}
	return u
}

// compare runs the checks and the tool's rules on a changed unit, and puts the result in u.
func (c *comparison) compare(ctx context.Context, p *pair, u *Unit) error {
	departures := c.departures(p)
	change := c.unitChange(ctx, p, departures)
	compared, err := upgrade.DiffUnit(ctx, change)
	if err != nil {
		return fmt.Errorf("%s: %w", u.Name, err)
	}
	if p.before != nil && p.after != nil {
		if p.after.Release.UpgradeCRDs == gitops.SkipCRDs {
			compared.Findings = check.OnceApplied(compared.Findings, p.after.CRDs)
		}
		compared.Findings = append(compared.Findings, unreadValues(ctx, p)...)
	}
	refused, unvalidated := c.validateEdits(ctx, p)
	u.Compared, u.Changes, u.Notes = true, compared.Changes, slices.Concat(notes(p), safeMoves(departures), unvalidated)
	warnings := relevantWarnings(p, u.Changes, c.destination(p.latest()).changedKinds)
	u.Findings = slices.Concat(
		withoutEditedSecrets(compared.Findings, p.after), refused, reinstall(p),
		staleCRDs(p, c.destination(p.latest()).after), largeCRDs(p.after, u.Changes), immutableFields(p, u.Changes),
		removedUnit(p, departures), movedObjects(p, departures), prunedInstances(p, departures),
		movedPins(p), c.instancesElsewhere(p, u.Changes), incompleteInputs(p.latest(), warnings),
		c.notRun(p.latest(), u.Changes),
	)
	return nil
}

// unitChange describes a changed unit to the checks. The declarations of other units are left out, because each is
// reviewed as that unit.
func (c *comparison) unitChange(ctx context.Context, p *pair, departures []departure) upgrade.UnitChange {
	before, after := c.objectsOf(p)
	d := c.destination(p.latest())
	change := upgrade.UnitChange{
		Before: release(p.before, before), After: release(p.after, after),
		Retained: map[kube.ID]string{}, Pruner: pruner(p), Provided: d.provided,
		Instances: upgrade.Instances{Locations: kube.Locations{}}, Rewritten: map[*kube.Object]bool{}, APIs: c.apis,
		Editable: kube.Locations{},
		Origin:   func(o *kube.Object) (string, string) { return p.after.Origin(ctx, o) },
	}
	if c.Live != nil && p.latest().Destination == "" {
		change.Cluster, change.OtherCRDs = c.Live, kube.Without(d.crds, slices.Concat(before, after))
	}
	for _, leaving := range departures {
		if id := kube.IDOf(leaving.object); leaving.outcome == deleted {
			change.Deleted = append(change.Deleted, id)
		} else if leaving.to == nil {
			change.Retained[id] = leaving.reason
		}
	}
	definitions := kube.Definitions(slices.Concat(before, after))
	byName := func(a, b schema.GroupKind) int { return cmp.Compare(a.String(), b.String()) }
	for _, kind := range slices.SortedFunc(maps.Keys(definitions), byName) {
		for _, o := range d.instances[kind] {
			earlier, at := d.before[kube.IDOf(o)], d.locations[o]
			rewritten := earlier == nil || !reflect.DeepEqual(earlier.Object, o.Object)
			_, isWritten := d.deployer[kube.IDOf(o)].Positions[o]
			if o = inScope(o, definitions[kind]); isWritten {
				change.Editable[o] = at
			}
			change.Instances.Objects = append(change.Instances.Objects, o)
			change.Instances.Locations[o], change.Rewritten[o] = at, rewritten
		}
	}
	return change
}

// release returns objects as the release of a unit, which is nil if the revision lacks it. Only a chart has a version
// as a whole.
func release(s *side, objects []*kube.Object) source.Release {
	r := source.Release{Objects: objects}.Only(func(o *kube.Object) bool { return !owner.DeclaresUnit(kube.IDOf(o)) })
	if s != nil && s.Chart != "" {
		r.Version = cmp.Or(kube.VersionOf(r.Objects), s.AppVersion, s.ChartVersion)
	}
	return r
}

func notes(p *pair) []string {
	var notes []string
	if len(p.latest().Hooks) > 0 {
		notes = append(notes, "Hooks were not compared.")
	}
	if p.after != nil && p.after.Suspended {
		notes = append(notes, "The unit is suspended, so Flux applies this only once it is resumed.")
	}
	if p.changesDestination() {
		notes = append(notes, "The unit now deploys to another cluster. Its objects stay on the old one.")
	}
	return notes
}
