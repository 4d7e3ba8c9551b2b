package cli

import (
	"context"

	"github.com/spf13/cobra"

	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/internal/source/catalog"
	"opgrade.dev/opgrade/internal/source/overlay"
)

// connectionFlags adds the flags that say how to reach a registry. They mean the same as in the commands for charts.
func (a *app) connectionFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&a.puller.CAFile, "ca-file", "", "also trust the certificates in this `FILE` for a registry")
	cmd.Flags().BoolVar(&a.puller.PlainHTTP, "plain-http", false, "allow a registry without TLS")
}

// pullFlags adds connectionFlags and --registry to a command in which a mirror moves only the pulls.
func (a *app) pullFlags(cmd *cobra.Command) {
	a.connectionFlags(cmd)
	mirrorFlag(cmd, &a.puller.Mirrors)
	cmd.Flags().Lookup("registry").Usage = "pull bundles and catalogs from a mirror, given as `OLD=NEW` (repeatable)"
}

func (a *app) catalogs() catalog.Reader { return catalog.Reader{Puller: a.puller} }

// overlayFlags adds --patch and --skip. The patches are only named here, and readPatches reads them.
func (f *releaseFlow) overlayFlags(cmd *cobra.Command) {
	const remembered = ` (repeatable); remembered until it is given again, or as ""`
	cmd.Flags().StringArrayVar(&f.patchFiles, "patch", nil, "change objects with the patches in this `FILE`"+remembered)
	cmd.Flags().Func("skip", "leave out the object `KIND/NAME`"+remembered, func(value string) error {
		skip := &f.request.Overlay.Skip
		if *skip == nil {
			*skip = []overlay.Target{}
		}
		if value == "" {
			return nil
		}
		target, err := overlay.ParseTarget(value)
		*skip = append(*skip, target)
		return err
	})
}

// readPatches puts the patches of --patch into the request. Without the flag, the remembered ones apply.
func (f *releaseFlow) readPatches(ctx context.Context) error {
	if f.patchFiles == nil {
		return nil
	}
	patches := []overlay.Patch{}
	for _, ref := range f.expandAll(f.patchFiles) {
		if ref == "" {
			continue
		}
		// With --wave, all clusters share the patches, because a pipe can be read only once.
		found, err := source.Cached(f.cache, "patch "+ref, func() ([]overlay.Patch, error) { return overlay.Read(ctx, ref) })
		if err != nil {
			return err
		}
		patches = append(patches, found...)
	}
	f.request.Overlay.Patches = patches
	return nil
}
