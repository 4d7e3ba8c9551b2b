package upgrade

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"opgrade.dev/opgrade/internal/history"
	"opgrade.dev/opgrade/internal/plan"
	"opgrade.dev/opgrade/internal/release"
)

// state is an installation's history, as far as a plan needs it.
type state struct {
	log    history.Log
	others []string
	// base is the last succeeded revision, or nil; attempts are those after it.
	base     *record
	attempts []record
}

func (u *Upgrader) readLog(ctx context.Context, installation string) (state, error) {
	logs, err := u.History.Logs(ctx)
	if err != nil {
		return state{}, err
	}
	s := state{log: logs[installation]}
	delete(logs, installation)
	s.others = slices.Sorted(maps.Keys(logs))
	return s, nil
}

func (u *Upgrader) readState(ctx context.Context, installation string) (state, error) {
	s, err := u.readLog(ctx, installation)
	if err != nil {
		return state{}, err
	}
	if err := u.History.Readable(s.log); err != nil {
		return state{}, err
	}
	base, attempts := s.log.Current()
	group, ctx := errgroup.WithContext(ctx)
	read := func(into *record, r history.Revision) {
		into.Revision = r
		group.Go(func() (err error) {
			into.content, err = u.History.Content(ctx, r)
			return err
		})
	}
	if base != nil {
		s.base = &record{}
		read(s.base, *base)
	}
	s.attempts = make([]record, len(attempts))
	for i, r := range attempts {
		read(&s.attempts[i], r)
	}
	return s, group.Wait()
}

// records returns the base and the attempts, oldest first.
func (s state) records() []record {
	if s.base == nil {
		return s.attempts
	}
	return append([]record{*s.base}, s.attempts...)
}

// latest returns the newest content, which holds what the installation remembers.
func (s state) latest() history.Content {
	if records := s.records(); len(records) > 0 {
		return records[len(records)-1].content
	}
	return history.Content{}
}

// onlyCRDs reports whether the installation has been nothing but CRDs, so that the rest is still to be adopted.
func (s state) onlyCRDs() bool {
	return s.base != nil && len(s.attempts) == 0 && !slices.ContainsFunc(s.base.content.Objects, isNoCRD)
}

// baseWith returns the recorded base, and what it lacks of a given one. Either can be missing.
func (s state) baseWith(given *release.Release) *release.Release {
	if s.base == nil {
		return given
	}
	base := release.Release{Version: s.base.Version, Source: s.base.Source, Objects: s.base.content.Objects}
	if given != nil {
		recorded := release.Index(base.Objects)
		rest := given.Only(func(o *release.Object) bool { return recorded[release.IDOf(o)] == nil })
		base = release.Release{Version: given.Version, Source: given.Source, Objects: slices.Concat(base.Objects, rest.Objects)}
	}
	return &base
}

// past gives the releases as they were applied. The base gets the present mirrors too, so that images
// which someone has already moved to them are no edits.
func (s state) past(given *release.Release, mirrors release.Mirrors) plan.Past {
	past := plan.Past{Retained: map[release.ID]*release.Object{}, Saved: map[release.ID]*release.Object{}}
	var before release.Mirrors
	if s.base != nil {
		past.Recorded, past.Applied = true, s.base.Operation != plan.Adopt && given == nil
		past.Partial, past.Preexisting = s.onlyCRDs() && given == nil, s.latest().Preexisting
		given = s.baseWith(given)
		past.Doubts, before = s.base.content.Doubts, s.base.content.Mirrors
	}
	if given != nil {
		past.Base = &release.Release{Version: given.Version, Objects: mirrors.Rewrite(given.Objects)}
		if !maps.Equal(before, mirrors) {
			past.Unmirrored = release.Index(before.Rewrite(given.Objects))
		}
	}
	for _, r := range s.records() {
		past.Carried = append(past.Carried, r.content.Edits...)
		maps.Copy(past.Retained, release.Index(r.content.Retained))
	}
	for _, r := range s.attempts {
		past.Attempts = append(past.Attempts, release.Index(r.content.Mirrors.Rewrite(r.content.Objects)))
		past.Agreed = append(past.Agreed, r.content.Agreed...)
		maps.Copy(past.Saved, release.Index(r.content.Saved))
	}
	return past
}

// rollbackTarget finds the revision to return to. Without a number it finishes a rollback that was cut off,
// else undoes what has not succeeded, else returns to the release before this one.
func rollbackTarget(log history.Log, number int) (history.Revision, error) {
	last := log.Last()
	base, attempts := log.Current()
	if number == 0 && len(attempts) > 0 && last.Operation == plan.Rollback {
		number = last.Restores
	}
	for _, r := range slices.Backward(log) {
		switch {
		case r.Number == number && r.Status != history.Succeeded && r.Operation != plan.Rollback:
			return r, fmt.Errorf("revision %d of %s is %s; choose a succeeded one from `opgrade history %[2]s`", number, r.Installation, r.Status)
		case r.Number == number:
			return r, nil
		case number == 0 && r.Status == history.Succeeded && (len(attempts) > 0 || r.Digest != base.Digest):
			return r, nil
		}
	}
	if number == 0 {
		return last, fmt.Errorf("%s has no earlier release to roll back to; see `opgrade history %[1]s`", last.Installation)
	}
	if number == last.Restores && len(attempts) > 0 {
		return last, nil // It made room for the rollback, whose own record has the same objects.
	}
	return last, fmt.Errorf("%s has no revision %d; see `opgrade history %[1]s`", last.Installation, number)
}
