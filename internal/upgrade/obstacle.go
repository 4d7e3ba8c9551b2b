package upgrade

import (
	"context"
	"fmt"
	"strings"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/instances/preview"
	"opgrade.dev/opgrade/internal/kube"
)

const twoSteps = "first install a release whose schema has both the old and the new field"

// obstacle says why the operator cannot be stopped while instances are written, and the way out.
func (c charting) obstacle(ctx context.Context, f *preview.Preview) (why, fix string, _ error) {
	if !f.Direct() {
		return "its conversion webhook must keep running", twoSteps, nil
	}
	webhooks, forbidden, err := c.webhooks(ctx)
	if err != nil {
		return "", "", err
	}
	if id, found := c.draft.BlockingWebhook(f.Resource(), webhooks); found {
		return fmt.Sprintf("its webhook in %s refuses every write of them while it is down", id),
			twoSteps + ", or set that webhook's failurePolicy to Ignore for this upgrade", nil
	}
	if why, fix = c.workloadObstacle(f); why == "" && forbidden != nil {
		c.Findings = append(c.Findings, webhooksUnchecked(f, forbidden))
	}
	return why, fix, nil
}

func (c charting) workloadObstacle(f *preview.Preview) (why, fix string) {
	if c.request.CRDsOnly {
		return "--crds-only leaves it to another tool", "upgrade the whole release with opgrade, or " + twoSteps
	}
	for _, id := range c.draft.Operator(f.Resource()) {
		if id.Type() == kube.DaemonSet {
			return id.String() + " cannot be scaled to zero", twoSteps
		}
		if after := kube.Index(c.draft.After)[id]; after != nil && startsOldPods(after) {
			return id.String() + " is paused or partitioned, and would start its old pods again", "let it roll out"
		}
	}
	return "", ""
}

func startsOldPods(workload *kube.Object) bool {
	spec := kube.Map(workload.Object, "spec")
	return kube.Field[bool](spec, "paused") || kube.Field[int64](spec, "updateStrategy", "rollingUpdate", "partition") > 0
}

// webhooks lists the cluster's webhook configurations, among which are those that the operator registers itself.
// forbidden names the resources that the user may not list.
func (c charting) webhooks(ctx context.Context) (all []*kube.Object, forbidden []string, _ error) {
	for _, kind := range []string{"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"} {
		resource := admissionregistrationv1.SchemeGroupVersion.WithResource(strings.ToLower(kind) + "s")
		found, err := c.Cluster.List(ctx, kube.ListOf(resource, kind), "", nil)
		if apierrors.IsForbidden(err) {
			forbidden = append(forbidden, resource.Resource)
		} else if err != nil {
			return nil, nil, fmt.Errorf("looking for webhooks that need the operator to keep running: %w", err)
		}
		all = append(all, found...)
	}
	return all, forbidden, nil
}

func webhooksUnchecked(f *preview.Preview, forbidden []string) check.Finding {
	return check.Finding{
		ID: check.NewID(check.Unchecked, f.Live.Name(), "webhooks"), Check: check.Unchecked, Severity: check.Warn,
		Message: fmt.Sprintf("you may not list webhook configurations, so the plan assumes that the operator has "+
			"registered none for %s and can be stopped; such a webhook would refuse the rewriting of the instances",
			f.Live.Name()),
		Fix: "ask for list on " + strings.Join(forbidden, " and ") + "; with it, the plan and its digest may differ",
	}.About(kube.IDOf(f.Live.Object))
}

func unbridgeable(f *preview.Preview, why, fix string) check.Finding {
	return check.Finding{
		ID: check.NewID(check.DataLoss, f.Live.Name(), "migration"), Check: check.DataLoss, Severity: check.Block,
		Fix: fix,
		Message: fmt.Sprintf("the new schema of %s drops or changes a field that the rules move, so the operator must be stopped while they run; but %s",
			f.Live.Name(), why),
	}.About(f.Instances()...)
}
