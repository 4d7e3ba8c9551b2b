package instance

import (
	"context"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"opgrade.dev/opgrade/migration"
)

// ClusterStep is a migration step that reads or changes other objects, such as an instance's autoscaler. Only the
// wrapper runs such a step, and only on an instance that the operator owns and may migrate.
type ClusterStep struct {
	// Version is the first version that needs the change. The step runs after the steps in [Options.Rules] that have
	// the same version.
	Version string
	// Name says what the step does, in a few words.
	Name string
	// Run makes the change. It may also change the draft, as any step may. The client bypasses the manager's cache.
	//
	// The instance's new version is stored only after every step has succeeded. After a crash, a conflict or the
	// failure of a later step, Run is therefore called again with the old instance. It must then find its work done
	// and succeed. With [Options.GitOps], it is called on every reconcile until the file in Git is updated.
	Run func(ctx context.Context, c client.Client, d *migration.Draft) error
}

// withClusterSteps returns the upgrader with the cluster steps among its rules, bound to one reconcile's context.
func (u upgrader) withClusterSteps(ctx context.Context, c client.Client, steps []ClusterStep) upgrader {
	rules := *u.rules
	rules.Steps = slices.Clip(rules.Steps)
	for _, step := range steps {
		run := func(d *migration.Draft) error { return step.Run(ctx, c, d) }
		rules.Steps = append(rules.Steps, migration.Step{Version: step.Version, Name: step.Name, Run: run})
	}
	u.rules = &rules
	return u
}

func (s ClusterStep) validate() error {
	step := migration.Step{Version: s.Version, Name: s.Name}
	if s.Run != nil {
		step.Run = func(*migration.Draft) error { return nil }
	}
	return (&migration.Rules{Steps: []migration.Step{step}}).Validate()
}
