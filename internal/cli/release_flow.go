package cli

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"opgrade.dev/opgrade/internal/controller/pending"
	"opgrade.dev/opgrade/internal/release/helm"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/internal/source/bundle"
	"opgrade.dev/opgrade/internal/upgrade"
)

// sourcesHelp is appended to the help of each command that takes a SOURCE.
const sourcesHelp = `

A SOURCE is a YAML or JSON file, a folder, a kustomization, "-" for standard input, an
http(s) URL, which may end in #sha256=HEX, or an OLM bundle in a folder or at oci://IMAGE.` + namespaceHelp

const namespaceHelp = `
A bundle is installed into the namespace given with -n.`

// releaseFlow is the flow of the commands that install a release: plan, apply, olm plan and olm apply.
type releaseFlow struct {
	*flow
	base, patchFiles []string
}

func (a *app) newReleaseFlow(cmd *cobra.Command, writes bool) *releaseFlow {
	f := &releaseFlow{flow: a.newFlow(cmd, plan.Upgrade, writes)}
	flags := cmd.Flags()
	flags.StringArrayVar(&f.base, "base", nil, "the `SOURCE` of the release that another tool installed (repeatable)")
	flags.BoolVar(&f.request.CRDsOnly, "crds-only", false, "upgrade only the CRDs, and leave the rest to Helm")
	flags.BoolVar(&f.request.Adopt, "adopt", false,
		"take over objects that Helm, OLM, Argo CD, Flux, kapp or another installation manages")
	mirrorFlag(cmd, &f.request.Mirrors)
	a.connectionFlags(cmd)
	return f
}

// on returns a copy of the release flow for the cluster of another flow.
func (f *releaseFlow) on(one *flow) *releaseFlow {
	other := *f
	other.flow = one
	return &other
}

// readSources reads plain manifests immediately, so that bad input fails before any request to the cluster. A bundle
// is rendered later, when its namespace and certificates are known.
func (a *app) readSources(ctx context.Context, refs []string) (source.Source, error) {
	reader, refs := a.reader(), a.expandAll(refs)
	if slices.ContainsFunc(refs, bundle.Is) {
		return bundle.Loader{Manifests: reader, Puller: a.puller}.Source(refs...), nil
	}
	return reader.Release(ctx, refs...)
}

// loadBase reads --base. Without it, an adoption may find the base in Helm's records.
func (f *releaseFlow) loadBase(ctx context.Context) (err error) {
	f.request.HelmDriver, _ = helm.ParseDriver(os.Getenv("HELM_DRIVER")) // With another driver, no record is found.
	if len(f.base) > 0 {
		f.request.Base, err = f.readSources(ctx, f.base)
	}
	return err
}

// upgradeCommand adds the flags and behaviour that plan and apply share. Both take either sources or a catalog.
func (a *app) upgradeCommand(cmd *cobra.Command, writes bool) *cobra.Command {
	w := &walk{releaseFlow: a.newReleaseFlow(cmd, writes)}
	watchFlag(cmd, &w.request.WatchNamespaces)
	w.overlayFlags(cmd)
	a.rulesFlags(cmd, &w.request)
	flags := cmd.Flags()
	flags.StringVar(&w.catalog, "catalog", "", "take the release from this file-based `CATALOG`")
	flags.StringVar(&w.pkg, "package", "", "the catalog's `PACKAGE` (default: NAME)")
	flags.StringVar(&w.channel, "channel", "", "the `CHANNEL` to follow (default: the package's default channel)")
	flags.StringVar(&w.version, "version", "", "the `VERSION` or CSV name to upgrade to (default: the channel's head)")
	flags.BoolVar(&w.withDependencies, "with-dependencies", false,
		"first install or upgrade the catalog's packages that this one needs")
	cmd.ValidArgsFunction = a.completeInstallation
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		switch {
		case w.catalog == "" && w.pkg+w.channel+w.version != "":
			return errors.New("--package, --channel and --version need --catalog")
		case w.withDependencies && (w.catalog == "" || w.request.CRDsOnly):
			return errors.New("--with-dependencies needs --catalog, and cannot be used with --crds-only")
		case w.withDependencies && len(w.waves.arguments) > 0:
			return errors.New("--with-dependencies works on one cluster at a time, so it cannot be used with --wave")
		case w.catalog == "":
			return arguments(2, -1)(cmd, args)
		case len(args) > 1:
			return errors.New("give either sources or --catalog, not both")
		}
		return arguments(1, 1)(cmd, args)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := upgrade.ValidateName(args[0]); err != nil {
			return err
		}
		w.request.Installation = args[0]
		return w.start(cmd.Context(), func(ctx context.Context, one *flow) (job, error) {
			w := *w
			w.releaseFlow = w.on(one)
			if err := w.readPatches(ctx); err != nil {
				return nil, err
			}
			if w.catalog == "" {
				return w.sourcesJob(ctx, args[1:])
			}
			return w.catalogJob(ctx)
		})
	}
	return cmd
}

// sourcesJob returns the job for the arguments SOURCE...
func (f *releaseFlow) sourcesJob(ctx context.Context, refs []string) (_ job, err error) {
	if slices.Contains(refs, "-") && slices.Contains(f.base, "-") {
		return nil, errors.New("standard input cannot be both the release and --base; save one of them to a file")
	}
	if f.request.Release, err = f.readSources(ctx, refs); err != nil {
		return nil, err
	}
	return func(ctx context.Context, u *upgrade.Upgrader) error {
		if slices.ContainsFunc(f.expandAll(refs), bundle.Is) {
			if err := f.usePolicyConfig(ctx, u); err != nil {
				return err
			}
		}
		return f.run(ctx, u)
	}, f.loadBase(ctx)
}

// usePolicyConfig makes the request render bundles with the subscription.config of the policy that manages the
// installation.
func (f *releaseFlow) usePolicyConfig(ctx context.Context, u *upgrade.Upgrader) error {
	config, known, err := pending.ConfigOf(ctx, u.Cluster, f.stateNamespace, f.request.Installation)
	f.request.Config, f.request.KeepConfig = config, !known
	return err
}
