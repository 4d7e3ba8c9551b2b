package cli

import (
	"github.com/spf13/cobra"

	"opgrade.dev/opgrade/internal/controller/manifests"
	"opgrade.dev/opgrade/internal/report"
)

func (a *app) manifestsCommand() *cobra.Command {
	var (
		options manifests.Options
		reader  bool
	)
	cmd := &cobra.Command{
		Use:   "manifests",
		Short: "Print the controller's release, or a read-only role",
		Long: `Print the policy controller's own release or, with --reader, a ClusterRole for opgrade check
and opgrade pending. It needs no cluster.

The checks list the instances of whichever CRDs an upgrade changes. RBAC cannot express
"every custom resource", so by default both roles may list every kind, including Secrets.
opgrade never uses that permission to read a Secret, but anyone with the role could.
--instance-groups limits the permission to the API groups of your operators.`,
		Example: `  opgrade manifests --image registry.example.com/opgrade:v0.1.0 | opgrade apply opgrade - --yes

  # A role for CI that cannot read Secrets
  opgrade manifests --reader --instance-groups cert-manager.io,acme.cert-manager.io | kubectl apply -f -`,
		Args: arguments(0, 0),
		RunE: func(*cobra.Command, []string) error {
			options.Namespace = a.stateNamespace
			render := manifests.Controller
			if reader {
				render = manifests.Reader
			}
			objects, err := render(options)
			if err != nil {
				return err
			}
			if options.Catalogs {
				a.say("Note: the controller is a cluster administrator, and so is whoever may write a policy in %s.",
					options.Namespace)
			} else if len(options.InstanceGroups) == 0 {
				a.say("Note: to check any operator's instances, this grants list on every kind, Secrets included. " +
					"--instance-groups narrows it.")
			}
			if !reader && options.Image == "" {
				a.say("Note: %s is in no registry. Load an image of that name onto the nodes, or pass --image.",
					manifests.DefaultImage)
			}
			return a.printer(report.FormatText).Manifests(objects)
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&options.OCM, "ocm", false,
		"also reconcile Open Cluster Management's OperatorPolicy; do not use where its own controller runs")
	flags.BoolVar(&options.Catalogs, "catalogs", false,
		"bind the controller to cluster-admin, which policies with spec.catalog need")
	flags.BoolVar(&options.Alerts, "alerts", false,
		"add a ServiceMonitor and a PrometheusRule with alerts, for the Prometheus Operator")
	flags.BoolVar(&reader, "reader", false, "print a read-only ClusterRole instead of the controller")
	flags.StringVar(&options.Image, "image", "", "the controller's `IMAGE` (default "+manifests.DefaultImage+")")
	flags.StringSliceVar(&options.InstanceGroups, "instance-groups", nil,
		"allow listing instances in these API `GROUPS` only")
	cmd.MarkFlagsMutuallyExclusive("reader", "image")
	cmd.MarkFlagsMutuallyExclusive("reader", "catalogs")
	cmd.MarkFlagsMutuallyExclusive("reader", "alerts")
	return cmd
}
