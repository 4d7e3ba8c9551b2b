package pending

import (
	"context"
	"fmt"

	"opgrade.dev/opgrade/internal/approval/installplan"
	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/source/oci"
)

// Recheck reviews the request again, and fails if the plan is now blocked or no longer has the expected digest.
// Otherwise it updates the instances to back up. Approve still approves only the plan that was shown.
func (a *Approval) Recheck(
	ctx context.Context, client *cluster.Client, puller oci.Puller, stateNamespace string,
	request installplan.Request, expect string,
) error {
	// An extension's pin moves to the version that was shown, even if its catalog has a newer one by now.
	if request.Namespace == "" {
		request.To = []string{a.Plan.To}
	}
	now, err := Review(ctx, client, puller, stateNamespace, request)
	if err != nil {
		return err
	}
	if now.Plan.Expect(expect); now.Plan.Blocked {
		return fmt.Errorf("the cluster was changed after the plan was made, so nothing was approved: %s; "+
			"run the command again to plan anew", now.Plan.Findings[0].Message)
	}
	a.NeedBackup = now.NeedBackup
	return nil
}
