package cli

import (
	"github.com/spf13/cobra"

	"opgrade.dev/opgrade/internal/report"
)

func (a *app) historyCommand() *cobra.Command {
	var format report.Format
	cmd := &cobra.Command{
		Use:               "history NAME",
		Short:             "List an installation's revisions",
		Example:           `  opgrade history olm`,
		Args:              arguments(1, 1),
		ValidArgsFunction: a.completeInstallation,
		RunE: func(cmd *cobra.Command, args []string) error {
			u, err := a.connect()
			if err != nil {
				return err
			}
			log, err := u.Log(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			return a.printer(format).History(log)
		},
	}
	outputFlag(cmd, &format)
	return cmd
}
