package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/report"
	"opgrade.dev/opgrade/internal/source/manifest"
	"opgrade.dev/opgrade/internal/upgrade"
)

func (a *app) diffCommand() *cobra.Command {
	var instances []string
	cmd := &cobra.Command{
		Use:   "diff OLD NEW",
		Short: "Compare two releases or two charts, with no cluster",
		Long: `Show the plan and findings of an upgrade from the source OLD to the source NEW, as if a cluster
ran OLD without edits. This needs neither a cluster nor a kubeconfig.

OLD and NEW may also be two Helm charts, which are rendered with the same values. A chart is a
folder, an archive, a URL, REPOSITORY/NAME or oci://CHART.` + sourcesHelp,
		Example: `  opgrade diff v0.14.3.yaml v0.14.9.yaml

  # Check your own instances too
  opgrade diff old/ new/ --instances ./clusters/production

  # Two versions of a Helm chart, with your values
  opgrade diff kedacore/keda kedacore/keda --old-version 2.12.1 --version 2.17.2 -f values.yaml`,
		Args: arguments(2, 2),
	}
	f := a.newCheckFlow(cmd)
	cmd.Flags().StringArrayVar(&instances, "instances", nil, "a `SOURCE` of instances to check (repeatable)")
	cmd.Flags().BoolVar(&f.exitCode, "exit-code", false, "exit with status 3 if the plan has changes")
	kubeVersionFlag(cmd, &f.request.Kubernetes, "render and check for")
	var charts diffChartFlags
	charts.add(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return f.diff(cmd.Context(), args[0], args[1], instances, &charts)
	}
	return cmd
}

func (f *flow) diff(ctx context.Context, old, next string, instanceRefs []string, charts *diffChartFlags) (err error) {
	isFile := func(ref string) bool { return ref != "-" }
	refs := slices.Concat([]string{old, next}, instanceRefs, charts.values.Files)
	if piped := slices.DeleteFunc(refs, isFile); len(piped) > 1 {
		return errors.New("standard input can be only one of OLD, NEW, --instances and --values; save the others to files")
	}
	f.puller.CAFile, f.puller.PlainHTTP = charts.location.CAFile, charts.location.PlainHTTP
	oldChart, nextChart, err := charts.open(ctx, old, next, f.request.Mirrors)
	if err != nil {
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
	if f.request.Rules == nil {
		f.request.RulesOrigin = rulesOrigin(next)
		if nextChart != nil {
			f.request.RulesOrigin.Command = charts.templateCommand(next)
		}
	}
	var compared *plan.Plan
	if oldChart != nil {
		compared, err = f.diffCharts(ctx, charts, oldChart, nextChart, instances)
	} else {
		compared, err = f.diffSources(ctx, old, next, instances)
	}
	if err != nil {
		return err
	}
	f.sources = report.Sources{Old: old, New: next}
	return f.show(compared)
}

func (f *flow) diffSources(ctx context.Context, old, next string, instances upgrade.Instances) (_ *plan.Plan, err error) {
	if f.request.Base, err = f.readSources(ctx, []string{old}); err != nil {
		return nil, err
	}
	if f.request.Release, err = f.readSources(ctx, []string{next}); err != nil {
		return nil, err
	}
	return upgrade.Diff(ctx, f.request, instances)
}
