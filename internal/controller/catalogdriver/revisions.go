package catalogdriver

import (
	"cmp"
	"slices"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/history"
	"opgrade.dev/opgrade/internal/release/plan"
)

// revisions interprets an installation's revisions, so that the driver can decide what to try next.
type revisions struct {
	log history.Log
	// base is the last successful revision, or nil if there is none.
	base *history.Revision
	// attempts lists the unfinished and failed revisions since base.
	attempts history.Log
}

func newRevisions(log history.Log) revisions {
	base, attempts := log.Current()
	return revisions{log: log, base: base, attempts: attempts}
}

// byPolicy reports whether the controller made a revision on behalf of a policy.
func byPolicy(r history.Revision) bool { return r.Cause != history.Cause{} }

// origin returns the cause of the policy's revision that applied the current release, or an empty cause if a person
// applied it. A rollback records no cause, so origin uses the revision that the rollback restored.
func (p revisions) origin() history.Cause {
	for _, r := range slices.Backward(p.log) {
		if p.base != nil && (sameBundle(r, *p.base) || r.Number == p.base.Restores) && byPolicy(r) {
			return r.Cause
		}
	}
	return history.Cause{}
}

// policyFields returns the Fields of the policy's last successful revision.
func (p revisions) policyFields() string {
	for _, r := range slices.Backward(p.log) {
		if byPolicy(r) && r.Status == history.Succeeded {
			return r.Cause.Fields
		}
	}
	return ""
}

// sameBundle reports whether two revisions applied the same bundle. It also compares CSV names if both revisions
// record one, because two rebuilds of a version can have identical objects.
func sameBundle(a, b history.Revision) bool {
	return a.Digest == b.Digest && (a.CSV == b.CSV || a.CSV == "" || b.CSV == "")
}

// byHand reports whether a revision that a person started is still running, or was left unfinished.
func (p revisions) byHand() bool {
	last := p.log.Last()
	undoesOurs := last.Operation == plan.Rollback && slices.ContainsFunc(p.attempts, byPolicy)
	return len(p.attempts) > 0 && !byPolicy(last) && !undoesOurs
}

// interrupted reports whether the controller was interrupted during an apply.
func (p revisions) interrupted() bool {
	return p.log.Last().Status == history.Pending && byPolicy(p.log.Last())
}

// needsRollback reports whether a revision that a policy made has failed, and its rollback has not yet succeeded or
// failed.
func (p revisions) needsRollback() bool {
	if p.base == nil || len(p.attempts) == 0 || p.byHand() {
		return false
	}
	last := p.log.Last()
	if last.Operation == plan.Rollback {
		return last.Status == history.Pending
	}
	return last.Status == history.Failed
}

// undone finds the latest revision that applied the policy and bundle which cause identifies. It returns that revision
// if it failed or was later rolled back, and otherwise nil.
func (p revisions) undone(cause history.Cause) *history.Revision {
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

// withdrawn reports whether a person has rolled back from version, or from a later version that is still wanted and
// that version would lead to. The controller never rolls back a successful revision, so it must have been a person.
func (p revisions) withdrawn(version string, wanted func(version string) bool) bool {
	return p.base != nil && kube.Lower(p.base.Version, version) && slices.ContainsFunc(p.log, func(r history.Revision) bool {
		return r.Status == history.Succeeded && (r.Version == version || kube.Lower(version, r.Version) && wanted(r.Version))
	})
}

// ranRebuild reports whether csv is a build of the installed version that has already been installed successfully.
func (p revisions) ranRebuild(csv string) bool {
	return p.base != nil && slices.ContainsFunc(p.log, func(r history.Revision) bool {
		return r.Status == history.Succeeded && r.Version == p.base.Version && cmp.Or(r.Cause.CSV, r.CSV) == csv
	})
}

// failure returns the last failed revision, or nil if anything other than a rollback has followed it.
func (p revisions) failure() *history.Revision {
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
