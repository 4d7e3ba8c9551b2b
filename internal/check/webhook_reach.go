package check

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/admission"
)

// WebhookReach is the check for requests that will fail while one of the release's webhooks is down, and that did not
// depend on its webhooks before.
const WebhookReach Name = "webhook-reach"

// webhookComparison compares the release's webhooks with the installed ones.
type webhookComparison struct {
	in     Input
	reader Reader
	before []admission.Webhook
	// replaced holds the installed workload that each of the release's workloads takes over from.
	replaced map[kube.ID]*kube.Object
	// ownGroups holds the API groups that the release defines.
	ownGroups map[string]bool
}

func checkWebhookReach(ctx context.Context, in Input, reader Reader) (Result, error) {
	closed := slices.DeleteFunc(admission.Webhooks(in.After), func(w admission.Webhook) bool { return !w.FailsClosed })
	if !in.changesInstallation() || len(closed) == 0 {
		return Result{}, nil
	}
	installed, err := installedObjects(ctx, in, reader, func(t kube.Type) bool {
		return t.IsWebhooks() || t.RunsContinuously()
	})
	if err != nil || len(installed) == 0 { // To `opgrade check`, finding nothing means a first install.
		return resultDespite(err, WebhookReach, nil), nil
	}
	replaced := predecessors(in.After, installed)
	c := webhookComparison{in, reader, admission.Webhooks(installed), replaced, definedGroups(in.After)}
	findings := c.findings(ctx, closed)
	if len(findings) > 0 && in.Applier == ByOtherTool {
		// `opgrade check` is not told what is pruned, so a renamed configuration is recognised by its Service.
		all, err := clusterWebhooks(ctx, reader)
		if err != nil {
			return resultDespite(err, WebhookReach, nil), nil
		}
		for _, old := range admission.Webhooks(all) {
			sameServer := func(w admission.Webhook) bool { return w.Service == old.Service && w.URL == old.URL }
			if slices.ContainsFunc(closed, sameServer) {
				c.before = append(c.before, old)
			}
		}
		findings = c.findings(ctx, closed)
	}
	return Result{Findings: findings}, nil
}

// clusterWebhooks returns all webhook configurations. With an error, it returns those that it could read.
func clusterWebhooks(ctx context.Context, reader Reader) ([]*kube.Object, error) {
	mutating, mutatingErr := reader.List(ctx, schema.ParseGroupKind(string(kube.MutatingWebhooks)))
	validating, validatingErr := reader.List(ctx, schema.ParseGroupKind(string(kube.ValidatingWebhooks)))
	return slices.Concat(mutating, validating), cmp.Or(mutatingErr, validatingErr)
}

// definedGroups returns the API groups of the CRDs and APIServices among objects.
func definedGroups(objects []*kube.Object) map[string]bool {
	groups := map[string]bool{}
	for _, o := range ofTypes(objects, func(t kube.Type) bool { return t == kube.CRD || t == kube.APIService }) {
		groups[kube.Field[string](o.Object, "spec", "group")] = true
	}
	return groups
}

// isOwn reports whether an API group is the operator's. If the release has no CRDs, they are installed separately, and
// any group outside Kubernetes may be theirs.
func (c webhookComparison) isOwn(group string) bool {
	return c.ownGroups[group] || len(c.ownGroups) == 0 && group != "*" && !kube.BuiltIn(group)
}

func (c webhookComparison) findings(ctx context.Context, closed []admission.Webhook) []Finding {
	var findings []Finding
	for _, w := range closed {
		growth, resources := c.growth(ctx, w)
		victims := c.newVictims(ctx, w)
		if len(growth) == 0 && len(victims) == 0 {
			continue
		}
		message := "webhook " + w.Name + " " + cmp.Or(strings.Join(growth, " and "), "reaches further")
		message += "; while it is down, the server refuses requests for " + cmp.Or(firstFew(resources), "pods")
		if len(victims) > 0 {
			message += ", now including " + strings.Join(victims, " and ")
		}
		findings = append(findings, Finding{
			ID: NewID(WebhookReach, w.Configuration.String(), w.Name), Check: WebhookReach, Severity: Warn,
			Message: message,
			Fix: "narrow its rules or selectors, or set failurePolicy to Ignore; " +
				"at least exclude kube-system and the operator's namespace",
		}.About(w.Configuration))
	}
	return findings
}

// growth says in which ways a webhook reaches further than the installed webhooks did, and on which resources. It
// compares with all of them, so that renaming, splitting or merging webhooks is no growth.
func (c webhookComparison) growth(ctx context.Context, w admission.Webhook) (ways, resources []string) {
	for _, request := range w.Requests {
		var least []string
		compared := false
		for _, old := range c.before {
			if !old.HasRuleFor(request) {
				continue
			}
			// A new webhook for the operator's own kinds is ordinary. For those kinds, only a change to an existing
			// webhook is reported.
			if differences := c.differences(ctx, old, w); !compared || len(differences) < len(least) {
				if len(differences) == 0 || old.Name == w.Name || !c.isOwn(request.Group) {
					least, compared = differences, true
				}
			}
		}
		if !compared && !c.isOwn(request.Group) {
			least = []string{"is new and fails closed"}
			if slices.ContainsFunc(c.before, func(old admission.Webhook) bool { return old.Name == w.Name }) {
				least = []string{"covers more kinds or operations"}
			}
		}
		if len(least) > 0 {
			ways, resources = append(ways, least...), append(resources, request.QualifiedResource())
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(ways))), resources
}

// differences says in which ways next reaches further than old, for a request that both have a rule for.
func (c webhookComparison) differences(ctx context.Context, old, next admission.Webhook) []string {
	var ways []string
	if !old.FailsClosed {
		ways = append(ways, "now fails closed")
	}
	if !old.Namespaces.Includes(next.Namespaces) {
		if names, known := c.gainedNamespaces(ctx, old, next); !known {
			ways = append(ways, "covers more namespaces")
		} else if len(names) > 0 {
			ways = append(ways, "covers more namespaces ("+firstFew(names)+")")
		}
	}
	dropped := func(condition string) bool { return !slices.Contains(next.Conditions, condition) }
	if !old.Objects.Includes(next.Objects) || slices.ContainsFunc(old.Conditions, dropped) {
		ways = append(ways, "covers more objects")
	}
	return ways
}

// gainedNamespaces returns the cluster's namespaces that only next selects, and false if they cannot be listed.
func (c webhookComparison) gainedNamespaces(ctx context.Context, old, next admission.Webhook) ([]string, bool) {
	namespaces, err := c.reader.List(ctx, schema.GroupKind{Kind: "Namespace"})
	var names []string
	for _, o := range namespaces {
		labels := o.GetLabels()
		if !old.Namespaces.Matches(labels) && next.Namespaces.Matches(c.in.relabelled(o.GetName(), labels)) {
			names = append(names, o.GetName())
		}
	}
	return names, err == nil && !c.in.Offline
}

// newVictims names the pods that matter most among those that newly depend on a webhook: the operator's own, because
// it could then not be restarted, and those of kube-system. A change of labels can cause that too.
func (c webhookComparison) newVictims(ctx context.Context, w admission.Webhook) []string {
	if !w.HasRuleFor(admission.PodCreation()) {
		return nil
	}
	unchanged, shipped := slices.ContainsFunc(c.before, w.Equal), kube.Index(c.in.After)
	newly := func(namespace string, podBefore, podAfter map[string]string) bool {
		if unchanged && maps.Equal(podBefore, podAfter) && shipped[kube.NamespaceID(namespace)] == nil {
			return false
		}
		// Even after an error, the name label is known.
		before, after, _ := namespaceLabels(ctx, c.in, c.reader, namespace)
		return stopsPod(w, after, podAfter) &&
			!slices.ContainsFunc(c.before, func(old admission.Webhook) bool { return stopsPod(old, before, podBefore) })
	}
	var victims []string
	if slices.ContainsFunc(ofTypes(c.in.After, kube.Type.RunsContinuously), func(workload *kube.Object) bool {
		earlier := cmp.Or(c.replaced[kube.IDOf(workload)], workload)
		return newly(workload.GetNamespace(), podLabels(earlier), podLabels(workload))
	}) {
		victims = append(victims, "the operator's own pods")
	}
	if newly(metav1.NamespaceSystem, nil, nil) {
		victims = append(victims, "the pods of kube-system")
	}
	return victims
}

// stopsPod reports whether a pod is certain to be refused while a webhook is down. CEL conditions are not evaluated.
func stopsPod(w admission.Webhook, namespace, pod map[string]string) bool {
	return w.FailsClosed && w.HasRuleFor(admission.PodCreation()) && len(w.Conditions) == 0 &&
		w.Namespaces.Matches(namespace) && w.Objects.Matches(pod)
}

func podLabels(workload *kube.Object) map[string]string {
	if pod := kube.PodOf(workload); pod != nil {
		return pod.Labels
	}
	return nil
}
