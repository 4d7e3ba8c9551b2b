package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"opgrade.dev/opgrade/internal/instances/migrate"
	"opgrade.dev/opgrade/internal/instances/preview"
	"opgrade.dev/opgrade/internal/source/chart"
	"opgrade.dev/opgrade/internal/source/manifest"
	"opgrade.dev/opgrade/internal/source/oci"
	"opgrade.dev/opgrade/internal/upgrade"
	"opgrade.dev/opgrade/migration"
)

// rulesFlags adds the flags that control how an upgrade migrates instances, and arranges for the rules to be loaded
// into request before cmd runs. Without --rules they stay nil, which means the release's own rules.
func (a *app) rulesFlags(cmd *cobra.Command, request *upgrade.Request) {
	var ref string
	cmd.Flags().StringVar(&ref, "rules", "",
		"migrate instances with a rule `FILE`, or the built-in opentelemetry or jaeger (default: the release's own rules)")
	cmd.Flags().StringVar(&request.To, "to", "", "the `VERSION` to migrate instances to (default: the release's)")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) (err error) {
		if err := checkVersion("--to", request.To); err != nil || ref == "" {
			return err
		}
		request.RulesOrigin = rulesOrigin(ref)
		request.Rules, err = a.loadRules(cmd.Context(), ref)
		return err
	}
}

// loadRules reads built-in rules, a rule file, or the rules that a release ships.
func (a *app) loadRules(ctx context.Context, ref string) (migration.Set, error) {
	info, err := os.Stat(manifest.Path(ref))
	isFolder := err == nil && info.IsDir()
	if migrate.IsBuiltIn(ref) || !isFolder && !oci.IsRef(ref) && !chart.Is(ref) {
		return migrate.LoadRules(ctx, a.In, ref)
	}
	release, err := a.releaseObjects(ctx, ref)
	if err != nil {
		return nil, err
	}
	return migrate.RulesOf(manifest.Name(ref), release)
}

// rulesOrigin returns how a printed command names the rules that ref has or ships.
func rulesOrigin(ref string) preview.RulesOrigin {
	if ref == "-" {
		return preview.RulesOrigin{}
	}
	return preview.RulesOrigin{Ref: manifest.Name(ref)} // The name of a URL has no credentials.
}
