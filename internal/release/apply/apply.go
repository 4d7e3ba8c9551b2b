// Package apply carries out a plan's steps. It decides nothing.
package apply

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/release/history"
	"opgrade.dev/opgrade/internal/release/plan"
)

// Runner carries out steps on one cluster.
type Runner struct {
	Cluster  *cluster.Client
	Progress plan.Progress
	// Deadline is when waiting ends in failure. Writes go on after it, so that a short time limit
	// leaves no stage half done.
	Deadline time.Time
	// Journal keeps instances before they are rewritten.
	Journal *history.Journal
	// Before, if set, is called just before each step. Its error ends the run.
	Before func(context.Context, plan.Step) error

	jobs *jobLog
}

// Run carries out the steps in order, and stops at the first that fails. Running a plan that is
// made afterwards finishes the job.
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
	if step.Storage != nil && step.Kind != plan.StepTrim {
		if err := r.awaitDefinition(ctx, step); err != nil {
			return err
		}
	}
	switch step.Kind {
	case plan.StepWrite:
		return r.writeAll(ctx, step)
	case plan.StepWait:
		return r.wait(ctx, step)
	case plan.StepDefine:
		return r.define(ctx, step)
	case plan.StepStop:
		return r.stop(ctx, step)
	case plan.StepStart:
		return r.start(ctx, step)
	case plan.StepSave:
		return r.save(ctx, step.Rewrite)
	case plan.StepMigrate:
		return r.migrate(ctx, step)
	case plan.StepRestore:
		return r.restore(ctx, step)
	case plan.StepVerify:
		return r.verify(ctx, step)
	case plan.StepStore:
		return r.store(ctx, step)
	case plan.StepTrim:
		return r.trim(ctx, step.Storage)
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
