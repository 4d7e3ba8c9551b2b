package upgrade

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/helm"
	"opgrade.dev/opgrade/internal/release/history"
	"opgrade.dev/opgrade/internal/release/plan"
)

// helmState is what has been read of a Helm release's history.
type helmState struct {
	entries helm.History
	// supplements may include some whose record is gone, as after `helm uninstall`.
	supplements history.Log
	// base is the revision that the cluster runs, or nil.
	base *helmRevision
	// attempts are the revisions after the base, oldest first.
	attempts []*helmRevision
}

// helmRevision is one of Helm's records, and what opgrade knows beyond it.
type helmRevision struct {
	record *helm.Record
	// supplement has in its Objects those that are not in the manifest. If Helm wrote the record, it has only what
	// still holds of the last supplement before it.
	supplement history.Record
	// ours reports that opgrade wrote the record.
	ours bool
}

// supplementOf returns the supplement of a record that opgrade wrote.
func (s helmState) supplementOf(e helm.Entry) (history.Revision, bool) {
	i := slices.IndexFunc(s.supplements, func(r history.Revision) bool { return supplements(r, e) })
	if i < 0 {
		return history.Revision{}, false
	}
	return s.supplements[i], true
}

// latest returns the newest revision since the release was installed, or nil.
func (s helmState) latest() *helmRevision {
	if len(s.attempts) > 0 {
		return s.attempts[len(s.attempts)-1]
	}
	return s.base
}

// interrupted returns the newest revision if a run of opgrade left it pending, or else nil.
func (s helmState) interrupted() *helmRevision {
	if latest := s.latest(); latest != nil && latest.ours && s.entries.Last().Status.IsPending() {
		return latest
	}
	return nil
}

func (b helmBackend) readState(ctx context.Context) (s helmState, err error) {
	if s.entries, err = b.records.History(ctx, b.name); err != nil {
		return s, err
	}
	store, name := b.store()
	if s.supplements, err = store.Log(ctx, name); err != nil {
		return s, err
	}
	base, attempts := s.entries.Current()
	group, ctx := errgroup.WithContext(ctx)
	read := func(e helm.Entry) *helmRevision {
		into := &helmRevision{}
		group.Go(func() (err error) {
			*into, err = b.readRevision(ctx, s, e.Revision)
			return err
		})
		return into
	}
	var current *helmRevision
	var later []*helmRevision
	if base.Revision != 0 {
		current = read(base)
	}
	for _, e := range attempts {
		later = append(later, read(e))
	}
	err = group.Wait()
	s.base, s.attempts = current, later
	return s, err
}

func (b helmBackend) readRevision(ctx context.Context, s helmState, number int) (r helmRevision, err error) {
	if r.record, err = b.records.Get(ctx, b.name, number); err != nil {
		return r, err
	}
	for _, e := range slices.Backward(s.entries) {
		found, ours := s.supplementOf(e)
		if !ours || e.Revision > number {
			continue
		}
		content, err := b.supplements.Content(ctx, found)
		if r.ours = e.Revision == number; r.ours {
			r.supplement = history.Record{Revision: found, Content: content}
			return r, err
		}
		// Plain Helm changes neither instances nor what came from crds/, and may have left the edits alone.
		r.supplement.Content = history.Content{Edits: content.Edits, Retained: content.Retained, Behind: content.Behind}
		if b.logOf(helm.History{e}).Last().Status == history.Succeeded {
			r.supplement.Content.Objects = content.Objects
		}
		return r, err
	}
	return r, nil
}

// inOwnTerms returns the history as the pipeline takes it.
func (b helmBackend) inOwnTerms(s helmState, apis kube.APIs) (history.State, error) {
	state := history.State{Log: b.logOf(s.entries)}
	for i, e := range s.entries {
		found, _ := s.supplementOf(e)
		state.Log[i].Rewrites = found.Rewrites
	}
	for _, r := range append([]*helmRevision{s.base}, s.attempts...) {
		if r == nil {
			continue
		}
		shipped, err := r.record.Shipped(apis.After(r.supplement.Content.Objects).Scope)
		if err != nil {
			return state, err
		}
		revision := &state.Log[slices.IndexFunc(s.entries, func(e helm.Entry) bool { return e.Revision == r.record.Version })]
		revision.Operation, revision.Version, revision.Source = plan.Upgrade, shipped.Version, shipped.Source
		revision.Restores = cmp.Or(r.supplement.Restores, r.record.Info.RollbackRevision)
		record := history.Record{Revision: *revision, Content: r.supplement.Content}
		record.Content.Objects = withOthers(shipped.Objects, record.Content.Objects)
		if r == s.base {
			state.Base = &record
		} else {
			state.Attempts = append(state.Attempts, record)
		}
	}
	return state, nil
}

// withOthers returns the objects, preceded by those of the others whose IDs have not occurred yet.
func withOthers(objects, others []*kube.Object) []*kube.Object {
	seen := kube.Index(objects)
	var all []*kube.Object
	for _, o := range others {
		if id := kube.IDOf(o); seen[id] == nil {
			all, seen[id] = append(all, o), o
		}
	}
	return append(all, objects...)
}
