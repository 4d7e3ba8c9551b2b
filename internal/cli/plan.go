package cli

import "github.com/spf13/cobra"

func (a *app) planCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan NAME SOURCE...",
		Short: "Show what an install or upgrade would do",
		Long: `Show the changes, edits and findings of an install or upgrade. Nothing is written, and
read-only rights are enough.` + sourcesHelp,
		Example: `  # Plan an upgrade of what kubectl installed, with the old release as the base
  opgrade plan metallb v0.14.9.yaml --base v0.14.3.yaml

  # For a pull request
  opgrade plan metallb ./deploy -o markdown`,
		Args:              arguments(2, -1),
		ValidArgsFunction: a.completeInstallation,
	}
	cmd.RunE = a.newReleaseFlow(cmd, false).runSources
	return cmd
}
