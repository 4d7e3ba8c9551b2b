package cli

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"opgrade.dev/opgrade/internal/fleet"
	"opgrade.dev/opgrade/internal/upgrade"
	"opgrade.dev/opgrade/migration"
)

// rulesOptions are the flags that say how an upgrade migrates instances.
type rulesOptions struct {
	ref string
	// to is empty for the release's version.
	to string
}

func rulesFlags(cmd *cobra.Command) *rulesOptions {
	o := &rulesOptions{}
	cmd.Flags().StringVar(&o.ref, "rules", "", "migrate instances by a rule `FILE`, or the built-in opentelemetry or jaeger (default: the release's own rules)")
	cmd.Flags().StringVar(&o.to, "to", "", "the `VERSION` to migrate instances to (default: the release's)")
	return o
}

// fill has the flags loaded into request before cmd runs.
func (o *rulesOptions) fill(cmd *cobra.Command, request *upgrade.Request) {
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) (err error) {
		request.To = o.to
		request.Rules, err = o.load(cmd.Context())
		return err
	}
}

// load returns nil without --rules, which stands for the release's own.
func (o *rulesOptions) load(ctx context.Context) (migration.Set, error) {
	if err := checkVersion("--to", o.to); err != nil || o.ref == "" {
		return nil, err
	}
	return fleet.LoadRules(ctx, o.ref)
}

// backupFlag defaults to a folder that lasts, and that is in nobody's Git repository.
func backupFlag(cmd *cobra.Command, folder *string) {
	home, _ := os.UserHomeDir() // Without one, the folder is below the working one.
	*folder = filepath.Join(cmp.Or(os.Getenv("XDG_STATE_HOME"), filepath.Join(home, ".local", "state")), "opgrade", "backups")
	const usage = "save instances in this `FOLDER` before they are harmed or migrated (default: ~/.local/state/opgrade/backups)"
	cmd.Flags().Func("backup-dir", usage, func(value string) error {
		*folder = cmp.Or(value, *folder)
		return nil
	})
	_ = cmd.MarkFlagDirname("backup-dir") // Fails only for an unknown flag.
}
