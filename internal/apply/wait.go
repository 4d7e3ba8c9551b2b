package apply

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"opgrade.dev/opgrade/internal/health"
	"opgrade.dev/opgrade/internal/plan"
	"opgrade.dev/opgrade/internal/release"
)

// laggard is a target that is not ready.
type laggard struct {
	id    release.ID
	live  *release.Object
	state health.State
}

// wait polls rather than watches: there are few targets, and a poll has no connection to lose.
func (r Runner) wait(ctx context.Context, step plan.Step) error {
	deadline := r.Deadline
	for start := time.Now(); ; {
		laggards, err := r.laggards(ctx, step.Targets)
		if err != nil || len(laggards) == 0 {
			return err
		}
		first := laggards[0]
		if first.id.Type() == release.CRD {
			deadline = later(deadline, start.Add(settle)) // Even a run that waits for nothing else needs its CRDs.
		}
		switch {
		case step.Grace > 0 && (time.Since(start) > step.Grace || time.Until(deadline) < time.Since(start)):
			return nil
		case hopeless(laggards):
			return r.explain(ctx, "not ready", laggards)
		case time.Now().After(deadline):
			return r.explain(ctx, "timed out", laggards)
		}
		r.Progress.Say(step.Title, fmt.Sprintf("%d of %d ready; %s: %s", len(step.Targets)-len(laggards), len(step.Targets), first.id, first.state.Reason))
		if err := pause(ctx, start); err != nil {
			return err
		}
	}
}

func hopeless(laggards []laggard) bool {
	return slices.ContainsFunc(laggards, func(l laggard) bool { return l.state.Failed })
}

func (r Runner) laggards(ctx context.Context, targets []plan.Target) ([]laggard, error) {
	addresses := make([]release.Address, len(targets))
	for i, t := range targets {
		addresses[i] = t.At
	}
	live, err := r.Cluster.GetAll(ctx, addresses)
	if err != nil {
		return nil, err
	}
	var laggards []laggard
	for _, t := range targets {
		if state := t.Judge(live[t.At.ID]); !state.Ready {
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
