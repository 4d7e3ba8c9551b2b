package cli

import (
	"context"

	"github.com/spf13/cobra"

	"opgrade.dev/opgrade/internal/instances/migrate"
	"opgrade.dev/opgrade/internal/upgrade"
	"opgrade.dev/opgrade/migration"
)

// rulesOptions holds the flags that control how an upgrade migrates instances.
type rulesOptions struct {
	// ref is a rule file or the name of a built-in rule set.
	ref string
	// to is the version to migrate instances to. Empty means the release's version.
	to string
}

func rulesFlags(cmd *cobra.Command) *rulesOptions {
	o := &rulesOptions{}
	cmd.Flags().StringVar(&o.ref, "rules", "",
		"migrate instances with a rule `FILE`, or the built-in opentelemetry or jaeger (default: the release's own rules)")
	cmd.Flags().StringVar(&o.to, "to", "", "the `VERSION` to migrate instances to (default: the release's)")
	return o
}

// fill arranges for the rules to be loaded into request before cmd runs.
func (o *rulesOptions) fill(cmd *cobra.Command, request *upgrade.Request) {
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) (err error) {
		request.To = o.to
		request.Rules, err = o.load(cmd.Context())
		return err
	}
}

// load returns the rules that --rules names. Without the flag it returns nil, which means the release's own rules.
func (o *rulesOptions) load(ctx context.Context) (migration.Set, error) {
	if err := checkVersion("--to", o.to); err != nil || o.ref == "" {
		return nil, err
	}
	return migrate.LoadRules(ctx, o.ref)
}
