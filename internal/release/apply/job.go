package apply

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/health"
	"opgrade.dev/opgrade/internal/release/plan"
)

// jobLog is what one run knows about its Jobs. A Job with ttlSecondsAfterFinished can be deleted before a poll sees
// it finish. It is deleted whether it completed or failed, so its absence alone says nothing about its result.
type jobLog struct {
	mu   sync.Mutex
	jobs map[kube.ID]jobEntry
}

type jobEntry struct {
	// existedAt is the latest resource version at which the Job is known to have existed.
	existedAt string
	// result is set once the Job has finished.
	result *health.State
}

func (l *jobLog) get(id kube.ID) jobEntry {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.jobs[id]
}

func (l *jobLog) set(id kube.ID, entry jobEntry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.jobs == nil {
		l.jobs = map[kube.ID]jobEntry{}
	}
	l.jobs[id] = entry
}

// stateOf returns the state of a target, whose live object is nil if it does not exist.
func (r Runner) stateOf(ctx context.Context, t plan.Target, live *kube.Object) health.State {
	if t.Job == nil {
		return t.Health(live)
	}
	entry := r.jobs.get(t.At.ID)
	if entry.result != nil {
		return *entry.result
	}
	state := t.Health(live)
	if live == nil {
		state = r.deletedJobState(ctx, t, cmp.Or(entry.existedAt, t.Job.ResourceVersion))
	}
	if state.Ready || state.Failed {
		entry.result = &state
	} else if live != nil {
		current, _ := r.Cluster.ExistsAt(ctx, t.At) // If this fails, the Job's own resource version is used.
		entry.existedAt = cmp.Or(current, live.GetResourceVersion())
	}
	r.jobs.set(t.At.ID, entry)
	return state
}

// deletedJobState returns the last state that a Job had before it was deleted, as far as the server still knows it.
func (r Runner) deletedJobState(ctx context.Context, t plan.Target, existedAt string) health.State {
	last, err := r.Cluster.LastState(ctx, t.At, existedAt)
	switch {
	case err != nil && t.Job.Expires && ctx.Err() == nil:
		r.Progress.Report(fmt.Sprintf("%s has deleted itself, and whether it succeeded is unchecked: %v", t.At.ID, err), "")
		return health.State{Ready: true}
	case err != nil:
		return t.Health(nil)
	}
	if state := t.Health(last); state.Ready || state.Failed {
		return state
	}
	return health.State{Failed: true, Reason: "was deleted before it finished"}
}
