package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/source/chart"
	"opgrade.dev/opgrade/internal/source/manifest"
	"opgrade.dev/opgrade/internal/source/oci"
	"opgrade.dev/opgrade/internal/text"
	"opgrade.dev/opgrade/internal/upgrade"
)

// diffChartFlags are the flags of diff that apply only to charts.
type diffChartFlags struct {
	chartFlags
	oldVersion, release string
	apiVersions         []string
	// set holds only these flags, so that given can tell whether the user passed any.
	set *pflag.FlagSet
}

func (f *diffChartFlags) add(cmd *cobra.Command) {
	holder := &cobra.Command{}
	f.addLocation(holder)
	f.addValues(holder)
	f.set = holder.Flags()
	f.set.StringVar(&f.oldVersion, "old-version", "", "the `VERSION` of the chart OLD in its repository")
	f.set.StringVar(&f.location.Version, "version", "", "the `VERSION` of the chart NEW (default: the newest)")
	f.set.StringVar(&f.release, "release", "", "the `NAME` of the Helm release (default: the chart's name)")
	f.set.StringSliceVar(&f.apiVersions, "api-versions", nil, "further `APIS` that the charts see (repeatable)")
	cmd.Flags().AddFlagSet(f.set)
}

// given returns the name of one of the flags that the user passed, or "" if there is none.
func (f *diffChartFlags) given() (name string) {
	// The first is also a flag of kubectl that every command accepts, and the others also apply to bundles.
	general := []string{"insecure-skip-tls-verify", "ca-file", "plain-http"}
	f.set.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && !slices.Contains(general, flag.Name) {
			name = flag.Name
		}
	})
	return name
}

// open returns the two charts, or nil if the arguments are other sources.
func (f *diffChartFlags) open(
	ctx context.Context, oldRef, nextRef string, mirrors kube.Mirrors,
) (old, next *chart.Chart, err error) {
	for _, ref := range []string{oldRef, nextRef} {
		switch {
		case f.location.Repo != "" || f.location.IsChart(ref) || oci.IsRef(ref):
		case f.given() != "":
			return nil, nil, fmt.Errorf("--%s needs two Helm charts, and %s is not one", f.given(), manifest.Name(ref))
		case f.location.IsChart(oldRef) || f.location.IsChart(nextRef):
			return nil, nil, fmt.Errorf("%s is not a Helm chart, and the other source is; "+
				"give two charts, or render the chart with helm template", manifest.Name(ref))
		default:
			return nil, nil, nil
		}
	}
	if oldRef == nextRef && f.oldVersion == "" && f.location.Version != "" {
		return nil, nil, errors.New("--version is the version of NEW; also give --old-version")
	}
	if f.given() == "" { // They may be bundles, whose origin must not be asked if they have a mirror.
		oldRef, nextRef = onMirror(oldRef, mirrors), onMirror(nextRef, mirrors)
	}
	at := f.location
	at.Chart, at.Version = oldRef, f.oldVersion
	old, err = chart.Open(ctx, at)
	if errors.Is(err, chart.ErrNotPulled) && f.given() == "" && oci.IsRef(nextRef) {
		return nil, nil, nil // They may be bundles, whose reader has its own errors.
	} else if err != nil {
		return nil, nil, err
	}
	at.Chart, at.Version = nextRef, f.location.Version
	next, err = chart.Open(ctx, at)
	return old, next, err
}

func onMirror(ref string, mirrors kube.Mirrors) string {
	if image, isImage := oci.Name(ref); isImage {
		return oci.Scheme + mirrors.Image(image)
	}
	return ref
}

// templateCommand returns the command that prints the manifests of the chart NEW.
func (f *diffChartFlags) templateCommand(ref string) string {
	words := []string{"helm template", text.Shell(manifest.Name(ref))}
	if f.location.Repo != "" {
		words = append(words, "--repo", text.Shell(manifest.Name(f.location.Repo)))
	}
	if f.location.Version != "" {
		words = append(words, "--version", text.Shell(f.location.Version))
	}
	for _, file := range f.values.Files {
		words = append(words, "-f", text.Shell(manifest.Name(file)))
	}
	return strings.Join(words, " ")
}

// diffCharts renders both charts with the same values, and compares them.
func (f *flow) diffCharts(
	ctx context.Context, flags *diffChartFlags, old, next *chart.Chart, instances upgrade.Instances,
) (*plan.Plan, error) {
	values, err := flags.values.Merge(ctx, f.In)
	if err != nil {
		return nil, err
	}
	from := chart.Request{
		Chart: old, Values: values, Name: cmp.Or(flags.release, old.Name()),
		SkipSchemaValidation: flags.skipSchemaValidation,
	}
	from.Cluster.APIs.Kubernetes, from.Cluster.ExtraAPIs = f.request.Kubernetes, flags.apiVersions
	to := from
	to.Chart = next
	return upgrade.DiffCharts(ctx, f.request, from, to, instances)
}
