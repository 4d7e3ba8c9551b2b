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

// laggard is a target that is not ready.
type laggard struct {
	id    kube.ID
	live  *kube.Object
	state health.State
}

// wait polls rather than watches: there are few targets, and a poll has no connection to lose.
func (r Runner) wait(ctx context.Context, step plan.Step) error {
	return cluster.Poll(ctx, func(spent time.Duration) (bool, error) {
		laggards, err := r.laggards(ctx, step.Targets)
		switch {
		case err != nil || len(laggards) == 0:
			return true, err
		case step.Grace > 0 && spent > min(step.Grace, time.Until(r.Deadline)): // At most half of the time that is left.
			return true, nil
		case slices.ContainsFunc(laggards, func(l laggard) bool { return l.state.Failed }):
			return true, r.explain(ctx, "not ready", laggards)
		case r.Overdue(spent) || !step.Vital && time.Now().After(r.Deadline):
			return true, r.explain(ctx, "timed out", laggards)
		}
		ready, first := len(step.Targets)-len(laggards), laggards[0]
		r.Progress.Report(step.Title, fmt.Sprintf("%d of %d ready; %s: %s", ready, len(step.Targets), first.id, first.state.Reason))
		return false, nil
	})
}

func (r Runner) laggards(ctx context.Context, targets []plan.Target) ([]laggard, error) {
	addresses := make([]kube.Address, len(targets))
	for i, t := range targets {
		addresses[i] = t.At
	}
	live, err := r.Cluster.GetAll(ctx, addresses)
	if err != nil {
		return nil, err
	}
	var laggards []laggard
	for _, t := range targets {
		if state := r.judge(ctx, t, live[t.At.ID]); !state.Ready {
			laggards = append(laggards, laggard{t.At.ID, live[t.At.ID], state})
		}
	}
	return laggards, nil
}

func (r Runner) explain(ctx context.Context, what string, laggards []laggard) error {
	var lines []string
	for _, l := range laggards {
		lines = append(lines, fmt.Sprintf("%s is not ready: %s", l.id, r.Cluster.Explain(ctx, l.live, l.state).Reason))
	}
	return fmt.Errorf("%s: %s", what, strings.Join(lines, "; "))
}
