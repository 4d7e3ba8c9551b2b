package upgrade

import (
	"context"
	"fmt"
	"maps"
	"time"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/health"
	"opgrade.dev/opgrade/internal/release/history"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/source"
)

// Health returns the part of an installation's status that concerns its workloads and certificates. It reads no other
// objects and looks for no edits, so it is cheap enough to poll. The installation must have revisions.
func (u *Upgrader) Health(ctx context.Context, apis kube.APIs, s history.State) (history.InstallationStatus, error) {
	in := reapplyInput(apis, s)
	objects := map[kube.ID]*kube.Object{}
	maps.Copy(objects, in.Past.Retained)
	maps.Copy(objects, in.Past.Shipped())
	maps.Copy(objects, kube.Index(in.Release.Objects))
	// All Secrets are read, because their values must be hidden in what a workload says about itself.
	maps.DeleteFunc(objects, func(id kube.ID, _ *kube.Object) bool { return !hasHealth(id) && id.Type() != kube.Secret })
	var err error
	if in.Live, err = u.Cluster.GetAll(ctx, apis.LocateAll(objects)); err != nil {
		return history.InstallationStatus{}, err
	}
	return u.withHealth(ctx, history.InstallationStatus{Revision: s.Log.Last(), Healthy: true}, in), nil
}

// reapplyInput returns the input for a draft of applying the last revision again, without the live objects.
func reapplyInput(apis kube.APIs, s history.State) plan.Input {
	latest := s.Latest()
	return plan.Input{
		Installation: s.Log.Last().Installation, Operation: plan.Upgrade, APIs: apis, Past: s.Past(nil, latest.Mirrors),
		Release: source.Release{Objects: latest.Mirrors.Rewrite(latest.Objects)},
	}
}

func hasHealth(id kube.ID) bool { return health.IsAwaited(id.Type()) || id.Type() == kube.CSV }

// withHealth returns the status with the state of the release's workloads and certificates added.
func (u *Upgrader) withHealth(
	ctx context.Context, status history.InstallationStatus, in plan.Input,
) history.InstallationStatus {
	secrets := in.SecretValues()
	for _, o := range in.Release.Objects {
		id := kube.IDOf(o)
		if kube.IsSigned(o) && in.Live[id] == nil {
			// The operator's pods mount this Secret, so the next pod to start would fail.
			status.Healthy, status.CertificateDue = false, true
			status.Warnings = append(status.Warnings,
				fmt.Sprintf("The webhook certificate in %s has been deleted; apply the bundle again to issue a new one.", id))
		}
		if warnings := expiring(in.Live[id], time.Now()); warnings != nil {
			status.Warnings, status.CertificateDue = append(status.Warnings, warnings...), true
		}
		live := in.Live[id]
		finishedJob := live == nil && id.Type() == kube.Job
		if hasHealth(id) && !finishedJob {
			state := u.Cluster.Explain(ctx, live, health.Of(live))
			state.Reason = secrets.Hide(state.Reason)
			status.Workloads = append(status.Workloads, history.Workload{Object: id, State: state})
			status.Healthy = status.Healthy && state.Ready
		}
	}
	return status
}
