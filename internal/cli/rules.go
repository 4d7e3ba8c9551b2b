package cli

import (
	"context"

	"github.com/spf13/cobra"

	"opgrade.dev/opgrade/internal/instances/migrate"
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
	return migrate.LoadRules(ctx, o.ref)
}
