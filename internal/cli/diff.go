package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"opgrade.dev/opgrade/internal/report"
	"opgrade.dev/opgrade/internal/source/manifest"
	"opgrade.dev/opgrade/internal/upgrade"
)

func (a *app) diffCommand() *cobra.Command {
	var instances []string
	cmd := &cobra.Command{
		Use:   "diff OLD NEW",
		Short: "Compare two releases, with no cluster",
		Long: `Show the plan and findings of an upgrade from the source OLD to the source NEW, as if a cluster
ran OLD without edits. This needs neither a cluster nor a kubeconfig.` + sourcesHelp,
		Example: `  opgrade diff v0.14.3.yaml v0.14.9.yaml

  # Check your own instances too
  opgrade diff old/ new/ --instances ./clusters/production`,
		Args: arguments(2, 2),
	}
	f := a.newCheckFlow(cmd)
	cmd.Flags().StringArrayVar(&instances, "instances", nil, "a `SOURCE` of instances to check (repeatable)")
	cmd.Flags().BoolVar(&f.exitCode, "exit-code", false, "exit with status 3 if the plan has changes")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return f.diff(cmd.Context(), args[0], args[1], instances)
	}
	return cmd
}

func (f *flow) diff(ctx context.Context, old, next string, instanceRefs []string) (err error) {
	isFile := func(ref string) bool { return ref != "-" }
	if piped := slices.DeleteFunc(append([]string{old, next}, instanceRefs...), isFile); len(piped) > 1 {
		return errors.New("standard input can be only one of OLD, NEW and --instances; save the others to files")
	}
	if f.request.Base, err = f.readSources(ctx, []string{old}); err != nil {
		return err
	}
	if f.request.Release, err = f.readSources(ctx, []string{next}); err != nil {
		return err
	}
	var instances upgrade.Instances
	if len(instanceRefs) > 0 {
		reader := manifest.Reader{Stdin: f.In}
		if instances.Objects, instances.Locations, err = reader.Located(ctx, instanceRefs...); err != nil {
			return err
		}
	}
	f.request.Namespace = *f.kube.Namespace
	compared, err := upgrade.Diff(ctx, f.request, instances)
	if err != nil {
		return err
	}
	f.sources = report.Sources{Old: old, New: next}
	return f.show(compared)
}
