package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"opgrade.dev/opgrade/internal/report"
	"opgrade.dev/opgrade/internal/review"
	"opgrade.dev/opgrade/internal/upgrade"
)

func (a *app) reviewCommand() *cobra.Command {
	var (
		request review.Request
		format  = report.FormatText
		live    bool
	)
	cmd := &cobra.Command{
		Use:   "review PATH... --against REF",
		Short: "Show what a change to a Flux or Argo CD repository would break",
		Long: `Expand a GitOps repository as Flux or Argo CD would, in the working tree and at its merge base
with REF, and run the checks on every HelmRelease, Kustomization and Application that changes.
Each PATH is the entry folder of one cluster. The instances are the custom resources that the
repository deploys there.

review needs the git program, but no cluster and no credentials, and writes nothing. It contacts
only the hosts that REF already names. A changed unit that it cannot expand blocks as unchecked.`,
		Example: `  opgrade review clusters/prod --against origin/main

  # As a comment on a pull request, for two clusters
  opgrade review clusters/staging clusters/prod --against origin/main -o markdown

  # With the instances and the state of the cluster too
  opgrade review clusters/prod --against origin/main --live --context prod`,
		Args: arguments(1, -1),
	}
	reviewFlags(cmd, &request)
	cmd.Flags().BoolVar(&live, "live", false, "also read the instances and the state of the current cluster")
	cmd.Flags().VarP(report.ReviewFormat{Format: &format}, "output", "o", strings.Join(report.ReviewFormats(), ", "))
	complete(cmd, "output", report.ReviewFormats()...)
	cmd.Flags().BoolVar(&a.full, "full", false, "show every change and finding in full, however long that is")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		if request.Paths = paths; request.Against == "" {
			return errors.New("name the branch that the change is for, as in --against origin/main")
		}
		if request.UnitTimeout <= 0 {
			return errors.New("--unit-timeout must be longer than zero")
		}
		if live {
			u, err := a.connect()
			if err != nil {
				return err
			}
			request.Live = u.Cluster
		}
		result, err := review.Run(cmd.Context(), request)
		if err != nil {
			return err
		}
		if err := a.printer(format).Review(result); err != nil || !result.Blocked {
			return err
		}
		return upgrade.ErrBlocked
	}
	return cmd
}

func reviewFlags(cmd *cobra.Command, request *review.Request) {
	flags := cmd.Flags()
	overrideFlags(cmd, &request.Overrides)
	flags.StringVar(&request.Against, "against", "", "compare with the merge base of HEAD and this branch or other `REF`")
	flags.BoolVar(&request.Offline, "offline", false, "download nothing, and take charts only from the cache")
	flags.DurationVar(&request.UnitTimeout, "unit-timeout", review.DefaultUnitTimeout,
		"count a unit as unchecked once its templates have run for this long")
	const hostUsage = "also contact this `HOST` or HOST:PORT for charts and sources (repeatable)"
	flags.Func("allow-host", hostUsage, func(value string) error {
		for host := range strings.SplitSeq(value, ",") {
			if host == "" || strings.ContainsAny(host, "/@* ") {
				return errors.New("give only a host, as in ghcr.io or charts.example.com:8443")
			}
			request.AllowHosts = append(request.AllowHosts, host)
		}
		return nil
	})
	kubeVersionFlag(cmd, &request.Kubernetes, "render and check for")
}
