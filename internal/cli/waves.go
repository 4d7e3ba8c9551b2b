package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"opgrade.dev/opgrade/internal/report"
	"opgrade.dev/opgrade/internal/rollout"
	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/internal/text"
	"opgrade.dev/opgrade/internal/upgrade"
)

// waveFlags are the flags that run a command on many clusters.
type waveFlags struct {
	// arguments has one list of contexts and patterns for each wave.
	arguments []string
	options   rollout.Options
}

// add registers the flags. Commands that only plan have them too, so that one list of flags serves for both commands.
func (w *waveFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&w.arguments, "wave", nil,
		"add a wave of kubeconfig `CONTEXTS`: names or patterns such as 'prod-*', separated by commas (repeatable)")
	flags.DurationVar(&w.options.Soak, "soak", 0, "with --wave, how long each wave must stay healthy before it is done")
	flags.IntVar(&w.options.Parallel, "parallel", 1, "with --wave, how many clusters of a wave to upgrade at once")
}

func (w *waveFlags) validate(request upgrade.Request) error {
	switch {
	case len(w.arguments) == 0 && (w.options.Soak != 0 || w.options.Parallel > 1):
		return errors.New("--soak and --parallel need --wave; for one cluster, give its context as the only wave")
	case len(w.arguments) == 0:
		return nil
	case w.options.Soak < 0:
		return errors.New("--soak cannot be negative")
	case w.options.Parallel < 1:
		return errors.New("--parallel must be at least 1")
	case request.NoWait:
		return errors.New("--wave waits until each cluster is healthy, so leave out --no-wait and --wait=false")
	}
	return nil
}

// rollOut runs a command on the clusters of --wave: it plans everywhere, shows the plans, asks once, and applies.
func (f *flow) rollOut(ctx context.Context, read jobReader) error {
	waves, err := f.clusters(ctx, read)
	if err != nil {
		return err
	}
	options := f.waves.options
	options.Progress = report.NewRolloutProgress(f.ErrOut).Show
	r := rollout.New(waves, options)
	stopped := r.Plan(ctx)
	if stopped != nil && !errors.Is(stopped, upgrade.ErrBlocked) {
		return stopped
	}
	planned, printer := r.Report(), f.printer(f.format)
	// JSON is one document, so a run that goes on prints it only at the end.
	if ends := stopped != nil || f.dryRun; ends || f.format != report.FormatJSON {
		if err := printer.RolloutPlans(planned); err != nil {
			return notShown(err)
		}
	}
	changes := func(g rollout.Group) bool { return hasChanges(g.Plan) }
	switch {
	case stopped == nil && f.exitCode && slices.ContainsFunc(planned.Plans, changes):
		return errChanges
	case stopped != nil || f.dryRun:
		return stopped
	}
	if err = f.confirmRollout(ctx, planned); err == nil {
		err = r.Apply(ctx)
	} else if f.format != report.FormatJSON {
		return err
	}
	if f.format == report.FormatHTML { // The page is complete.
		printer = report.Printer{Out: f.ErrOut}
	}
	if unprinted := printer.RolloutResult(r.Report()); err == nil {
		return unprinted
	}
	return err
}

// clusters returns the clusters of each wave. It reads the input for all of them, and contacts none.
func (f *flow) clusters(ctx context.Context, read jobReader) ([][]rollout.Cluster, error) {
	if err := f.validate(); err != nil {
		return nil, err
	}
	contexts, err := rollout.Waves(f.waves.arguments, func(pattern string) ([]string, error) {
		return f.matchContexts([]string{pattern})
	})
	if err != nil {
		return nil, err
	}
	f.cache = &source.Cache{}
	waves := make([][]rollout.Cluster, len(contexts))
	for i, names := range contexts {
		for _, name := range names {
			template := *f
			template.app = f.inContext(name)
			if _, err := read(ctx, new(template)); err != nil {
				return nil, err
			}
			// A job changes its flow, so each run gets a new one. The input then comes from the cache.
			requests := func(ctx context.Context, u *upgrade.Upgrader, dryRun bool, handle rollout.Handler) error {
				one := template
				one.dryRun, one.delegate = dryRun, handle
				run, err := read(ctx, &one)
				if err != nil {
					return err
				}
				return run(ctx, u)
			}
			waves[i] = append(waves[i], rollout.Cluster{Context: name, Connect: template.connect, Requests: requests})
		}
	}
	return waves, nil
}

// confirmRollout asks one question for all clusters, unless there is nothing to write.
func (f *flow) confirmRollout(ctx context.Context, planned rollout.Report) error {
	outdated := slices.DeleteFunc(slices.Clone(planned.Clusters), func(c rollout.Result) bool { return c.UpToDate })
	if f.yes || len(outdated) == 0 {
		return nil
	}
	if f.showsAgain(f.format) {
		if err := (report.Printer{Out: f.ErrOut, Full: f.full}).RolloutPlans(planned); err != nil {
			return err
		}
	}
	return f.confirm(ctx, "Roll this out to "+text.Count(len(outdated), "cluster")+"?")
}
