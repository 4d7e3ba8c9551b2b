package cli

import (
	"context"

	"github.com/spf13/cobra"

	"opgrade.dev/opgrade/internal/history"
	"opgrade.dev/opgrade/internal/report"
	"opgrade.dev/opgrade/internal/upgrade"
)

func (a *app) statusCommand() *cobra.Command {
	var format report.Format
	cmd := &cobra.Command{
		Use:   "status [NAME]",
		Short: "Show an installation's version, health and edits",
		Example: `  # Every installation
  opgrade status

  # One, with its edits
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
			standing, err := u.Status(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			return a.printer(format).Standing(standing)
		},
	}
	outputFlag(cmd, &format)
	return cmd
}

func (a *app) overview(ctx context.Context, u *upgrade.Upgrader, format report.Format) error {
	names, err := u.Installations(ctx)
	if err != nil {
		return err
	}
	overview := report.Overview{Installations: []history.Standing{}}
	for _, name := range names {
		standing, err := u.Status(ctx, name)
		if err != nil {
			return err
		}
		overview.Installations = append(overview.Installations, standing)
	}
	return a.printer(format).Overview(overview)
}
