package check

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/admission"
)

// RefusedPods is the check for workloads that the API server accepts, but whose pods it then refuses to create.
const RefusedPods Name = "refused-pods"

// podTrial is the dry run of one workload's pod.
type podTrial struct {
	in       Input
	reader   Reader
	workload *kube.Object
	pod      *corev1.Pod
	// installed holds the installation's workloads as they are now.
	installed []*kube.Object
	// earlier is the one among them that workload takes over from, or nil.
	earlier *kube.Object
}

func checkRefusedPods(ctx context.Context, in Input, reader Reader) (Result, error) {
	if in.Offline || in.Operation == Uninstall {
		return Result{}, nil
	}
	installed, err := installedObjects(ctx, in, reader, kube.Type.IsWorkload)
	if err != nil { // Without the installed workloads, every template would look new.
		return resultDespite(err, RefusedPods, nil), nil
	}
	var trials []podTrial
	live, replaced := kube.Index(installed), predecessors(in.After, installed)
	for _, o := range in.After {
		if pod := kube.PodOf(o); pod != nil && startsNewPods(in, live[kube.IDOf(o)], o) {
			trials = append(trials, podTrial{
				in: in, reader: reader, workload: o, pod: pod, installed: installed, earlier: replaced[kube.IDOf(o)],
			})
		}
	}
	found, errs := make([][]Finding, len(trials)), make([]error, len(trials))
	var group sync.WaitGroup
	for i, trial := range trials {
		group.Go(func() { found[i], errs[i] = trial.run(ctx) })
	}
	group.Wait()
	findings := slices.Concat(found...)
	if err := cmp.Or(errs...); err != nil {
		var untried []kube.ID
		for i, trial := range trials {
			if errs[i] != nil {
				untried = append(untried, kube.IDOf(trial.workload))
			}
		}
		findings = append(findings, Finding{
			ID: NewID(Unchecked, string(RefusedPods)), Check: Unchecked, Severity: Warn,
			Message: fmt.Sprintf("whether the server will admit the new pods is unknown: %v", err),
			Fix:     "a dry run of a pod needs the permission to create pods, and webhooks that answer it",
		}.About(sortedIDs(untried)...))
	}
	if len(findings) > 0 {
		secrets := kube.SecretValuesOf(in.After) // A webhook can read a Secret, and quote it.
		for i, f := range findings {
			findings[i].Message = secrets.Hide(f.Message)
		}
	}
	return Result{Findings: findings}, nil
}

// startsNewPods reports whether writing the workload next over live, which may be nil, starts pods of a new template.
func startsNewPods(in Input, live, next *kube.Object) bool {
	switch {
	case kube.WantedPods(next) == 0:
		return false
	case live == nil || kube.PodOf(live) == nil:
		return true
	case kube.WantedPods(live) == 0 && in.Applier == ByOpgrade:
		return true
	}
	// The Go type gives quantities and empty values one spelling. Converting it back cannot fail.
	before, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(kube.PodOf(live))
	after, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(kube.PodOf(next))
	// A value that only the live template has may be a default, an edit, or something that the release removes. Which
	// of these it is can be known only if opgrade merges and writes the release.
	return !equality.Semantic.DeepDerivative(after, before) ||
		in.Applier == ByOpgrade && removesAdmissionFields(kube.PodOf(live), kube.PodOf(next))
}

// removesAdmissionFields reports whether a pod loses anything that admission commonly requires and that has no default.
func removesAdmissionFields(before, after *corev1.Pod) bool {
	required := func(pod *corev1.Pod) []any {
		fields := []any{
			pod.Labels, pod.Annotations, pod.Spec.PriorityClassName, pod.Spec.ServiceAccountName,
			cmp.Or(pod.Spec.SecurityContext, &corev1.PodSecurityContext{}),
		}
		for _, c := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
			fields = append(fields, c.Resources, c.SecurityContext, c.LivenessProbe == nil, c.ReadinessProbe == nil)
		}
		return fields
	}
	return !equality.Semantic.DeepEqual(required(before), required(after))
}

// run returns at most one finding about the workload. An error says why the pod could not be tried.
func (t podTrial) run(ctx context.Context) ([]Finding, error) {
	class := kube.ID{Group: "scheduling.k8s.io", Kind: "PriorityClass", Name: t.pod.Spec.PriorityClassName}
	if slices.Contains(t.in.Pruned, class) {
		return t.blocked(admission.Refusal{
			Cause: admission.MissingPriorityClass, Message: "the upgrade deletes " + class.String(),
		}), nil
	}
	refusal, otherAccount, err := t.dryRun(ctx)
	if findings := t.refusedByLabels(ctx, err == nil); findings != nil {
		if err != nil { // Nothing is proven: the namespace may be exempt, or admission may add a security context.
			findings[0].Severity = Warn
		}
		return findings, err
	}
	if refusal == nil {
		return nil, err
	}
	switch removed, err := t.releaseRemoves(ctx, *refusal); {
	case removed || err != nil:
		return nil, err
	case otherAccount && dependsOnAccount(refusal.Cause):
		return nil, fmt.Errorf("the service account of %s does not exist yet, and with another one: %s",
			kube.IDOf(t.workload), refusal.Message)
	case refusal.Cause == admission.Quota:
		return t.judgeQuota(ctx, *refusal)
	}
	return t.blocked(*refusal), nil
}

// dryRun returns why the server refuses the pod, or nil. The server names only its first reason. If that reason is a
// missing class or service account that the release creates, dryRun tries again without the reference, to find any
// further reasons.
func (t podTrial) dryRun(ctx context.Context) (_ *admission.Refusal, otherAccount bool, _ error) {
	for pod := t.pod.DeepCopy(); ; {
		message, err := t.reader.DryRunPod(ctx, pod)
		if message == "" {
			return nil, otherAccount, err
		}
		refusal := admission.ParseRefusal(message)
		switch spec := &pod.Spec; {
		case refusal.Cause == admission.MissingPriorityClass && spec.PriorityClassName != "" &&
			t.ships("PriorityClass", refusal.Name):
			spec.PriorityClassName, spec.Priority, spec.PreemptionPolicy = "", nil, nil
		case refusal.Cause == admission.MissingRuntimeClass && spec.RuntimeClassName != nil &&
			t.ships("RuntimeClass", refusal.Name):
			spec.RuntimeClassName, spec.Overhead = nil, nil
		case refusal.Cause == admission.MissingAccount && !otherAccount && t.ships("ServiceAccount", refusal.Name):
			otherAccount, spec.ServiceAccountName, spec.DeprecatedServiceAccount = true, "", ""
			if t.earlier != nil && kube.PodOf(t.earlier) != nil {
				spec.ServiceAccountName = kube.PodOf(t.earlier).Spec.ServiceAccountName
			}
		default:
			return &refusal, otherAccount, nil
		}
	}
}

// ships reports whether the release has an object that the pod can refer to by that name.
func (t podTrial) ships(kind, name string) bool {
	ids := slices.Concat(t.in.idsWhere(func(kube.Type) bool { return true }), t.in.Provided)
	return slices.ContainsFunc(ids, func(id kube.ID) bool {
		return id.Kind == kind && id.Name == name && (id.Namespace == "" || id.Namespace == t.pod.Namespace)
	})
}

// dependsOnAccount reports whether the same pod might be admitted under another service account.
func dependsOnAccount(cause admission.Cause) bool {
	return slices.Contains([]admission.Cause{
		admission.WebhookDenial, admission.Policy, admission.SecurityConstraints, admission.OtherCause,
	}, cause)
}

// refusedByLabels checks the pod against its namespace's pod security level where a dry run cannot: if the dry run gave
// no answer, or if the release relabels the namespace. When opgrade writes the release, planning makes this check
// instead.
func (t podTrial) refusedByLabels(ctx context.Context, answered bool) []Finding {
	if t.in.Applier == ByOpgrade || answered && !t.ships("Namespace", t.pod.Namespace) {
		return nil
	}
	before, after, err := namespaceLabels(ctx, t.in, t.reader, t.pod.Namespace)
	if err != nil || answered && maps.Equal(before, after) {
		return nil
	}
	if findings := PodSecurity(t.workload, after, t.in.APIs.Kubernetes); findings != nil {
		return t.blocked(admission.Refusal{Cause: admission.PodSecurity, Message: findings[0].Message})
	}
	return nil
}

func (t podTrial) blocked(refusal admission.Refusal) []Finding {
	id := kube.IDOf(t.workload)
	fixes := map[admission.Cause]string{
		admission.MissingAccount:       "create the ServiceAccount, or add it to the release",
		admission.MissingPriorityClass: "provide the PriorityClass, or remove priorityClassName from the template",
		admission.MissingRuntimeClass:  "provide the RuntimeClass, or remove runtimeClassName from the template",
		admission.PodSecurity:          "give the pods a security context that meets the level, or lower the level",
		admission.LimitRange:           "fit the pods' requests and limits to the namespace's LimitRange, or change it",
		admission.Quota:                "make room in the namespace's ResourceQuota, or change what the pods ask for",
		admission.WebhookDown:          "get the webhook running before the upgrade",
	}
	return []Finding{Finding{
		ID: NewID(RefusedPods, id.String(), string(refusal.Cause)), Check: RefusedPods, Severity: Block,
		Message: fmt.Sprintf("the server would refuse the new pods of %s: %s", id, refusal.Message),
		Fix:     cmp.Or(fixes[refusal.Cause], "change the pod template, or exempt it from the rule that refuses it"),
	}.About(id)}
}

// WithoutRepeats drops the refused-pods finding about a workload that is also rejected. The server's reason for
// refusing a workload, or its namespace's pod security level, would otherwise be reported twice.
func WithoutRepeats(findings []Finding) []Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool {
		return f.Check == RefusedPods && slices.ContainsFunc(findings, func(other Finding) bool {
			return other.Check == Rejected && slices.Contains(other.Objects, f.Objects[0])
		})
	})
}
