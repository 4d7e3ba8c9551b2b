package history

import (
	"context"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/validation"

	"opgrade.dev/opgrade/internal/kube"
)

// Record is a revision with its content.
type Record struct {
	Revision
	Content Content
}

// State is the part of an installation's history that a plan needs. It is empty if the installation does not exist.
type State struct {
	Log Log
	// Others are the revisions of the other installations, by name.
	Others map[string]Log
	// Base is the last succeeded revision, or nil.
	Base *Record
	// Attempts are the pending and failed revisions after Base, oldest first.
	Attempts []Record
}

// Log returns an installation's revisions, including those that cannot be read.
func (s Store) Log(ctx context.Context, installation string) (Log, error) {
	var selectors []string
	if len(validation.IsValidLabelValue(installation)) == 0 { // Any other name would break the selector.
		selectors = []string{kube.InstallationLabel + "=" + installation}
	}
	logs, err := s.logsWhere(ctx, selectors...)
	return logs[installation], err
}

// State reads an installation's revisions, and the content of the base and of the revisions after it.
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

// records returns the last succeeded revision and the pending and failed revisions after it, oldest first.
func (s State) records() []Record {
	if s.Base == nil {
		return s.Attempts
	}
	return append([]Record{*s.Base}, s.Attempts...)
}

// Latest returns the content of the newest revision, which has the settings that carry over to the next run.
func (s State) Latest() Content {
	if records := s.records(); len(records) > 0 {
		return records[len(records)-1].Content
	}
	return Content{}
}

// OnlyCRDs reports whether the installation consists only of CRDs so far, so that its other objects are yet to be
// adopted.
func (s State) OnlyCRDs() bool {
	return s.Base != nil && len(s.Attempts) == 0 && !slices.ContainsFunc(s.Base.Content.Objects, kube.IsNoCRD)
}
