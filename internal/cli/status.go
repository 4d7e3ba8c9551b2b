package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"opgrade.dev/opgrade/internal/report"
	"opgrade.dev/opgrade/internal/upgrade"
)

func (a *app) statusCommand() *cobra.Command {
	var format report.Format
	cmd := &cobra.Command{
		Use:   "status [NAME]",
		Short: "Show an installation's version, health and edits",
		Long: `Show an installation's version, health and edits.

Without NAME, list every installation, and also the operators that opgrade did not install. Those
are found from their CRDs, and shown with their installer, version, number of instances and old
stored versions.`,
		Example: `  # Every operator on the cluster
  opgrade status

  # One installation, with its edits
  opgrade status olm`,
		Args:              arguments(0, 1),
		ValidArgsFunction: a.completeInstallation,
		RunE: func(cmd *cobra.Command, args []string) error {
			u, err := a.connect()
			if err != nil {
				return err
			}
			if len(args) == 0 {
				return a.overview(cmd.Context(), u, format)
			}
			status, err := u.Status(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			return a.printer(format).Status(status)
		},
	}
	outputFlag(cmd, &format)
	return cmd
}

// overview lists all operators. If an installation's records are unreadable, it returns an error after printing the
// rest.
func (a *app) overview(ctx context.Context, u *upgrade.Upgrader, format report.Format) error {
	overview, err := u.Overview(ctx)
	if err != nil {
		return err
	}
	if err := a.printer(format).Overview(overview); err != nil {
		return err
	}
	var errs []error
	for _, damage := range overview.Damaged {
		errs = append(errs, fmt.Errorf("%s: %s", damage.Installation, damage.Error))
	}
	return errors.Join(errs...)
}
