package review

import (
	"cmp"
	"context"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source/gitops"
)

// side is a unit as one revision has it.
type side struct {
	*gitops.Unit
	// Rendered is empty until the unit has been rendered, and if that failed.
	gitops.Rendered
	rendered bool
	// failure says why the unit's objects cannot be had.
	failure error
}

// deployed returns the objects that the tool applies for the unit, at its installation or later.
func (s *side) deployed() []*kube.Object {
	if s == nil {
		return nil
	} else if s.ID.Kind != gitops.HelmRelease {
		return s.Objects
	}
	// Helm applies a CRD that is marked as a hook, but like those in crds/ it does not track it.
	untracked := slices.DeleteFunc(slices.Clone(s.Hooks), kube.IsNoCRD)
	if s.Release.InstallCRDs != gitops.SkipCRDs || s.Release.UpgradeCRDs != gitops.SkipCRDs {
		untracked = append(untracked, kube.Without(s.CRDs, untracked)...)
	}
	return slices.Concat(s.Objects, kube.Without(untracked, s.Objects))
}

// pair is one unit in both revisions.
type pair struct {
	// before is nil for a unit that is added, and after for one that is removed.
	before, after *side
}

func (p *pair) changed() bool {
	return p.before == nil || p.after == nil || p.before.Digest != p.after.Digest
}

// latest returns the unit as the working tree has it, or else as the merge base had it.
func (p *pair) latest() *side { return cmp.Or(p.after, p.before) }

// failed reports whether the objects of either side cannot be had.
func (p *pair) failed() bool {
	return p.before != nil && p.before.failure != nil || p.after != nil && p.after.failure != nil
}

// pairKey identifies a unit in both revisions.
type pairKey struct {
	gitops.ID
	// repeat counts the earlier declarations of the same unit.
	repeat int
}

// pairing holds the units of one entry folder, parents first.
type pairing struct {
	all   []*pair
	byKey map[pairKey]*pair
	of    map[*gitops.Unit]*pair
}

func newPairing(before, after []*gitops.Unit) *pairing {
	p := &pairing{byKey: map[pairKey]*pair{}, of: map[*gitops.Unit]*pair{}}
	p.add(after, afterOf)
	p.add(before, beforeOf)
	return p
}

func beforeOf(p *pair) **side { return &p.before }

func afterOf(p *pair) **side { return &p.after }

// add puts units on one side of their pairs.
func (p *pairing) add(units []*gitops.Unit, sideOf func(*pair) **side) {
	for _, u := range units {
		key := pairKey{ID: u.ID}
		for p.byKey[key] != nil && *sideOf(p.byKey[key]) != nil {
			key.repeat++
		}
		if p.byKey[key] == nil {
			p.byKey[key] = &pair{}
			p.all = append(p.all, p.byKey[key])
		}
		p.of[u], *sideOf(p.byKey[key]) = p.byKey[key], &side{Unit: u, failure: u.Err}
	}
}

// renderChanged renders both sides of the units that changed.
func (p *pairing) renderChanged(ctx context.Context) {
	p.render(ctx, nil)
}

// renderUnchanged renders the other units that may have objects of the needed kinds. Each is rendered once, because
// both of its sides are alike.
func (p *pairing) renderUnchanged(ctx context.Context, needs gitops.Kinds) {
	p.render(ctx, &needs)
}

// render goes on with the units that the charts turn out to declare. If needs is nil, it renders no unchanged unit.
func (p *pairing) render(ctx context.Context, needs *gitops.Kinds) {
	asked := map[*side]bool{nil: true}
	for {
		var due []*side
		for _, unit := range p.all {
			for _, s := range unit.sidesToRender(needs != nil) {
				if !asked[s] && !s.rendered {
					asked[s], due = true, append(due, s)
				}
			}
		}
		if len(due) == 0 {
			return
		}
		inParallel(due, func(_ int, s *side) {
			if needs != nil && !p.of[s.Unit].changed() && !s.MayHave(ctx, *needs) {
				return
			}
			rendered, err := s.Render(ctx)
			if s.rendered, s.failure = true, err; err == nil {
				s.Rendered = *rendered
			}
		})
		for _, s := range due {
			if s == p.of[s.Unit].after {
				p.add(s.Units, afterOf)
			} else {
				p.add(s.Units, beforeOf)
			}
		}
	}
}

func (p *pair) sidesToRender(evenIfUnchanged bool) []*side {
	switch {
	// The units that an unchanged chart declares may read files that have changed.
	case p.changed() || len(p.after.Units) > 0:
		return []*side{p.after, p.before}
	case evenIfUnchanged:
		return []*side{p.after}
	}
	return nil
}

// unknown reports whether a unit is missing from the working tree only because a unit above it failed there.
func (p *pairing) unknown(unit *pair) bool {
	if unit.after != nil || unit.before.Parent == nil {
		return false
	}
	parent := p.of[unit.before.Parent]
	return parent.after != nil && parent.after.failure != nil || p.unknown(parent)
}

// inParallel calls work for each item. It runs more calls than there are processors, because some wait for downloads.
func inParallel[T any](items []T, work func(int, T)) {
	var group errgroup.Group
	group.SetLimit(4 * runtime.GOMAXPROCS(0))
	for i, item := range items {
		group.Go(func() error {
			work(i, item)
			return nil
		})
	}
	_ = group.Wait() // No call returns an error.
}
