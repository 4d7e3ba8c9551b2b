// Package admission describes the API server's admission control: which requests a webhook receives, what a refusal
// means, and how a pod counts towards a quota. It makes no requests.
package admission

import (
	"slices"
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/kube"
)

// Webhook is a mutating or validating webhook, reduced to what decides which requests depend on it. The server's
// defaults are filled in, so a manifest and the live object that was made from it give equal Webhooks.
type Webhook struct {
	Configuration kube.ID
	Name          string
	// Service is the Service that is called. Its name is empty if the webhook is called by URL.
	Service kube.ID
	URL     string
	// FailsClosed is true if the server refuses a request when the webhook does not answer.
	FailsClosed bool
	Requests    []Request
	Namespaces  Selector
	Objects     Selector
	// Conditions holds the CEL expressions of matchConditions.
	Conditions []string
}

// Request is one operation on one resource. Each field may be a wildcard, as in a webhook's rule. The API version is
// left out, because by default a webhook receives the requests for every version.
type Request struct{ Operation, Group, Resource, Scope string }

// PodCreation is the request that creates a pod.
func PodCreation() Request {
	return Request{Operation: "CREATE", Resource: "pods", Scope: string(registrationv1.NamespacedScope)}
}

// Webhooks returns the webhooks of the configurations among objects. It skips a malformed configuration, which the
// server would refuse.
func Webhooks(objects []*kube.Object) []Webhook {
	var webhooks []Webhook
	for _, o := range objects {
		if !kube.TypeOf(o).IsWebhooks() {
			continue
		}
		// A mutating configuration has all the fields of a validating one.
		if configuration, err := kube.As[registrationv1.ValidatingWebhookConfiguration](o); err == nil {
			for _, w := range configuration.Webhooks {
				webhooks = append(webhooks, newWebhook(kube.IDOf(o), w))
			}
		}
	}
	return webhooks
}

func newWebhook(configuration kube.ID, w registrationv1.ValidatingWebhook) Webhook {
	webhook := Webhook{
		Configuration: configuration, Name: w.Name,
		FailsClosed: w.FailurePolicy == nil || *w.FailurePolicy != registrationv1.Ignore,
		Namespaces:  NewSelector(w.NamespaceSelector), Objects: NewSelector(w.ObjectSelector),
	}
	if service := w.ClientConfig.Service; service != nil {
		webhook.Service = kube.ID{Kind: "Service", Namespace: service.Namespace, Name: service.Name}
	}
	if w.ClientConfig.URL != nil {
		webhook.URL = *w.ClientConfig.URL
	}
	for _, condition := range w.MatchConditions {
		webhook.Conditions = append(webhook.Conditions, strings.Join(strings.Fields(condition.Expression), " "))
	}
	for _, rule := range w.Rules {
		webhook.Requests = append(webhook.Requests, requestsOf(rule)...)
	}
	return webhook
}

func requestsOf(rule registrationv1.RuleWithOperations) []Request {
	scope := registrationv1.AllScopes
	if rule.Scope != nil {
		scope = *rule.Scope
	}
	var requests []Request
	for _, group := range rule.APIGroups {
		for _, resource := range rule.Resources {
			for _, operation := range rule.Operations {
				requests = append(requests, Request{string(operation), group, resource, string(scope)})
			}
		}
	}
	return requests
}

// Equal reports whether two webhooks have the same settings.
func (w Webhook) Equal(other Webhook) bool { return equality.Semantic.DeepEqual(w, other) }

// HasRuleFor reports whether the webhook's rules include the request. It ignores selectors and conditions.
func (w Webhook) HasRuleFor(request Request) bool {
	return slices.ContainsFunc(w.Requests, func(rule Request) bool { return rule.includes(request) })
}

func (r Request) includes(other Request) bool {
	matches := func(pattern, value string) bool { return pattern == "*" || pattern == value }
	resource, subresource, _ := strings.Cut(r.Resource, "/")
	otherResource, otherSubresource, _ := strings.Cut(other.Resource, "/")
	// A single resource has only one scope, so an unrestricted scope adds nothing to it.
	sameScope := matches(r.Scope, other.Scope) || other.Scope == "*" && otherResource != "*"
	return matches(r.Operation, other.Operation) && matches(r.Group, other.Group) && sameScope &&
		matches(resource, otherResource) && matches(subresource, otherSubresource)
}

// QualifiedResource spells the request's resource as kubectl does: deployments.apps/scale.
func (r Request) QualifiedResource() string {
	resource, subresource, _ := strings.Cut(r.Resource, "/")
	return strings.TrimSuffix(schema.GroupResource{Group: r.Group, Resource: resource}.String()+"/"+subresource, "/")
}
