package history

import (
	"context"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"opgrade.dev/opgrade/internal/kube"
)

// Record is a revision with its content.
type Record struct {
	Revision
	Content Content
}

// State is an installation's history, as far as a plan needs it. It is empty if there is no such installation.
type State struct {
	Log Log
	// Others are the revisions of the other installations, by name.
	Others map[string]Log
	// Base is the last succeeded revision, or nil; Attempts are those after it.
	Base     *Record
	Attempts []Record
}

// Log returns an installation's revisions, readable or not.
func (s Store) Log(ctx context.Context, installation string) (Log, error) {
	logs, err := s.Logs(ctx)
	return logs[installation], err
}

// State reads an installation's revisions, and the content of those that the cluster may run.
func (s Store) State(ctx context.Context, installation string) (State, error) {
	logs, err := s.Logs(ctx)
	if err != nil {
		return State{}, err
	}
	state, err := s.StateOf(ctx, logs[installation])
	delete(logs, installation)
	state.Others = logs
	return state, err
}

// StateOf is State for a caller that has listed the revisions already. It leaves Others empty.
func (s Store) StateOf(ctx context.Context, log Log) (State, error) {
	if err := s.Readable(log); err != nil {
		return State{}, err
	}
	state := State{Log: log}
	base, attempts := state.Log.Current()
	group, ctx := errgroup.WithContext(ctx)
	read := func(into *Record, r Revision) {
		into.Revision = r
		group.Go(func() (err error) {
			into.Content, err = s.Content(ctx, r)
			return err
		})
	}
	if base != nil {
		state.Base = &Record{}
		read(state.Base, *base)
	}
	state.Attempts = make([]Record, len(attempts))
	for i, r := range attempts {
		read(&state.Attempts[i], r)
	}
	return state, group.Wait()
}

// OtherNames returns the names of the other installations, in order.
func (s State) OtherNames() []string { return slices.Sorted(maps.Keys(s.Others)) }

// records returns the base and the attempts, oldest first.
func (s State) records() []Record {
	if s.Base == nil {
		return s.Attempts
	}
	return append([]Record{*s.Base}, s.Attempts...)
}

// Latest returns the newest content, which holds what the installation remembers.
func (s State) Latest() Content {
	if records := s.records(); len(records) > 0 {
		return records[len(records)-1].Content
	}
	return Content{}
}

// OnlyCRDs reports whether the installation has been nothing but CRDs, so that the rest is still to be adopted.
func (s State) OnlyCRDs() bool {
	return s.Base != nil && len(s.Attempts) == 0 && !slices.ContainsFunc(s.Base.Content.Objects, kube.IsNoCRD)
}
