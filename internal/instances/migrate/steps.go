package migrate

import (
	"context"

	"opgrade.dev/opgrade/internal/instances/backup"
	"opgrade.dev/opgrade/internal/instances/schedule"
	"opgrade.dev/opgrade/internal/release/apply"
	"opgrade.dev/opgrade/internal/release/plan"
)

// maxPasses limits the passes over instances that others keep creating or changing.
const maxPasses = 5

// Handlers returns the handlers with which a runner carries out the steps of a schedule. The writer saves each instance
// before it is migrated or restored, and may be nil for a storage migration on its own.
func Handlers(r apply.Runner, writer *backup.Writer) map[plan.StepKind]apply.Handler {
	handle := func(run func(stepRunner, context.Context) error) apply.Handler {
		return func(ctx context.Context, step plan.Step) error {
			s := stepRunner{Runner: r, Payload: schedule.PayloadOf(step), title: step.Title, writer: writer}
			if s.Storage != nil && step.Kind != schedule.StepTrim {
				if err := s.awaitStorageVersion(ctx); err != nil {
					return err
				}
			}
			return run(s, ctx)
		}
	}
	return map[plan.StepKind]apply.Handler{
		schedule.StepStop:    handle(stepRunner.stop),
		schedule.StepStart:   handle(stepRunner.start),
		schedule.StepSave:    handle(stepRunner.save),
		schedule.StepMigrate: handle(stepRunner.migrate),
		schedule.StepRestore: handle(stepRunner.restore),
		schedule.StepVerify:  handle(stepRunner.verify),
		schedule.StepStore:   handle(stepRunner.store),
		schedule.StepTrim:    handle(stepRunner.trim),
	}
}

// stepRunner carries out one step of a schedule.
type stepRunner struct {
	apply.Runner
	schedule.Payload
	title  string
	writer *backup.Writer
}
