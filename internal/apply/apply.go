// Package apply carries out a plan's steps. It decides nothing.
package apply

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"opgrade.dev/opgrade/internal/cluster"
	"opgrade.dev/opgrade/internal/plan"
)

// Runner carries out steps on one cluster.
type Runner struct {
	Cluster  *cluster.Client
	Progress plan.Progress
	// Deadline is when waiting ends in failure. Writes go on after it, so that a short time limit
	// leaves no stage half done.
	Deadline time.Time
}

// Run carries out the steps in order, and stops at the first that fails. Running a plan that is
// made afterwards finishes the job.
func (r Runner) Run(ctx context.Context, steps []plan.Step) error {
	for _, step := range steps {
		r.Progress.Say(step.Title, "")
		if err := r.step(ctx, step); err != nil {
			return err
		}
	}
	return nil
}

func (r Runner) step(ctx context.Context, step plan.Step) error {
	switch step.Kind {
	case plan.StepWrite:
		return r.writeAll(ctx, step)
	case plan.StepWait:
		return r.wait(ctx, step)
	}
	return fmt.Errorf("step %q is of the unknown kind %q", step.Title, step.Kind)
}

// writeAll lets the other writes finish when one fails: cancelling a recreate would leave its object deleted.
func (r Runner) writeAll(ctx context.Context, step plan.Step) error {
	var group errgroup.Group
	group.SetLimit(cluster.Parallel)
	for _, c := range step.Changes {
		group.Go(func() error { return r.write(ctx, step.Title, c) })
	}
	return group.Wait()
}

// pause waits a tenth of the time spent so far, within bounds: quick at first, and gentle on the server later.
func pause(ctx context.Context, since time.Time) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(min(max(time.Since(since)/10, 25*time.Millisecond), time.Second)):
		return nil
	}
}
