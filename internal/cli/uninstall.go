package cli

import (
	"github.com/spf13/cobra"

	"opgrade.dev/opgrade/internal/release/plan"
)

func (a *app) uninstallCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "uninstall NAME",
		Short: "Remove an operator, keeping its CRDs and instances",
		Long: `Delete an installation's objects and revisions. Its CRDs and their instances are kept, and so are
Namespaces, PersistentVolumeClaims and objects that are marked to be kept.`,
		Example: `  opgrade uninstall metallb

  # Keep the objects, so that another tool can manage them
  opgrade uninstall metallb --orphan`,
		Args:              arguments(1, 1),
		ValidArgsFunction: a.completeInstallation,
	}
	f := a.newFlow(cmd, plan.Uninstall, true)
	orphan := cmd.Flags().Bool("orphan", false, "delete only opgrade's record of the installation, and keep every object")
	cmd.Flags().BoolVar(&f.request.DeleteCRDs, "delete-crds", false, "delete the CRDs too, and with them every instance")
	cmd.MarkFlagsMutuallyExclusive("orphan", "delete-crds")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		f.request.Installation = args[0]
		if *orphan {
			f.request.Operation = plan.Orphan
		}
		u, err := a.connect()
		if err != nil {
			return err
		}
		return f.run(cmd.Context(), u)
	}
	return cmd
}
