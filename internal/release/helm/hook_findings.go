package helm

import (
	"fmt"
	"strings"

	helmrelease "helm.sh/helm/v4/pkg/release/v1"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
)

// UncheckedHooks returns the warning that the effects of an event's hooks are unknown, or nil if it has no hooks.
func UncheckedHooks(event helmrelease.HookEvent, hooks []kube.ID) []check.Finding {
	if len(hooks) == 0 {
		return nil
	}
	return []check.Finding{check.Finding{
		ID: check.NewID(check.Unchecked, "hooks", string(event)), Check: check.Unchecked, Severity: check.Warn,
		Message: fmt.Sprintf("the chart's %s hooks will run, and what they do cannot be checked", event),
		Fix:     "read them in the chart, or pass --no-hooks",
	}.About(hooks...)}
}

// HookDeletesData reports whether running a hook deletes a Namespace or a volume that already has the hook's name.
// Without a delete policy, Helm deletes such an object before it creates the hook. It never deletes a CRD.
func HookDeletesData(hook *kube.Object) bool {
	policies, given := hook.GetAnnotations()[helmrelease.HookDeleteAnnotation]
	has := func(policy helmrelease.HookDeletePolicy) bool {
		return strings.Contains(strings.ToLower(policies), string(policy))
	}
	return kube.TypeOf(hook).HoldsData() && !kube.IsCRD(hook) &&
		(!given || has(helmrelease.HookBeforeHookCreation) || has(helmrelease.HookSucceeded))
}

// DeletedAsHook returns the block for an object that exists, and for which HookDeletesData is true.
func DeletedAsHook(id kube.ID) check.Finding {
	return check.Finding{
		ID: check.NewID(check.DataLoss, id.String()), Check: check.DataLoss, Severity: check.Block,
		Message: fmt.Sprintf("%s would be deleted with everything in it: the chart has it as a hook, "+
			"and the hook's delete policy deletes it", id),
		Fix: "make it an ordinary object of the chart, or pass --no-hooks; accept this if it holds nothing of value",
	}.About(id)
}
