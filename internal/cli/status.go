package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"opgrade.dev/opgrade/internal/inventory"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/history"
	"opgrade.dev/opgrade/internal/report"
	"opgrade.dev/opgrade/internal/text"
)

// statusRun holds the flags of the status command.
type statusRun struct {
	*app
	format   report.Format
	options  inventory.Options
	patterns []string
	timeout  time.Duration
}

func (a *app) statusCommand() *cobra.Command {
	s := &statusRun{app: a, format: report.FormatText}
	var kubernetes kube.Kubernetes
	cmd := &cobra.Command{
		Use:   "status [NAME]",
		Short: "List the operators on one cluster or many, or show one installation",
		Long: `List every operator, whichever tool installed it, with its namespace, running version, chart or
bundle, health, unfinished upgrades and risks. status only reads.

With --contexts, print a matrix of clusters and operators. A cluster that cannot be reached gets a
row with the reason, and makes the exit status 1.

With NAME, show the version, health and edits of one of opgrade's own installations.`,
		Example: `  # Every operator on the cluster, and the newest version of each
  opgrade status --outdated

  # What stands in the way of Kubernetes 1.35, on all production clusters
  opgrade status --contexts 'prod-*' --kube-version 1.35 -o html > fleet.html

  # One installation, with its edits
  opgrade status olm`,
		Args:              arguments(0, 1),
		ValidArgsFunction: a.completeInstallation,
		RunE: func(cmd *cobra.Command, args []string) error {
			s.options.KubeMinor = kubernetes.Minor
			many := cmd.Flags().Changed("contexts")
			switch {
			case len(args) == 0 && many:
				return s.fleet(cmd.Context())
			case len(args) == 0:
				return s.overview(cmd.Context())
			case many || s.options != inventory.Options{} || s.format == report.FormatHTML:
				return errors.New("--contexts, --outdated, --kube-version and -o html " +
					"list all operators; leave out NAME")
			}
			return s.installation(cmd.Context(), args[0])
		},
	}
	flags := cmd.Flags()
	flags.VarP(report.PlanFormat{Format: &s.format}, "output", "o", "text, json, markdown or html")
	complete(cmd, "output", report.PlanFormats()...)
	flags.StringSliceVar(&s.patterns, "contexts", nil,
		"read the kubeconfig contexts that match each `PATTERN`, such as 'prod-*'")
	flags.DurationVar(&s.timeout, "timeout", 2*time.Minute, "with --contexts, give up on a cluster after this long")
	flags.BoolVar(&s.options.Outdated, "outdated", false, "look up the newest version of each operator")
	kubeVersionFlag(cmd, &kubernetes, "find what would break on")
	a.pullFlags(cmd)
	return cmd
}

func (s *statusRun) installation(ctx context.Context, name string) error {
	u, err := s.connect()
	if err != nil {
		return err
	}
	status, err := u.Status(ctx, name)
	if err != nil {
		return err
	}
	return s.printer(s.format).Status(status)
}

// overview lists a cluster's operators. If an installation's records are unreadable, it returns an error after printing
// the rest.
func (s *statusRun) overview(ctx context.Context) error {
	overview, err := s.survey(ctx, inventory.NewSurveyor(ctx, s.options).PullingWith(s.puller))
	if err != nil {
		return err
	}
	if err := s.printer(s.format).Overview(overview); err != nil {
		return err
	}
	return errors.Join(problemsOf(overview, "")...)
}

// fleet is overview for many clusters. It also returns an error if one could not be read.
func (s *statusRun) fleet(ctx context.Context) error {
	if len(s.patterns) == 0 {
		return errors.New("--contexts is empty; is a shell variable unset?")
	} else if s.timeout <= 0 {
		return errors.New("--timeout must be positive")
	}
	contexts, err := s.matchContexts(s.patterns)
	if err != nil {
		return err
	}
	surveyor := inventory.NewSurveyor(ctx, s.options).PullingWith(s.puller)
	read := func(ctx context.Context, name string) (inventory.Overview, error) {
		return s.inContext(name).survey(ctx, surveyor)
	}
	fleet := inventory.ReadFleet(ctx, contexts, s.timeout, read)
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := s.printer(s.format).Fleet(fleet); err != nil {
		return err
	}
	var errs []error
	for _, overview := range fleet.Clusters {
		errs = append(errs, problemsOf(overview, overview.Context+": ")...)
	}
	return errors.Join(errs...)
}

// survey takes the inventory of the app's cluster, and points the commands that it suggests at that cluster.
func (a *app) survey(ctx context.Context, surveyor *inventory.Surveyor) (inventory.Overview, error) {
	u, err := a.connect()
	if err != nil {
		return inventory.Overview{}, err
	}
	overview, err := u.Overview(ctx, surveyor)
	overview.Context = a.contextName()
	var flags string
	if *a.kube.KubeConfig != "" {
		flags += " --kubeconfig " + text.Shell(*a.kube.KubeConfig)
	}
	if *a.kube.Context != "" {
		flags += " --context " + text.Shell(*a.kube.Context)
	}
	if a.stateNamespace != history.DefaultNamespace {
		flags += " --state-namespace " + text.Shell(a.stateNamespace)
	}
	for _, operator := range overview.All() {
		if operator.Update != nil && operator.Update.Command != "" {
			operator.Update.Command += flags
		}
	}
	return overview, err
}

// problemsOf returns what makes the inventory of a cluster fail.
func problemsOf(overview inventory.Overview, prefix string) []error {
	var errs []error
	if overview.Error != "" {
		errs = append(errs, errors.New(prefix+overview.Error))
	}
	for _, damage := range overview.Damaged {
		errs = append(errs, fmt.Errorf("%s%s: %s", prefix, damage.Installation, damage.Error))
	}
	return errs
}
