package cli

import (
	"errors"
	"log/slog"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"opgrade.dev/opgrade/internal/controller"
	"opgrade.dev/opgrade/internal/upgrade"
)

func (a *app) controllerCommand() *cobra.Command {
	var options controller.Options
	cmd := &cobra.Command{
		Use:   "controller",
		Short: "Reconcile the cluster's OperatorPolicies",
		Long: `Reconcile the OperatorPolicies in the state namespace until interrupted. The Deployment from
opgrade manifests runs this command, and it also works from outside the cluster.`,
		Example: `  opgrade controller --ocm --metrics-bind-address 127.0.0.1:8080`,
		Args:    arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if options.Recheck <= 0 || options.Timeout <= 0 {
				return errors.New("--recheck and --timeout must be positive")
			}
			config, err := a.restConfig()
			if err != nil {
				return err
			}
			options.Namespace = a.stateNamespace
			options.Log = logr.FromSlogHandler(slog.NewTextHandler(a.ErrOut, nil))
			log.SetLogger(options.Log) // Parts of controller-runtime only use the global logger.
			return controller.Run(cmd.Context(), config, options)
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&options.OCM, "ocm", false, "also reconcile Open Cluster Management's OperatorPolicy")
	flags.StringVar(&options.MetricsAddress, "metrics-bind-address", "0", "the `ADDRESS` for /metrics, or 0 for none")
	flags.StringVar(&options.ProbeAddress, "health-probe-bind-address", "0",
		"the `ADDRESS` for /healthz and /readyz, or 0 for none")
	flags.DurationVar(&options.Recheck, "recheck", 30*time.Second,
		"how often to check a waiting upgrade again; catalogs are polled twice as often")
	flags.DurationVar(&options.Timeout, "timeout", upgrade.DefaultTimeout,
		"how long a release from a catalog has to become healthy before it is rolled back")
	flags.StringVar(&options.Registries.CAFile, "ca-file", "",
		"also trust the certificates in this `FILE` for the registries of catalogs and bundles")
	flags.BoolVar(&options.Registries.PlainHTTP, "plain-http", false, "allow registries without TLS")
	flags.BoolVar(&options.LeaderElection, "leader-elect", true, "act only while holding the controller's Lease")
	flags.StringVar(&options.DefaultNamespace, "operator-policy-default-namespace", "",
		"the `NAMESPACE` for an operator if neither its policy nor its package names one")
	return cmd
}
