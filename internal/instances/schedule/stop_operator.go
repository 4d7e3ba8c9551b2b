package schedule

import (
	"fmt"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/instances/preview"
	"opgrade.dev/opgrade/internal/kube"
)

const upgradeInTwoSteps = "first install a release whose schema has both the old and the new field"

// Webhooks are the cluster's admission webhook configurations, including those that an operator registers itself.
type Webhooks struct {
	Configurations []*kube.Object
	// Forbidden names the resources that the user may not list.
	Forbidden []string
}

// NeedsWebhooks reports whether Build needs the cluster's webhooks to decide whether the operator can be stopped.
func NeedsWebhooks(previews []*preview.Preview) bool {
	return slices.ContainsFunc(previews, func(p *preview.Preview) bool {
		return p.Count() > 0 && wantsStop(p) && p.NoConversionWebhook()
	})
}

// wantsStop reports whether the operator should be down while the instances are rewritten. Under a transitional CRD,
// an operator would erase the fields that it does not know. During a restoration, it would migrate each instance again.
func wantsStop(p *preview.Preview) bool { return p.NeedsTransitionalCRD || p.Restoration != nil }

// decideStop decides whether the operator is stopped while the instances of one CRD are rewritten. If it is not, they
// are rewritten last. The findings include a block if rewriting them last would lose data.
func (in Input) decideStop(p *preview.Preview) (stop bool, _ []check.Finding) {
	if !wantsStop(p) {
		return false, nil
	}
	switch why, fix := in.whyOperatorCannotStop(p); {
	case why == "" && in.Webhooks.Forbidden != nil:
		return true, []check.Finding{webhooksUnchecked(p, in.Webhooks.Forbidden)}
	case why != "" && p.NeedsTransitionalCRD:
		return false, []check.Finding{cannotStop(p, why, fix)}
	default:
		return why == "", nil
	}
}

// whyOperatorCannotStop returns the reason why the operator cannot be stopped while the instances are rewritten, and
// the way out. Both are empty if the operator can be stopped.
func (in Input) whyOperatorCannotStop(p *preview.Preview) (why, fix string) {
	if !p.NoConversionWebhook() {
		return "its conversion webhook must keep running", upgradeInTwoSteps
	}
	if id, found := blockingWebhook(in.Draft, p.Resource(), in.Webhooks.Configurations); found {
		return fmt.Sprintf("its webhook in %s refuses every write of them while it is down", id),
			upgradeInTwoSteps + ", or set that webhook's failurePolicy to Ignore for this upgrade"
	}
	if in.CRDsOnly {
		return "--crds-only leaves it to another tool", "upgrade the whole release with opgrade, or " + upgradeInTwoSteps
	}
	for _, id := range operatorOf(in.Draft, p.Resource()) {
		if id.Type() == kube.DaemonSet {
			return id.String() + " cannot be scaled to zero", upgradeInTwoSteps
		}
		if after := kube.Index(in.Draft.After)[id]; after != nil && startsOldPods(after) {
			return id.String() + " is paused or partitioned, and would start its old pods again", "let it roll out"
		}
	}
	return "", ""
}

// startsOldPods reports whether scaling a workload up would start pods from its previous template.
func startsOldPods(workload *kube.Object) bool {
	spec := kube.Map(workload.Object, "spec")
	return kube.Field[bool](spec, "paused") || kube.Field[int64](spec, "updateStrategy", "rollingUpdate", "partition") > 0
}

func webhooksUnchecked(p *preview.Preview, forbidden []string) check.Finding {
	return check.Finding{
		ID: check.NewID(check.Unchecked, p.Live.Name(), "webhooks"), Check: check.Unchecked, Severity: check.Warn,
		Message: fmt.Sprintf("you may not list webhook configurations, so the plan assumes that the operator has "+
			"registered none for %s and can be stopped; such a webhook would refuse the rewriting of the instances",
			p.Live.Name()),
		Fix: "ask for list on " + strings.Join(forbidden, " and ") + "; with it, the plan and its digest may differ",
	}.About(kube.IDOf(p.Live.Object))
}

func cannotStop(p *preview.Preview, why, fix string) check.Finding {
	return check.Finding{
		ID: check.NewID(check.DataLoss, p.Live.Name(), "migration"), Check: check.DataLoss, Severity: check.Block,
		Message: fmt.Sprintf("the new schema of %s drops or changes a field that the rules move, "+
			"so the operator must be stopped while they run; but %s", p.Live.Name(), why),
		Fix: fix,
	}.About(p.Instances()...)
}
