package cli

import (
	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"opgrade.dev/opgrade/internal/approval/extension"
	"opgrade.dev/opgrade/internal/controller/pending"
	"opgrade.dev/opgrade/internal/report"
)

func (a *app) pendingCommand() *cobra.Command {
	var format report.Format
	cmd := &cobra.Command{
		Use:   "pending",
		Short: "List the upgrades that wait for approval, with their findings",
		Long: `List every upgrade that waits for approval, in all namespaces or in the one given with -n, and
check each against the cluster. This only reads, and works without the controller or a policy.
Under OLM v1, it lists the next version of each pinned ClusterExtension, and warns of the others.`,
		Example: `  opgrade pending
  opgrade pending -n operators -o json`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			u, err := a.connect()
			if err != nil {
				return err
			}
			all, err := pending.List(cmd.Context(), u.Cluster, a.stateNamespace, *a.kube.Namespace)
			if err != nil {
				return err
			}
			extensions, err := extension.List(cmd.Context(), u.Cluster, a.puller, *a.kube.Namespace)
			if apierrors.IsForbidden(err) { // A role from an earlier opgrade, or for one namespace, does not allow this.
				a.say("Warning: OLM v1's extensions were not checked: %v", err)
			} else if err != nil {
				return err
			}
			return a.printer(format).Pending(append(all, extensions...))
		},
	}
	a.planOutputFlag(cmd, &format)
	a.pullFlags(cmd)
	return cmd
}
