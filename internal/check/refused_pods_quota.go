package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/admission"
)

// judgeQuota blocks on a refusal by a ResourceQuota, unless the pod fits once the release has changed the quota and
// the rollout has stopped old pods.
func (t podTrial) judgeQuota(ctx context.Context, refusal admission.Refusal) ([]Finding, error) {
	isQuota := func(id kube.ID) bool { return id.Type() == "ResourceQuota" && id.Namespace == t.pod.Namespace }
	id := kube.ID{Kind: "ResourceQuota", Namespace: t.pod.Namespace, Name: refusal.Name}
	exceeded, hasFigures := admission.ParseExceededQuota(refusal.Message)
	if !hasFigures { // The pod lacks a request or limit that the quota requires, or its class needs a quota.
		removed, err := t.changesAny(ctx, func(other kube.ID) bool {
			return other == id || t.isLimitRange(other) || refusal.Name == "" && isQuota(other)
		})
		if removed || err != nil {
			return nil, err
		}
		return t.blocked(refusal), nil
	}
	live, _ := t.reader.Get(ctx, id) // A quota that cannot be read is taken to have no scopes.
	quota := quotaSpec(live)
	if shipped := kube.Index(t.in.After)[id]; shipped != nil {
		next := quotaSpec(shipped)
		if !admission.CountsPriorityClass(next, t.pod.Spec.PriorityClassName) ||
			live != nil && !equality.Semantic.DeepEqual(next.Scopes, quota.Scopes) {
			return nil, nil
		}
		exceeded.Limited = next.Hard
	}
	if slices.Contains(t.in.Pruned, id) || t.fits(exceeded, quota, nil) {
		return nil, nil
	}
	earlier, err := t.replacedWorkload(ctx)
	switch {
	case err != nil:
		return nil, err
	case earlier == nil || !t.fits(exceeded, quota, earlier):
		return t.blocked(refusal), nil
	case kube.IDOf(earlier) == kube.IDOf(t.workload):
		return nil, nil
	}
	workload := kube.IDOf(t.workload)
	return []Finding{Finding{
		ID: NewID(RefusedPods, workload.String(), string(admission.Quota)), Check: RefusedPods, Severity: Info,
		Message: fmt.Sprintf("the pods of %s fit %s only once %s is gone", workload, id, kube.IDOf(earlier)),
		Fix:     "if the rollout waits for quota, scale the old workload to zero",
	}.About(workload)}, nil
}

func quotaSpec(o *kube.Object) corev1.ResourceQuotaSpec {
	if o != nil {
		if quota, err := kube.As[corev1.ResourceQuota](o); err == nil {
			return quota.Spec
		}
	}
	return corev1.ResourceQuotaSpec{}
}

// replacedWorkload returns the workload whose pods the new ones replace, or nil.
func (t podTrial) replacedWorkload(ctx context.Context) (*kube.Object, error) {
	if t.earlier != nil || t.in.Applier != ByOtherTool {
		return t.earlier, nil
	}
	// `opgrade check` is not told what is pruned, so a renamed workload has to be looked for.
	neighbours, err := t.reader.ListIn(ctx, kube.IDOf(t.workload).GroupKind(), t.pod.Namespace)
	return predecessors(t.in.After, neighbours)[kube.IDOf(t.workload)], err
}

// fits reports whether the quota has room both for the first new pod, once the rollout has stopped the pods that it
// stops first, and for all new pods at the end. earlier is the workload that is replaced, or nil.
func (t podTrial) fits(exceeded admission.ExceededQuota, quota corev1.ResourceQuotaSpec, earlier *kube.Object) bool {
	old, running, stoppedFirst := t.pod, 0, 0
	if earlier != nil {
		old = cmp.Or(kube.PodOf(earlier), old)
		running = kube.ExistingPods(earlier)
		if stoppedFirst = running; kube.IDOf(earlier) == kube.IDOf(t.workload) {
			stoppedFirst = kube.PodsStoppedFirst(earlier, t.workload)
		}
	}
	if !admission.CountsPriorityClass(quota, old.Spec.PriorityClassName) {
		running, stoppedFirst = 0, 0
	}
	for name, requested := range exceeded.Requested {
		limit, limited := exceeded.Limited[name]
		if !limited {
			continue
		}
		// The server's figure includes defaults and injected containers. The old pod is taken to have had the same.
		perNewPod, perOldPod := requested.MilliValue(), requested.MilliValue()
		if had, named := admission.Usage(old.Spec, name); named {
			asks, _ := admission.Usage(t.pod.Spec, name)
			perOldPod = had.MilliValue()
			if !asks.IsZero() {
				perOldPod += perNewPod - asks.MilliValue()
			}
		}
		used := exceeded.Used[name]
		exceeds := func(stopped, started int) bool {
			return max(0, used.MilliValue()-int64(stopped)*perOldPod)+int64(started)*perNewPod > limit.MilliValue()
		}
		if exceeds(stoppedFirst, 1) || earlier != nil && exceeds(running, kube.WantedPods(t.workload)) {
			return false
		}
	}
	return true
}
