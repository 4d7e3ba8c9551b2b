package cli

import "github.com/spf13/cobra"

func (a *app) applyCommand() *cobra.Command {
	return a.upgradeCommand(&cobra.Command{
		Use:   "apply NAME SOURCE...",
		Short: "Install or upgrade an operator, keeping your edits",
		Long: `Install or upgrade the installation NAME. apply shows its plan, asks for confirmation, records a
revision, writes in stages, waits until the new version runs, and prunes the objects that the
release dropped. If it is interrupted, run it again.` + sourcesHelp + catalogHelp,
		Example: `  # Install, or upgrade
  opgrade apply metallb metallb-native.yaml

  # Unattended, and only if the plan is still the one that was reviewed
  opgrade apply metallb ./deploy --yes --expect 3f9c0a… --rollback-on-failure

  # On many clusters, each with its own overlay
  opgrade apply metallb 'overlays/{context}' --wave canary --wave 'prod-*' --soak 30m

  # Upgrade the CRDs in a chart's crds/ folder, which Helm never upgrades
  helm show crds ./chart | opgrade apply chart-crds - --crds-only

  # From an OLM catalog, without OLM
  opgrade apply widget --catalog oci://example.com/catalog:latest --package widget -n widgets`,
	}, true)
}
