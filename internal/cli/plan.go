package cli

import "github.com/spf13/cobra"

func (a *app) planCommand() *cobra.Command {
	return a.upgradeCommand(&cobra.Command{
		Use:   "plan NAME SOURCE...",
		Short: "Show what an install or upgrade would do",
		Long: `Show the changes, edits and findings of an install or upgrade. Nothing is written, and
read-only permissions are enough.` + sourcesHelp + catalogHelp,
		Example: `  # Plan an upgrade of what kubectl installed, with the old release as the base
  opgrade plan metallb v0.14.9.yaml --base v0.14.3.yaml

  # An OLM bundle, watching one namespace
  opgrade plan widget ./bundle -n widgets --watch-namespace shop

  # For a pull request
  opgrade plan metallb ./deploy -o markdown`,
	}, false)
}
