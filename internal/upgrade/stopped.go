package upgrade

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"opgrade.dev/opgrade/internal/instances/schedule"
	"opgrade.dev/opgrade/internal/kube"
)

// noteStopped extends the error of a failed apply to say that the operator is down, if the cluster shows that it is.
// The steps alone cannot tell, because the stop may have failed, or a rollback or a renamed workload may have started
// an operator again.
func (u *Upgrader) noteStopped(ctx context.Context, p *Plan, cause error) error {
	stopped, successors := schedule.StoppedWorkloads(p.Steps)
	if len(stopped) == 0 || ctx.Err() != nil {
		return cause
	}
	// The step may have failed because the server is gone, so the timeout is short.
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	live, err := u.Cluster.GetAll(ctx, slices.Concat(stopped, successors))
	if err != nil {
		return fmt.Errorf("%w; the operator may be stopped until you run the command again or roll back", cause)
	}
	var names []string
	for _, at := range stopped {
		if o := live[at.ID]; o != nil && isStopped(o) {
			names = append(names, at.String())
		}
	}
	if names == nil || slices.ContainsFunc(successors, func(at kube.Address) bool { return live[at.ID] != nil }) {
		return cause
	}
	return fmt.Errorf("%w; the operator stays stopped, so that it erases nothing, "+
		"until you run the command again or roll back: %s", cause, strings.Join(names, ", "))
}

func isStopped(workload *kube.Object) bool {
	_, marked := kube.StoppedReplicas(workload)
	return marked && kube.Field[int64](workload.Object, "spec", "replicas") == 0
}
