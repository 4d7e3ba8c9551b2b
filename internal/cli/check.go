package cli

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"opgrade.dev/opgrade/internal/release/helm"
	"opgrade.dev/opgrade/internal/source/bundle"
	"opgrade.dev/opgrade/internal/source/chart"
	"opgrade.dev/opgrade/internal/source/manifest"
	"opgrade.dev/opgrade/internal/upgrade"
)

func (a *app) checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check SOURCE...",
		Short: "Show what new manifests would break on the live cluster",
		Long: `Run the instance, schema and permission checks on a release, against the live cluster, for an
upgrade that another tool will perform. check stores no state and writes nothing. opgrade
manifests --reader prints the role that it needs.

Given the output of helm template, it finds the Helm release from the live objects, and also
checks ownership, edits and deletions as opgrade helm check does. For a Flux or Argo CD
repository, use opgrade review.` + sourcesHelp,
		Example: `  helm template my-operator ./chart -n operators --include-crds --dry-run=server --no-hooks --is-upgrade |
    opgrade check - -n operators

  # For a pull request, blocking if the operator would gain permissions
  opgrade check ./deploy --deny permissions -o markdown`,
		Args: arguments(1, -1),
	}
	f := a.newCheckFlow(cmd)
	cmd.Flags().Lookup("rules").Usage = "check instances as if migrated with a rule `FILE`, " +
		"or the built-in opentelemetry or jaeger"
	a.connectionFlags(cmd)
	var plain upgrade.PlainHelm
	helmWriteFlags(cmd, &plain.Flags)
	cmd.RunE = func(cmd *cobra.Command, refs []string) (err error) {
		var files []manifest.File
		reader := manifest.Reader{Stdin: a.In, Seen: func(file manifest.File) { files = append(files, file) }}
		if slices.ContainsFunc(refs, bundle.Is) {
			f.request.Release, err = a.readSources(cmd.Context(), refs)
		} else {
			f.request.Release, err = reader.Release(cmd.Context(), refs...)
		}
		if err == nil && len(files) == 1 {
			plain.Templated, err = chart.ParseTemplateOutput(files[0])
		}
		if err != nil {
			return err
		}
		plain.Driver, _ = helm.ParseDriver(os.Getenv("HELM_DRIVER")) // With another driver, no record is found.
		return f.runCheck(cmd.Context(), plain)
	}
	return cmd
}

func (f *flow) runCheck(ctx context.Context, plain upgrade.PlainHelm) error {
	u, err := f.connect()
	if err != nil {
		return err
	}
	f.request.Namespace = f.namespace()
	checked, err := u.Check(ctx, f.request, plain)
	if err != nil {
		return err
	}
	checked.Context = f.contextName()
	return f.show(checked)
}

// newCheckFlow returns the flow for check and diff, and adds their flags to cmd. Their plans belong to no installation
// and are never applied.
func (a *app) newCheckFlow(cmd *cobra.Command) *flow {
	f := &flow{app: a}
	a.planOutputFlag(cmd, &f.format)
	overrideFlags(cmd, &f.request.Overrides)
	mirrorFlag(cmd, &f.request.Mirrors)
	watchFlag(cmd, &f.request.WatchNamespaces)
	a.rulesFlags(cmd, &f.request)
	for _, name := range []string{"registry", "watch-namespace"} {
		flag := cmd.Flags().Lookup(name)
		// These commands have no installation in which to remember a flag's value.
		flag.Usage, _, _ = strings.Cut(flag.Usage, "; remembered")
	}
	return f
}
