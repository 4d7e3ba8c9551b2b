package upgrade

import (
	"context"
	"fmt"
	"strings"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/release"
	"opgrade.dev/opgrade/internal/rewrite"
)

// obstacle says why the operator cannot be stopped while instances are written, and the way out.
func (c charting) obstacle(ctx context.Context, f *rewrite.Forecast) (why, fix string) {
	const twoSteps = "first install a release whose schema has both the old and the new field"
	if !f.Direct() {
		return "its conversion webhook must keep running", twoSteps
	}
	if id, found := c.draft.Gatekeeper(f.Resource(), c.webhooks(ctx)); found {
		return fmt.Sprintf("its webhook in %s refuses every write of them while it is down", id),
			twoSteps + ", or set that webhook's failurePolicy to Ignore for this upgrade"
	}
	if c.request.CRDsOnly {
		return "--crds-only leaves it to another tool", "upgrade the whole release with opgrade, or " + twoSteps
	}
	for _, id := range c.draft.Operator(f.Resource()) {
		if id.Type() == release.DaemonSet {
			return id.String() + " cannot be scaled to zero", twoSteps
		}
		if after := release.Index(c.draft.After)[id]; after != nil && startsOldPods(after) {
			return id.String() + " is paused or partitioned, and would start its old pods again", "let it roll out"
		}
	}
	return "", ""
}

func startsOldPods(workload *release.Object) bool {
	spec := release.Map(workload.Object, "spec")
	return release.Field[bool](spec, "paused") || release.Field[int64](spec, "updateStrategy", "rollingUpdate", "partition") > 0
}

// webhooks finds those that the operator registers itself. Without the right to, they show when a write is refused, which loses nothing.
func (c charting) webhooks(ctx context.Context) []*release.Object {
	var all []*release.Object
	for _, kind := range []string{"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"} {
		resource := admissionregistrationv1.SchemeGroupVersion.WithResource(strings.ToLower(kind) + "s")
		found, _ := c.Cluster.List(ctx, release.ListOf(resource, kind), "", nil)
		all = append(all, found...)
	}
	return all
}

func unbridgeable(f *rewrite.Forecast, why, fix string) check.Finding {
	return check.Finding{
		ID: check.NewID(check.DataLoss, f.Live.Name(), "migration"), Check: check.DataLoss, Severity: check.Block,
		Fix: fix,
		Message: fmt.Sprintf("the new schema of %s drops or changes a field that the rules move, so the operator must be stopped while they run; but %s",
			f.Live.Name(), why),
	}.About(f.Instances()...)
}
