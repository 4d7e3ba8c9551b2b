package apply

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/kube/health"
	"opgrade.dev/opgrade/internal/release/plan"
)

// unreadyTarget is a target that is not ready.
type unreadyTarget struct {
	id    kube.ID
	live  *kube.Object
	state health.State
}

// wait waits until a step's targets are all ready. It polls, because there are few targets and a watch could lose its
// connection.
func (r Runner) wait(ctx context.Context, step plan.Step) error {
	return cluster.Poll(ctx, func(spent time.Duration) (bool, error) {
		unready, err := r.unready(ctx, step.Targets)
		switch {
		case err != nil || len(unready) == 0:
			return true, err
		// A wait with a grace period takes at most half of the time that was left.
		case step.Grace > 0 && spent > min(step.Grace, time.Until(r.Deadline)):
			return true, nil
		case slices.ContainsFunc(unready, func(l unreadyTarget) bool { return l.state.Failed }):
			return true, r.explain(ctx, "not ready", unready)
		case r.Overdue(spent) || !step.Vital && time.Now().After(r.Deadline):
			return true, r.explain(ctx, "timed out", unready)
		}
		ready, first := len(step.Targets)-len(unready), unready[0]
		r.Progress.Report(step.Title, fmt.Sprintf("%d of %d ready; %s: %s", ready, len(step.Targets), first.id, first.state.Reason))
		return false, nil
	})
}

func (r Runner) unready(ctx context.Context, targets []plan.Target) ([]unreadyTarget, error) {
	addresses := make([]kube.Address, len(targets))
	for i, t := range targets {
		addresses[i] = t.At
	}
	live, err := r.Cluster.GetAll(ctx, addresses)
	if err != nil {
		return nil, err
	}
	var unready []unreadyTarget
	for _, t := range targets {
		if state := r.stateOf(ctx, t, live[t.At.ID]); !state.Ready {
			unready = append(unready, unreadyTarget{t.At.ID, live[t.At.ID], state})
		}
	}
	return unready, nil
}

// explain returns the error for a failed wait, with the reason why each target is not ready.
func (r Runner) explain(ctx context.Context, what string, unready []unreadyTarget) error {
	var lines []string
	for _, l := range unready {
		lines = append(lines, fmt.Sprintf("%s is not ready: %s", l.id, r.Cluster.Explain(ctx, l.live, l.state).Reason))
	}
	return fmt.Errorf("%s: %s", what, strings.Join(lines, "; "))
}
