package cli

import "github.com/spf13/cobra"

func (a *app) applyCommand() *cobra.Command {
	return a.upgradeCommand(&cobra.Command{
		Use:   "apply NAME SOURCE...",
		Short: "Install or upgrade an operator, keeping your edits",
		Long: `Install or upgrade the installation NAME. apply shows its plan, asks, records a revision,
writes in stages, waits until the new version runs, and prunes what the release dropped.
If it is cut off, run it again.` + sourcesHelp + catalogHelp,
		Example: `  # Install, or upgrade
  opgrade apply metallb metallb-native.yaml

  # Unattended, and only if the plan is still the one that was reviewed
  opgrade apply metallb ./deploy --yes --expect 3f9c0a… --rollback-on-failure

  # Upgrade the CRDs that Helm will not
  helm show crds ./chart | opgrade apply chart-crds - --crds-only

  # From one of OLM's catalogs, without OLM
  opgrade apply widget --catalog oci://example.com/catalog:latest --package widget -n widgets`,
	}, true)
}
