package catalogdriver

import (
	"cmp"
	"slices"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/history"
	"opgrade.dev/opgrade/internal/release/plan"
)

// past answers what an installation's revisions say about what to try next.
type past struct {
	log      history.Log
	base     *history.Revision
	attempts history.Log
}

func newPast(log history.Log) past {
	base, attempts := log.Current()
	return past{log: log, base: base, attempts: attempts}
}

func byPolicy(r history.Revision) bool { return r.Cause != history.Cause{} }

// origin returns why the base's release was applied, if a policy did that. A rollback has no cause of its own.
func (p past) origin() history.Cause {
	for _, r := range slices.Backward(p.log) {
		if p.base != nil && (sameBundle(r, *p.base) || r.Number == p.base.Restores) && byPolicy(r) {
			return r.Cause
		}
	}
	return history.Cause{}
}

// sameBundle compares the CSVs too, if both revisions record one, because two rebuilds can have the same objects.
func sameBundle(a, b history.Revision) bool {
	return a.Digest == b.Digest && (a.CSV == b.CSV || a.CSV == "" || b.CSV == "")
}

// byHand reports that a person's run is going on, or has left its revision unfinished.
func (p past) byHand() bool {
	last := p.log.Last()
	undoesOurs := last.Operation == plan.Rollback && slices.ContainsFunc(p.attempts, byPolicy)
	return len(p.attempts) > 0 && !byPolicy(last) && !undoesOurs
}

// cutOff reports that the controller was stopped during an apply.
func (p past) cutOff() bool {
	return p.log.Last().Status == history.Pending && byPolicy(p.log.Last())
}

// needsRollback reports that an attempt of a policy has failed, and its rollback has neither succeeded nor failed.
func (p past) needsRollback() bool {
	if p.base == nil || len(p.attempts) == 0 || p.byHand() {
		return false
	}
	last := p.log.Last()
	if last.Operation == plan.Rollback {
		return last.Status == history.Pending
	}
	return last.Status == history.Failed
}

// undone returns the last revision with that cause, if it failed or a rollback has gone back behind it.
func (p past) undone(cause history.Cause) *history.Revision {
	for i, r := range slices.Backward(p.log) {
		if r.Cause != cause {
			continue
		}
		behind := func(later history.Revision) bool {
			return later.Operation == plan.Rollback && later.Restores < r.Number
		}
		if r.Status == history.Failed || slices.ContainsFunc(p.log[i+1:], behind) && p.origin() != cause {
			return &p.log[i]
		}
		return nil
	}
	return nil
}

// withdrawn reports that someone has gone back behind a version that has run, or behind a later one that is
// still wanted, so that this one would be a step towards it. The controller itself never goes back so.
func (p past) withdrawn(version string, wanted func(version string) bool) bool {
	return p.base != nil && kube.Lower(p.base.Version, version) && slices.ContainsFunc(p.log, func(r history.Revision) bool {
		return r.Status == history.Succeeded && (r.Version == version || kube.Lower(version, r.Version) && wanted(r.Version))
	})
}

// ranRebuild reports whether the CSV has the base's version and has succeeded before.
func (p past) ranRebuild(csv string) bool {
	return p.base != nil && slices.ContainsFunc(p.log, func(r history.Revision) bool {
		return r.Status == history.Succeeded && r.Version == p.base.Version && cmp.Or(r.Cause.CSV, r.CSV) == csv
	})
}

// failure returns the last failed attempt, unless something other than a rollback has come after it.
func (p past) failure() *history.Revision {
	for i, r := range slices.Backward(p.log) {
		switch {
		case r.Operation == plan.Rollback:
		case r.Status == history.Failed:
			return &p.log[i]
		default:
			return nil
		}
	}
	return nil
}
