package cli

import (
	"cmp"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func (a *app) helmCommand() *cobra.Command {
	cmd := group(&cobra.Command{
		Use:   "helm",
		Short: "Upgrade a Helm release safely, and leave it a Helm release",
		Example: `  opgrade helm plan keda kedacore/keda -n keda --version 2.17.2
  opgrade helm upgrade keda kedacore/keda -n keda --version 2.17.2`,
	},
		a.helmPlanCommand(),
		a.helmUpgradeCommand(),
		a.helmRollbackCommand(),
		a.helmCheckCommand(),
	)
	a.addHelmConnection(cmd)
	for _, sub := range cmd.Commands() {
		addOtherHelmFlags(sub)
	}
	return cmd
}

// addHelmConnection makes the subcommands of cmd choose the cluster and the namespace as Helm does, by its flags and
// then by its environment variables. A command that is copied from Helm must not reach another cluster.
func (a *app) addHelmConnection(cmd *cobra.Command) {
	settings := []struct {
		value          *string
		flag, variable string
	}{
		{a.kube.Namespace, "", "HELM_NAMESPACE"},
		{a.kube.Context, "kube-context", "HELM_KUBECONTEXT"},
		{a.kube.APIServer, "kube-apiserver", "HELM_KUBEAPISERVER"},
		{a.kube.BearerToken, "kube-token", "HELM_KUBETOKEN"},
		{a.kube.CAFile, "kube-ca-file", "HELM_KUBECAFILE"},
		{a.kube.TLSServerName, "kube-tls-server-name", "HELM_KUBETLS_SERVER_NAME"},
		{a.kube.Impersonate, "kube-as-user", "HELM_KUBEASUSER"},
	}
	flags := cmd.PersistentFlags()
	for _, s := range settings[1:] {
		flags.StringVar(s.value, s.flag, "", "the same as --context")
	}
	flags.StringArrayVar(a.kube.ImpersonateGroup, "kube-as-group", nil, "")
	flags.BoolVar(a.kube.Insecure, "kube-insecure-skip-tls-verify", false, "")
	flags.VisitAll(func(flag *pflag.Flag) { flag.Hidden = flag.Name != "kube-context" })
	cmd.PersistentPreRun = func(*cobra.Command, []string) {
		for _, s := range settings {
			*s.value = cmp.Or(*s.value, os.Getenv(s.variable))
		}
		if groups := os.Getenv("HELM_KUBEASGROUPS"); groups != "" && len(*a.kube.ImpersonateGroup) == 0 {
			*a.kube.ImpersonateGroup = strings.Split(groups, ",")
		}
		if !flags.Changed("kube-insecure-skip-tls-verify") && os.Getenv("HELM_KUBEINSECURE_SKIP_TLS_VERIFY") == "true" {
			*a.kube.Insecure = true
		}
	}
}
