package cli

import (
	"strings"

	"github.com/spf13/cobra"
)

func (a *app) checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check SOURCE...",
		Short: "Show what an upgrade by Helm, Argo CD or Flux would break",
		Long: `Run the instance, schema and permission checks on a release, against the live cluster, for an
upgrade that another tool will perform. check ignores ownership and edits, stores no state, and
only reads. opgrade manifests --reader prints the role that it needs.` + sourcesHelp,
		Example: `  helm template my-operator ./chart -n operators --include-crds --dry-run=server --no-hooks --is-upgrade |
    opgrade check - -n operators

  # For a pull request, blocking if the operator would gain permissions
  opgrade check ./deploy --deny permissions -o markdown`,
		Args: arguments(1, -1),
	}
	f := a.newCheckFlow(cmd)
	cmd.Flags().Lookup("rules").Usage = "check instances as if migrated with a rule `FILE`, " +
		"or the built-in opentelemetry or jaeger"
	cmd.RunE = func(cmd *cobra.Command, refs []string) (err error) {
		if f.request.Release, err = a.readSources(cmd.Context(), refs); err != nil {
			return err
		}
		u, err := a.connect()
		if err != nil {
			return err
		}
		f.request.Namespace = a.namespace()
		checked, err := u.Check(cmd.Context(), f.request)
		if err != nil {
			return err
		}
		checked.Context = a.contextName()
		return f.show(checked)
	}
	return cmd
}

// newCheckFlow returns the flow for check and diff, and adds their flags to cmd. Their plans belong to no installation
// and are never applied.
func (a *app) newCheckFlow(cmd *cobra.Command) *flow {
	f := &flow{app: a}
	a.planOutputFlag(cmd, &f.format)
	overrideFlags(cmd, &f.request.Overrides)
	mirrorFlag(cmd, &f.request.Mirrors)
	watchFlag(cmd, &f.request.WatchNamespaces)
	rulesFlags(cmd).fill(cmd, &f.request)
	for _, name := range []string{"registry", "watch-namespace"} {
		flag := cmd.Flags().Lookup(name)
		// These commands have no installation in which to remember a flag's value.
		flag.Usage, _, _ = strings.Cut(flag.Usage, "; remembered")
	}
	return f
}
