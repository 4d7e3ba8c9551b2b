package cli

import (
	"errors"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"opgrade.dev/opgrade/internal/release/helm"
	"opgrade.dev/opgrade/internal/release/helm/predict"
	"opgrade.dev/opgrade/internal/source/chart"
	"opgrade.dev/opgrade/internal/upgrade"
)

func (a *app) helmCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check RELEASE CHART",
		Short: "Show whether a plain helm upgrade would fail or lose something",
		Long: `Check a helm upgrade before you run it, with the same arguments and flags. Nothing is written.
It blocks if Helm would fail or delete data. It warns of edits that Helm would revert, values
that it would drop, CRDs in crds/ that it would leave out of date, and hooks.

Flags that do not change what Helm writes, such as --wait and --atomic, are accepted and ignored.`,
		Example: `  opgrade helm check keda kedacore/keda -n keda --version 2.17.2 -f values.yaml &&
    helm upgrade keda kedacore/keda -n keda --version 2.17.2 -f values.yaml`,
		Args: arguments(2, 2),
	}
	f, charts := &flow{app: a}, &chartFlags{}
	var plain upgrade.PlainHelm
	a.planOutputFlag(cmd, &f.format)
	overrideFlags(cmd, &f.request.Overrides)
	charts.add(cmd)
	helmWriteFlags(cmd, &plain.Flags)
	flags := cmd.Flags()
	flags.BoolVarP(&plain.Install, "install", "i", false, "check an install if the release does not exist")
	flags.BoolVar(&plain.CreateNamespace, "create-namespace", false, "with --install, Helm creates the namespace")
	flags.BoolVar(&plain.NoHooks, "no-hooks", false, "Helm runs no hooks")
	flags.BoolVar(&plain.SkipCRDs, "skip-crds", false, "do not check the CRDs in crds/")
	ignoredHelmFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if plain.Driver, err = helm.ParseDriver(os.Getenv("HELM_DRIVER")); err != nil {
			return err
		}
		request, err := a.chartRequest(cmd.Context(), charts, args[1], chart.HelmDefault)
		if err != nil {
			return err
		}
		request.Name, plain.Chart = args[0], &request
		for _, name := range []string{"verify", "enable-dns", "dependency-update"} {
			if flags.Changed(name) {
				f.request.Notes = append(f.request.Notes, "What --"+name+" does was not checked.")
			}
		}
		return f.runCheck(cmd.Context(), plain)
	}
	return cmd
}

// helmWriteFlags adds the flags of helm upgrade that decide how it writes an object.
func helmWriteFlags(cmd *cobra.Command, to *predict.Flags) {
	flags := cmd.Flags()
	flags.Func("server-side", "whether Helm applies server-side, as a `MODE`: true, false (as in Helm 3), "+
		"or auto, which follows the release's record (default auto)", func(value string) error {
		on, err := strconv.ParseBool(value)
		if to.ServerSide = &on; value == "auto" {
			to.ServerSide = nil
		} else if err != nil {
			return errors.New("use true, false or auto")
		}
		return nil
	})
	flags.BoolVar(&to.ForceConflicts, "force-conflicts", false, "Helm overwrites the fields that others own")
	flags.BoolVar(&to.TakeOwnership, "take-ownership", false, "Helm takes over objects that exist outside the release")
	flags.BoolVar(&to.ForceReplace, "force-replace", false, "Helm replaces objects instead of patching them")
	flags.BoolVar(&to.ForceReplace, "force", false, "Helm 3's name for --force-replace")
	flags.Lookup("force").Hidden = true
}

// ignoredHelmFlags adds the flags that the other commands refuse, and that a check can ignore because Helm, and not
// opgrade, is to carry them out.
func ignoredHelmFlags(cmd *cobra.Command) {
	for _, f := range otherHelmFlags() {
		if f.refusal != "" && !f.choosesInput && cmd.Flags().Lookup(f.name) == nil {
			f.addTo(cmd)
		}
	}
}
