package cli

import "github.com/spf13/cobra"

func (a *app) helmCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:   "helm",
		Short: "Upgrade a Helm release safely, and leave it a Helm release",
		Example: `  opgrade helm plan keda kedacore/keda -n keda --version 2.17.2
  opgrade helm upgrade keda kedacore/keda -n keda --version 2.17.2`,
	})
}
