package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/fleet"
	"opgrade.dev/opgrade/internal/report"
	"opgrade.dev/opgrade/internal/upgrade"
)

type storageOptions struct {
	format       report.Format
	overrides    check.Overrides
	backupFolder string
	timeout      time.Duration
	yes, dryRun  bool
}

func (a *app) migrateStorageCommand() *cobra.Command {
	var o storageOptions
	cmd := &cobra.Command{
		Use:   "migrate-storage CRD",
		Short: "Store every instance in the CRD's storage version",
		Long: `Rewrite every instance of a CRD in its storage version, move their managedFields there too,
and trim status.storedVersions. OLM or Helm can then install a release that drops the older
versions. If it is cut off, run it again. opgrade apply does all this by itself.`,
		Example: `  opgrade instances migrate-storage widgets.example.com`,
		Args:    arguments(1, 1),
		RunE:    func(cmd *cobra.Command, args []string) error { return a.migrateStorage(cmd.Context(), o, args[0]) },
	}
	outputFlag(cmd, &o.format)
	overrideFlags(cmd, &o.overrides)
	backupFlag(cmd, &o.backupFolder)
	cmd.Flags().BoolVarP(&o.yes, "yes", "y", false, "do not ask; a blocked plan still stops")
	cmd.Flags().BoolVar(&o.dryRun, "dry-run", false, "only show the plan")
	cmd.Flags().DurationVar(&o.timeout, "timeout", upgrade.DefaultTimeout, "how long to wait for the server and for webhooks")
	return cmd
}

func (a *app) migrateStorage(ctx context.Context, o storageOptions, resource string) error {
	u, err := a.connect()
	if err != nil {
		return err
	}
	kind, err := fleet.Find(ctx, u.Cluster, resource)
	if err != nil {
		return err
	}
	p, err := u.PlanStorage(ctx, kind.GroupResource().String(), o.overrides)
	if err != nil {
		return err
	}
	p.Context = a.contextName()
	if err := (&flow{app: a, format: o.format}).show(p.Plan); err != nil || o.dryRun {
		return err
	}
	if !p.Writes() {
		a.say("%s is stored as %s alone; nothing was written.", p.Installation, p.To)
		return nil
	}
	if !o.yes {
		if err := a.confirm(ctx, fmt.Sprintf("Store %s as %s on %s?", p.Installation, p.To, strings.TrimSpace(p.Context+" "+p.Server))); err != nil {
			return err
		}
	}
	if err := u.ApplyStorage(ctx, p, o.backupFolder, o.timeout); err != nil {
		return err
	}
	a.say("%s is stored as %s alone.", p.Installation, p.To)
	return nil
}
