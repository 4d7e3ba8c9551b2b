package cli

import (
	"context"

	"github.com/spf13/cobra"

	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/internal/source/chart"
)

// chartFlags are Helm's flags that say where a chart is and which values it gets. They have Helm's names and meanings.
type chartFlags struct {
	location             chart.Location
	values               chart.ValueFlags
	skipSchemaValidation bool

	reset, reuse, resetThenReuse bool
}

// add registers all the flags, for a command that upgrades a release to one chart.
func (f *chartFlags) add(cmd *cobra.Command) {
	f.addLocation(cmd)
	f.addValues(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.location.Version, "version", "",
		"the chart's `VERSION`, or a range such as ^2.1 (default: the newest)")
	flags.BoolVar(&f.reset, "reset-values", false, "drop the values of the previous revision")
	flags.BoolVar(&f.reuse, "reuse-values", false, "keep the previous values, and also the previous chart's defaults")
	flags.BoolVar(&f.resetThenReuse, "reset-then-reuse-values", false,
		"keep the previous values on top of the new chart's defaults")
}

func (f *chartFlags) addLocation(cmd *cobra.Command) {
	flags, at := cmd.Flags(), &f.location
	flags.StringVar(&at.Repo, "repo", "", "find the chart in the repository at this `URL`")
	flags.BoolVar(&at.Devel, "devel", false, "let the newest version be a pre-release")
	flags.StringVar(&at.Username, "username", "", "the `USER` for the chart's repository or registry")
	flags.StringVar(&at.Password, "password", "", "the `PASSWORD` for the chart's repository or registry")
	flags.BoolVar(&at.PassCredentials, "pass-credentials", false,
		"also send the password to other hosts on which the repository keeps its charts")
	flags.StringVar(&at.CAFile, "ca-file", "",
		"also trust the certificates in this `FILE` for a repository or registry")
	flags.StringVar(&at.CertFile, "cert-file", "", "identify to the chart's server with the certificate in this `FILE`")
	flags.StringVar(&at.KeyFile, "key-file", "", "the `FILE` with the key of --cert-file")
	// This flag hides kubectl's flag of the same name. As in Helm, it says nothing about the cluster's certificate.
	flags.BoolVar(&at.InsecureSkipTLSVerify, "insecure-skip-tls-verify", false,
		"do not verify the certificate of the chart's server")
	flags.BoolVar(&at.PlainHTTP, "plain-http", false, "allow a registry without TLS")
	flags.StringVar(&at.RegistryConfig, "registry-config", "", "the `FILE` that helm registry login writes")
	flags.StringVar(&at.RepositoryConfig, "repository-config", "", "the `FILE` that lists your Helm repositories")
	flags.StringVar(&at.RepositoryCache, "repository-cache", "", "the `FOLDER` with the indexes of your repositories")
}

func (f *chartFlags) addValues(cmd *cobra.Command) {
	flags, values := cmd.Flags(), &f.values
	flags.StringSliceVarP(&values.Files, "values", "f", nil, "read values from a `FILE`, a URL or - (repeatable)")
	flags.StringArrayVar(&values.Set, "set", nil, "set a value, as `KEY=VALUE` (repeatable)")
	flags.StringArrayVar(&values.SetString, "set-string", nil, "set a string, as `KEY=VALUE` (repeatable)")
	flags.StringArrayVar(&values.SetFile, "set-file", nil, "set a value from a file, as `KEY=PATH` (repeatable)")
	flags.StringArrayVar(&values.SetJSON, "set-json", nil, "set a value, as `KEY=JSON` (repeatable)")
	flags.StringArrayVar(&values.SetLiteral, "set-literal", nil,
		"set a string in which no character is special, as `KEY=VALUE` (repeatable)")
	flags.BoolVar(&f.skipSchemaValidation, "skip-schema-validation", false,
		"do not check the values against the chart's schema")
}

// mode returns the way to treat the previous values, or fallback if no flag chooses one. If several flags are given,
// the one that wins is the one that wins in Helm.
func (f *chartFlags) mode(fallback chart.Mode) chart.Mode {
	switch {
	case f.reset:
		return chart.Reset
	case f.reuse:
		return chart.Reuse
	case f.resetThenReuse:
		return chart.ResetThenReuse
	}
	return fallback
}

// chartRequest loads the chart at ref and reads the values. The caller adds the release and the cluster.
func (a *app) chartRequest(ctx context.Context, f *chartFlags, ref string, fallback chart.Mode) (chart.Request, error) {
	flags := f.values
	flags.Files, flags.SetFile = a.expandAll(flags.Files), a.expandAll(flags.SetFile)
	values, err := flags.MergeFrom(ctx, a.reader())
	if err != nil {
		return chart.Request{}, err
	}
	at := f.location
	at.Chart = a.expand(ref)
	loaded, err := source.Cached(a.cache, at.Chart, func() (*chart.Chart, error) { return chart.Open(ctx, at) })
	return chart.Request{
		Chart: loaded, Values: values, Mode: f.mode(fallback), SkipSchemaValidation: f.skipSchemaValidation,
	}, err
}
