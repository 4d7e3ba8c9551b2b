package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"opgrade.dev/opgrade/internal/instances/migrate"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/report"
	"opgrade.dev/opgrade/internal/upgrade"
)

func (a *app) migrateStorageCommand() *cobra.Command {
	f := &flow{app: a}
	cmd := &cobra.Command{
		Use:   "migrate-storage CRD",
		Short: "Store every instance in the CRD's storage version",
		Long: `Rewrite every instance of a CRD in its storage version, move their managedFields to that version,
and trim status.storedVersions. OLM or Helm can then install a release that drops the older
versions. If the command is interrupted, run it again. opgrade apply does all this automatically.`,
		Example: `  opgrade instances migrate-storage widgets.example.com`,
		Args:    arguments(1, 1),
		RunE:    func(cmd *cobra.Command, args []string) error { return f.migrateStorage(cmd.Context(), args[0]) },
	}
	a.planOutputFlag(cmd, &f.format)
	overrideFlags(cmd, &f.request.Overrides)
	backupFlag(cmd, &f.request.BackupFolder)
	cmd.Flags().BoolVarP(&f.yes, "yes", "y", false, "do not ask for confirmation; a blocked plan still stops")
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, "only show the plan")
	cmd.Flags().DurationVar(&f.request.Timeout, "timeout", upgrade.DefaultTimeout,
		"how long to wait for the server and for webhooks")
	return cmd
}

func (f *flow) migrateStorage(ctx context.Context, resource string) error {
	u, err := f.connect()
	if err != nil {
		return err
	}
	kind, err := migrate.Find(ctx, u.Cluster, resource)
	if err != nil {
		return err
	}
	p, err := u.PlanStorage(ctx, kind.GroupResource().String(), f.request.Overrides)
	if err != nil {
		return err
	}
	p.Context = f.contextName()
	if err := f.show(p.Plan); err != nil || f.dryRun {
		return err
	}
	if !p.Writes() {
		f.say("%s is stored as %s alone; nothing was written.", p.Installation, p.To)
		return nil
	}
	if err := f.ask(ctx, p.Plan); err != nil {
		return err
	}
	if err := u.ApplyStorage(ctx, p, f.request.BackupFolder, f.request.Timeout); err != nil {
		return err
	}
	f.say("%s is stored as %s alone.", p.Installation, p.To)
	return nil
}

// storeConverted follows a migration whose rules convert instances to a new API version with the storage migration.
func (a *app) storeConverted(ctx context.Context, o migrateOptions, s migrate.Selection, version string) error {
	resource := s.Kind.GroupResource().String()
	command := "`opgrade instances migrate-storage " + resource + "`"
	switch stored, others := s.Kind.StoredAs(); {
	case version == "" || stored == version && !others:
	case stored != version:
		a.say("The CRD decides at which API version instances are stored. Once it stores %s, run %s. "+
			"`opgrade apply` does that by itself when a release drops the old version.", version, command)
	// The storage migration rewrites every instance, which would go beyond a narrowed selection.
	case o.dryRun || s.Namespace != "" || s.Selector != "" || len(s.Names) > 0:
		a.say("Once all instances are migrated, %s stores them as %s.", command, version)
	default:
		f := &flow{app: a, yes: o.yes, format: o.format}
		f.request.Timeout = upgrade.DefaultTimeout
		if o.format == report.FormatJSON { // Standard output already has its one JSON document.
			f.collect = func(*plan.Plan) {}
		}
		err := f.migrateStorage(ctx, resource)
		if errors.Is(err, upgrade.ErrBlocked) { // The exit status for a block would promise that nothing was written.
			return fmt.Errorf("the instances are migrated, but storing them as %s is blocked; see %s", version, command)
		}
		return err
	}
	return nil
}
