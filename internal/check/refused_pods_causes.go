package check

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	podsecurity "k8s.io/pod-security-admission/api"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/admission"
	"opgrade.dev/opgrade/internal/kube/rbac"
)

// releaseRemoves reports whether the upgrade removes the cause of a refusal, or another check reports it. A dry run
// sees the cluster as it is now, without any of the release's other objects. An error says why it cannot be known.
func (t podTrial) releaseRemoves(ctx context.Context, refusal admission.Refusal) (bool, error) {
	switch refusal.Cause {
	case admission.MissingNamespace:
		// opgrade creates the namespace or rejects the workload. Other tools create it for a first install.
		if t.in.Applier == ByOpgrade || t.ships("Namespace", refusal.Name) || len(t.installed) == 0 {
			return true, nil
		}
		return false, fmt.Errorf("namespace %s does not exist yet", refusal.Name)
	case admission.MissingAccount:
		// Kubernetes creates the default account. In an upgrade, the missing-reference check reports an account that
		// the installed workloads do not run as.
		account := kube.ID{Kind: "ServiceAccount", Namespace: t.pod.Namespace, Name: refusal.Name}
		reported := t.in.Operation != Install && !slices.ContainsFunc(t.installed, func(o *kube.Object) bool {
			return uses(o, account)
		})
		return reported || refusal.Name == "default" ||
			t.ships("ServiceAccount", cmp.Or(t.pod.Spec.ServiceAccountName, refusal.Name)), nil
	case admission.PodSecurity:
		before, after, err := namespaceLabels(ctx, t.in, t.reader, t.pod.Namespace)
		differs := func(label string) bool { return before[label] != after[label] }
		return differs(podsecurity.EnforceLevelLabel) || differs(podsecurity.EnforceVersionLabel), err
	case admission.SecurityConstraints: // OpenShift grants the use of its constraints through RBAC.
		return t.changesAny(ctx, func(id kube.ID) bool {
			return id.Kind == "SecurityContextConstraints" || rbac.GrantsPermissions(id.Type())
		})
	case admission.LimitRange:
		return t.changesAny(ctx, t.isLimitRange)
	case admission.WebhookDenial, admission.WebhookDown:
		return t.escapesWebhook(ctx, refusal)
	case admission.Policy:
		return t.escapesPolicy(ctx, refusal)
	default:
		return false, nil
	}
}

func (t podTrial) isLimitRange(id kube.ID) bool {
	return id.Type() == "LimitRange" && id.Namespace == t.pod.Namespace
}

// changesAny reports whether the upgrade creates, deletes or changes the content of any of the wanted objects.
func (t podTrial) changesAny(ctx context.Context, wanted func(kube.ID) bool) (bool, error) {
	if slices.ContainsFunc(t.in.Pruned, wanted) {
		return true, nil
	}
	for _, next := range t.in.After {
		if !wanted(kube.IDOf(next)) {
			continue
		}
		live, err := t.reader.Get(ctx, kube.IDOf(next))
		if err != nil || live == nil {
			return err == nil, err
		}
		content := maps.Clone(next.Object)
		for _, field := range []string{"apiVersion", "metadata", "status"} {
			delete(content, field)
		}
		if !equality.Semantic.DeepDerivative(content, live.Object) || dropsItems(content, live.Object) {
			return true, nil
		}
	}
	return false, nil
}

// dropsItems reports whether any list in next is shorter than the same list in live. Defaults add fields to a live
// object, but no items.
func dropsItems(next, live any) bool {
	switch next := next.(type) {
	case map[string]any:
		fields, _ := live.(map[string]any)
		for name, value := range next {
			if dropsItems(value, fields[name]) {
				return true
			}
		}
	case []any:
		items, _ := live.([]any)
		return !slices.EqualFunc(next, items, func(a, b any) bool { return !dropsItems(a, b) })
	}
	return false
}

// escapesWebhook reports whether the release changes or drops the webhook, or relabels the namespace out of its reach.
func (t podTrial) escapesWebhook(ctx context.Context, refusal admission.Refusal) (bool, error) {
	named := func(objects []*kube.Object) []admission.Webhook {
		return slices.DeleteFunc(admission.Webhooks(objects), func(w admission.Webhook) bool {
			return w.Name != refusal.Name
		})
	}
	installed, err := installedObjects(ctx, t.in, t.reader, kube.Type.IsWebhooks)
	if err != nil {
		return false, err
	}
	own := named(installed)
	if len(own) > 0 && !slices.EqualFunc(own, named(t.in.After), admission.Webhook.Equal) {
		return true, nil
	}
	if t.ships("Namespace", t.pod.Namespace) {
		all, listErr := clusterWebhooks(ctx, t.reader)
		_, labels, err := namespaceLabels(ctx, t.in, t.reader, t.pod.Namespace)
		excludes := func(w admission.Webhook) bool { return !w.Namespaces.Matches(labels) }
		if err := cmp.Or(listErr, err); err != nil || slices.ContainsFunc(named(all), excludes) {
			return err == nil, err
		}
	}
	if len(own) > 0 && refusal.Cause == admission.WebhookDown { // The upgrade may be what repairs it.
		return false, fmt.Errorf("the installation's own webhook %s does not answer", refusal.Name)
	}
	return false, nil
}

// escapesPolicy reports whether the release changes or drops the policy, its binding or its parameters, or relabels
// the namespace out of their reach.
func (t podTrial) escapesPolicy(ctx context.Context, refusal admission.Refusal) (bool, error) {
	policyID := kube.ID{Group: registrationv1.GroupName, Kind: "ValidatingAdmissionPolicy", Name: refusal.Name}
	bindingID := kube.ID{Group: policyID.Group, Kind: policyID.Kind + "Binding", Name: refusal.Binding}
	changed, err := t.changesAny(ctx, func(id kube.ID) bool { return id == policyID || id == bindingID })
	if changed || err != nil {
		return changed, err
	}
	pair, _ := getAll(ctx, t.reader, []kube.ID{policyID, bindingID})
	if len(pair) < 2 { // Without both the policy and its binding, assume that the pod is still refused.
		return false, nil
	}
	policy, policyErr := kube.As[registrationv1.ValidatingAdmissionPolicy](pair[0])
	binding, bindingErr := kube.As[registrationv1.ValidatingAdmissionPolicyBinding](pair[1])
	before, after, err := namespaceLabels(ctx, t.in, t.reader, t.pod.Namespace)
	if err := cmp.Or(policyErr, bindingErr, err); err != nil {
		return false, err
	}
	excludes := func(m *registrationv1.MatchResources) bool {
		return m != nil && !admission.NewSelector(m.NamespaceSelector).Matches(after)
	}
	readsLabels := strings.Contains(policy.Spec.String(), "namespaceObject")
	if excludes(policy.Spec.MatchConstraints) || excludes(binding.Spec.MatchResources) ||
		readsLabels && !maps.Equal(before, after) {
		return true, nil
	}
	kind, ref := policy.Spec.ParamKind, binding.Spec.ParamRef
	return t.changesAny(ctx, func(id kube.ID) bool {
		return kind != nil && ref != nil && id.Kind == kind.Kind && id.Name == ref.Name
	})
}
