package cli

import (
	"github.com/spf13/cobra"

	"opgrade.dev/opgrade/internal/instances/migrate"
	"opgrade.dev/opgrade/internal/report"
)

func (a *app) instancesListCommand() *cobra.Command {
	var (
		selection instanceSelection
		format    report.Format
		to        string
	)
	cmd := &cobra.Command{
		Use:   "list RESOURCE [NAME...]",
		Short: "Show each instance's owner, state, strategy and version, and why it is behind",
		Example: `  # Every Widget, compared with the newest of them
  opgrade instances list widgets

  # Which would an upgrade to 2.0.0 leave behind?
  opgrade instances list widgets --to 2.0.0`,
		Args: arguments(1, -1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := checkVersion("--to", to); err != nil {
				return err
			}
			f, err := a.selectInstances(cmd.Context(), selection, args)
			if err != nil {
				return err
			}
			instances, err := f.List(cmd.Context())
			if err != nil {
				return err
			}
			return a.printer(format).Instances(migrate.Survey(instances, to, selection.ownerLabel))
		},
	}
	cmd.Flags().StringVar(&to, "to", "", "the `VERSION` to compare with (default: the newest instance's)")
	selection.addFlags(cmd)
	outputFlag(cmd, &format)
	return cmd
}
