// Package apply carries out a plan's steps: it writes the release's objects and waits for them. Other kinds of step
// go to the handlers that the caller supplies. Start with Runner.Run.
package apply

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/release/plan"
)

// Handler carries out one step.
type Handler func(context.Context, plan.Step) error

// Runner carries out steps on one cluster.
type Runner struct {
	Cluster  *cluster.Client
	Progress plan.Progress
	// Deadline is the time after which a wait fails. Writes continue after the deadline, so that a short timeout does
	// not leave a step half done.
	Deadline time.Time
	// Handlers carry out the kinds of step that a plan.Schedule adds.
	Handlers map[plan.StepKind]Handler
	// Before, if set, is called just before each step. If it returns an error, the run ends.
	Before func(context.Context, plan.Step) error

	jobs *jobLog
}

// Run carries out the steps in order, and stops at the first that fails. A new plan made after a failure finishes the
// job.
func (r Runner) Run(ctx context.Context, steps []plan.Step) error {
	r.jobs = &jobLog{}
	for _, step := range steps {
		if r.Before != nil {
			if err := r.Before(ctx, step); err != nil {
				return err
			}
		}
		r.Progress.Report(step.Title, "")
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
	case plan.StepDefine:
		return r.define(ctx, step)
	default:
		if handle := r.Handlers[step.Kind]; handle != nil {
			return handle(ctx, step)
		}
		return fmt.Errorf("step %q is of the unknown kind %q", step.Title, step.Kind)
	}
}

// writeAll makes a step's changes in parallel. It lets the others finish when one fails, because cancelling a
// recreate would leave its object deleted.
func (r Runner) writeAll(ctx context.Context, step plan.Step) error {
	var group errgroup.Group
	group.SetLimit(cluster.Parallel)
	for _, c := range step.Changes {
		group.Go(func() error { return r.write(ctx, step.Title, c) })
	}
	return group.Wait()
}
