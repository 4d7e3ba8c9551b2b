package cli

import (
	"context"

	"github.com/spf13/cobra"

	"opgrade.dev/opgrade/internal/report"
	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/internal/upgrade"
	"opgrade.dev/opgrade/internal/upgrade/olm"
)

func (a *app) olmCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:   "olm",
		Short: "Install or upgrade the Operator Lifecycle Manager itself",
		Example: `  opgrade olm plan v0.31.0
  opgrade olm apply v0.31.0`,
	},
		a.olmFlowCommand(false, &cobra.Command{
			Use:     "plan VERSION",
			Short:   "Show what installing or upgrading OLM would do",
			Example: `  opgrade olm plan v0.31.0`,
		}),
		a.olmFlowCommand(true, &cobra.Command{
			Use:   "apply VERSION",
			Short: "Install or upgrade OLM, keeping your edits",
			Long: `Install or upgrade OLM as the installation "olm". opgrade detects the installed version and compares
the cluster with it to find your edits. The command succeeds once both Deployments and the package
server run the new version.`,
			Example: `  opgrade olm apply v0.31.0

  # Without access to GitHub or quay.io
  opgrade olm apply v0.31.0 --from ./olm --registry quay.io=mirror.example.com`,
		}),
		a.olmManifestsCommand(),
	)
}

func fromFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("from", olm.GitHub, "the `FOLDER|URL` that holds VERSION/crds.yaml and VERSION/olm.yaml")
}

func (a *app) olmFlowCommand(writes bool, cmd *cobra.Command) *cobra.Command {
	f, from := a.newReleaseFlow(cmd, writes), fromFlag(cmd)
	cmd.Args = arguments(1, 1)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return f.start(cmd.Context(), func(ctx context.Context, one *flow) (job, error) {
			return f.on(one).olmJob(ctx, one.expand(*from), args[0])
		})
	}
	return cmd
}

// olmJob returns the job that installs a version of OLM from the releases at from.
func (f *releaseFlow) olmJob(ctx context.Context, from, version string) (job, error) {
	load := func(version string) (source.Release, error) {
		return source.Cached(f.cache, "OLM "+version+" from "+from, func() (source.Release, error) {
			return olm.Load(ctx, from, version)
		})
	}
	target, err := load(version)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, u *upgrade.Upgrader) (err error) {
		if f.request, err = olm.Prepare(ctx, u, load, target, f.request); err != nil {
			return err
		}
		return f.run(ctx, u)
	}, f.loadBase(ctx)
}

func (a *app) olmManifestsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "manifests VERSION",
		Short: "Print a release of OLM for Git, or write it as a Helm chart",
		Example: `  opgrade olm manifests v0.31.0 > clusters/prod/olm.yaml

  # As a Helm chart
  opgrade olm manifests v0.31.0 --chart ./olm && helm install olm ./olm -n olm --create-namespace`,
		Args: arguments(1, 1),
	}
	from := fromFlag(cmd)
	chart := cmd.Flags().String("chart", "", "write a Helm chart to this `FOLDER` instead of printing")
	_ = cmd.MarkFlagDirname("chart") // This fails only for an unknown flag.
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		r, err := olm.Load(cmd.Context(), *from, args[0])
		if err != nil {
			return err
		}
		if *chart == "" {
			return a.printer(report.FormatText).Manifests(olm.ForGit(r))
		}
		if err := olm.WriteChart(r, *chart); err != nil {
			return err
		}
		a.say("Wrote OLM %s as a Helm chart to %s.", r.Version, *chart)
		return nil
	}
	return cmd
}
