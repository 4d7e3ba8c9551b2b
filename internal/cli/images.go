package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"opgrade.dev/opgrade/internal/report"
	"opgrade.dev/opgrade/internal/source/bundle"
	"opgrade.dev/opgrade/internal/source/oci"
	"opgrade.dev/opgrade/internal/text"
)

// imagesRun holds the flags of the images command.
type imagesRun struct {
	*app
	catalog, pkg, channel, version, from string
	withDependencies                     bool
	format                               report.Format
}

func (a *app) imagesCommand() *cobra.Command {
	r := &imagesRun{app: a}
	cmd := &cobra.Command{
		Use:   "images SOURCE...",
		Short: "List the images to copy to a mirror",
		Long: `Print every image that a release needs, one on a line. Those are the images of its containers, the
images that it names in arguments and environment variables, a bundle's relatedImages, and the
images of the bundle and the catalog themselves. An image whose name is compiled into an operator
cannot be seen. This needs no cluster.` + strings.TrimSuffix(sourcesHelp, namespaceHelp),
		Example: `  opgrade images oci://example.com/widget-bundle:v1.1.0

  # Everything for an upgrade from 1.0.0 to the channel's head
  opgrade images --catalog oci://example.com/catalog:latest --package widget --from 1.0.0

  # A chart, with its hooks
  helm template widget ./chart | opgrade images -`,
		Args: func(cmd *cobra.Command, args []string) error {
			switch {
			case r.catalog == "" && (r.pkg+r.channel+r.version+r.from != "" || r.withDependencies):
				return errors.New("--package, --channel, --version, --from and --with-dependencies need --catalog")
			case r.catalog == "":
				return arguments(1, -1)(cmd, args)
			case len(args) > 0:
				return errors.New("give either sources or --catalog, not both")
			case r.pkg == "":
				return errors.New("--catalog needs --package; `opgrade catalog list` shows the packages")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, refs []string) error { return r.run(cmd.Context(), refs) },
	}
	flags := cmd.Flags()
	flags.StringVar(&r.catalog, "catalog", "", "take the release from this file-based `CATALOG`")
	flags.StringVar(&r.pkg, "package", "", "the catalog's `PACKAGE`")
	flags.StringVar(&r.channel, "channel", "", "the `CHANNEL` to follow (default: the package's default channel)")
	flags.StringVar(&r.version, "version", "", "the `VERSION` or CSV name to list (default: the channel's head)")
	flags.StringVar(&r.from, "from", "", "also list every hop on the upgrade path from this `VERSION`")
	flags.BoolVar(&r.withDependencies, "with-dependencies", false,
		"also list the images of the dependencies that a new cluster would get")
	a.pullFlags(cmd)
	outputFlag(cmd, &r.format)
	return cmd
}

func (r *imagesRun) run(ctx context.Context, refs []string) (err error) {
	var images []string
	if r.catalog == "" {
		images, err = bundle.Loader{Manifests: r.reader(), Puller: r.puller}.Images(ctx, refs...)
	} else {
		images, err = r.inCatalog(ctx)
	}
	if err != nil {
		return err
	}
	slices.Sort(images)
	images = append([]string{}, slices.Compact(images)...)
	var rows [][]string
	var lines strings.Builder
	for _, image := range images {
		rows = append(rows, []string{image})
		lines.WriteString(text.Printable(image) + "\n")
	}
	if r.format == report.FormatText { // Scripts read this, so it has no header.
		_, err = fmt.Fprint(r.Out, lines.String())
		return err
	}
	return r.printer(r.format).Table(map[string][]string{"images": images}, []string{"Image"}, rows)
}

func (r *imagesRun) inCatalog(ctx context.Context) ([]string, error) {
	p, err := r.catalogs().ReadPackage(ctx, r.catalog, r.pkg)
	if err != nil {
		return nil, err
	}
	channel, err := p.Channel(r.channel)
	if err != nil {
		return nil, err
	}
	images, err := p.ImagesOnPath(ctx, channel, r.from, r.version)
	if err == nil && r.withDependencies {
		var more []string
		more, err = p.ImagesOfDependencies(ctx, channel, r.version)
		images = append(images, more...)
	}
	if image, isImage := oci.Name(r.catalog); isImage {
		images = append(images, image)
	}
	return images, err
}
