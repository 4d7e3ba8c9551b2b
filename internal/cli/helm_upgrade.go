package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"opgrade.dev/opgrade/internal/release/helm"
	"opgrade.dev/opgrade/internal/release/history"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/source/chart"
	"opgrade.dev/opgrade/internal/upgrade"
)

const chartHelp = `

CHART is a folder, an archive, a URL, REPO/NAME from your Helm repositories, or oci://.
Your earlier values stay on top of the new chart's defaults, even if you pass new ones.`

func (a *app) helmPlanCommand() *cobra.Command {
	return a.helmChartCommand(&cobra.Command{
		Use:   "plan RELEASE CHART",
		Short: "Show what upgrading a Helm release would do",
		Long:  `Show the changes, edits, hooks and findings of opgrade helm upgrade. Nothing is written.` + chartHelp,
		Example: `  opgrade helm plan keda kedacore/keda -n keda --version 2.17.2

  # For a pull request
  opgrade helm plan keda ./keda -n keda -f values.yaml -o markdown`,
	}, false)
}

func (a *app) helmUpgradeCommand() *cobra.Command {
	return a.helmChartCommand(&cobra.Command{
		Use:   "upgrade RELEASE CHART",
		Short: "Upgrade a Helm release, keeping your edits and your data",
		Long: `Upgrade a Helm release with the plan and the checks of opgrade apply. It also upgrades the CRDs in
crds/, runs the chart's hooks, and records the revision as Helm does, so Helm goes on working.
If it is interrupted, run it again.` + chartHelp,
		Example: `  opgrade helm upgrade keda kedacore/keda -n keda --version 2.17.2

  # On many clusters, five at a time
  opgrade helm upgrade keda ./keda -n keda --wave canary --wave 'prod-*' --soak 30m --parallel 5

  # Unattended, installing the release if it is missing
  opgrade helm upgrade --install keda ./keda -n keda --create-namespace --atomic --yes`,
	}, true)
}

// helmChartCommand adds the flags and behaviour that helm plan and helm upgrade share.
func (a *app) helmChartCommand(cmd *cobra.Command, writes bool) *cobra.Command {
	f, charts := a.newHelmFlow(cmd, plan.Upgrade, writes), &chartFlags{}
	charts.add(cmd)
	a.rulesFlags(cmd, &f.request)
	flags, options := cmd.Flags(), f.request.Helm
	flags.BoolVarP(&options.Install, "install", "i", false, "install the release if it does not exist")
	flags.BoolVar(&options.CreateNamespace, "create-namespace", false, "with --install, create a missing namespace")
	flags.BoolVar(&options.SkipCRDs, "skip-crds", false, "leave the CRDs in crds/ as they are")
	if writes {
		flags.BoolVar(&f.request.RollbackOnFailure, "atomic", false, "the same as --rollback-on-failure")
		flags.StringVar(&options.Description, "description", "", "the `TEXT` that helm history shows for the revision")
		flags.BoolVar(&f.hideNotes, "hide-notes", false, "do not print the chart's NOTES.txt afterwards")
		optionalValueFlag(cmd, "dry-run", "only show the plan", []string{"true", "client", "server"},
			[]string{"false", "none"}, func(on bool) { f.dryRun = on })
	}
	cmd.Args = arguments(2, 2)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return f.start(cmd.Context(), func(ctx context.Context, f *flow) (_ job, err error) {
			f.request.Helm = new(*options) // Each cluster has its own values.
			f.request.Helm.KeepManifest = len(f.waves.arguments) > 0
			if f.request.Helm.Chart, err = f.chartRequest(ctx, charts, args[1], chart.ResetThenReuse); err != nil {
				return nil, err
			}
			return f.helmJob(cmd, args[0])
		})
	}
	return cmd
}

func (a *app) helmRollbackCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rollback RELEASE [REVISION]",
		Short: "Return a Helm release to an earlier revision, keeping your edits",
		Long: `Return to a revision from helm history, with the same plan and checks as an upgrade. Without
REVISION, return to the last revision that succeeded before the newest one.`,
		Example: `  opgrade helm rollback keda -n keda

  # See the plan for revision 3
  opgrade helm rollback keda 3 -n keda --dry-run`,
		Args: arguments(1, 2),
	}
	f := a.newHelmFlow(cmd, plan.Rollback, true)
	f.hideNotes = true
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if len(args) > 1 { // As in Helm, 0 stands for the previous revision.
			if f.request.Revision, err = strconv.Atoi(args[1]); err != nil || f.request.Revision < 0 {
				return fmt.Errorf("%q is not a revision's number; see `helm history %s`", args[1], args[0])
			}
		}
		return f.start(cmd.Context(), func(_ context.Context, f *flow) (job, error) { return f.helmJob(cmd, args[0]) })
	}
	return cmd
}

// newHelmFlow is newFlow for a Helm release. It adds the flags of Helm that upgrades and rollbacks share.
func (a *app) newHelmFlow(cmd *cobra.Command, operation plan.Operation, writes bool) *flow {
	f, options := a.newFlow(cmd, operation, writes), &upgrade.HelmRequest{MaxHistory: history.Keep}
	f.request.Helm = options
	flags := cmd.Flags()
	flags.BoolVar(&options.NoHooks, "no-hooks", false, "do not run the chart's hooks")
	flags.BoolVar(&f.request.Adopt, "take-ownership", false, "take over objects that exist outside the release")
	flags.BoolVar(&f.request.Adopt, "adopt", false, "the same as --take-ownership")
	if !writes {
		return f
	}
	flags.IntVar(&options.MaxHistory, "history-max", history.Keep, "how many revisions to keep; 0 keeps them all")
	optionalValueFlag(cmd, "wait", "wait for workloads, which opgrade does unless you pass --no-wait",
		[]string{"true", "watcher", "legacy"}, []string{"false", "hookOnly"}, func(on bool) { f.request.NoWait = !on })
	flags.Bool("wait-for-jobs", false, "has no effect, because opgrade waits for Jobs whenever it waits")
	return f
}

// optionalValueFlag adds a flag that is a switch in Helm 3, and that also takes words in Helm 4.
func optionalValueFlag(cmd *cobra.Command, name, usage string, on, off []string, set func(bool)) {
	cmd.Flags().BoolFunc(name, usage, func(value string) error {
		if !slices.Contains(on, value) && !slices.Contains(off, value) {
			return errors.New("use one of " + strings.Join(slices.Concat(on, off), ", "))
		}
		set(slices.Contains(on, value))
		return nil
	})
}

// helmJob returns the job for a Helm release, after reading the settings that Helm takes from the environment.
func (f *flow) helmJob(cmd *cobra.Command, release string) (_ job, err error) {
	f.request.Installation = release
	if f.request.HelmDriver, err = helm.ParseDriver(os.Getenv("HELM_DRIVER")); err != nil {
		return nil, err
	}
	if limit, err := strconv.Atoi(os.Getenv("HELM_MAX_HISTORY")); err == nil && !cmd.Flags().Changed("history-max") {
		f.request.Helm.MaxHistory = limit
	}
	return f.run, nil
}
