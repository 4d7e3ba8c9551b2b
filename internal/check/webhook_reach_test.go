package check_test

import (
	"slices"
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/check"
)

const podRule = "rules: [{apiGroups: [''], operations: [CREATE], resources: [pods]}]"

// webhookWith returns a configuration with the one webhook hook.a.io. settings are its fields, in flow style.
func webhookWith(settings ...string) string {
	return "{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: hooks}, " +
		"webhooks: [{name: hook.a.io, clientConfig: {service: {namespace: ops, name: s}}, " + strings.Join(settings, ", ") + "}]}"
}

func namespaceWith(name, labels string) string {
	return "{apiVersion: v1, kind: Namespace, metadata: {name: " + name + ", labels: {kubernetes.io/metadata.name: " + name + ", " + labels + "}}}"
}

func TestAFailClosedWebhookThatReachesFurther(t *testing.T) {
	t.Parallel()
	const (
		optIn   = "namespaceSelector: {matchLabels: {inject: 'on'}}"
		optOut  = "namespaceSelector: {matchExpressions: [{key: skip, operator: DoesNotExist}]}"
		ignore  = "failurePolicy: Ignore"
		ownRule = "rules: [{apiGroups: [a.io], operations: [CREATE], resources: [kilns]}]"
	)
	bare := []string{definitionOf("Kiln", "a.io"), deploymentWith("operator", "")}
	with := func(settings ...string) []string { return append(slices.Clone(bare), webhookWith(settings...)) }
	v1, shop := with(podRule, optIn), []string{namespaceWith("shop", "")}
	renamed := replacing(v1, "name: hooks", "name: new", "hook.a.io", "new.a.io")
	warned := []string{"warn webhook-reach:MutatingWebhookConfiguration/hooks:hook.a.io hooks"}
	verify(t, check.WebhookReach, []scenario{
		{name: "nothing changes", before: v1, after: v1, others: shop},
		{name: "the server filled in defaults", before: with(podRule, "failurePolicy: Fail, objectSelector: {}"), after: with(podRule), otherTool: true},
		{name: "more namespaces", before: v1, after: with(podRule, optOut), others: shop, want: warned},
		{name: "more namespaces, by another tool", before: v1, after: with(podRule, optOut), others: shop, otherTool: true, want: warned},
		{name: "more namespaces, offline", before: v1, after: with(podRule, "namespaceSelector: {matchLabels: {b: c}}"), offline: true, want: warned},
		{name: "another selector for the same namespaces", before: v1, after: with(podRule, "namespaceSelector: {matchLabels: {b: c}}"), others: []string{namespaceWith("shop", "inject: 'on', b: c")}},
		{name: "the same selector in other words", before: v1, after: with(podRule, "namespaceSelector: {matchExpressions: [{key: inject, operator: In, values: ['on']}]}"), offline: true},
		{name: "fewer namespaces", before: with(podRule), after: v1, offline: true},
		{name: "more objects", before: with(podRule, optIn, "objectSelector: {matchLabels: {b: c}}"), after: v1, want: warned},
		{name: "a condition is dropped", before: with(podRule, optIn, "matchConditions: [{name: c, expression: 'false'}]"), after: v1, want: warned},
		{name: "more kinds", before: v1, after: replacing(v1, "[pods]", "[pods, secrets]"), want: warned},
		{name: "a wildcard is spelt out", before: replacing(v1, "[pods]", "['*']"), after: v1},
		{name: "it now fails closed", before: with(podRule, optIn, ignore), after: v1, want: warned},
		{name: "it grows but fails open", before: v1, after: with(podRule, ignore), others: shop},
		{name: "a new webhook for pods", before: bare, after: v1, want: warned},
		{name: "a new webhook for its own kinds", before: bare, after: with(ownRule)},
		{name: "one more of its own kinds", before: with(ownRule), after: replacing(with(ownRule), "[kilns]", "[kilns, ovens]")},
		{name: "it now fails closed on its own kinds", before: with(ownRule, ignore), after: with(ownRule), want: warned},
		{name: "renamed", before: v1, after: renamed},
		{name: "renamed by another tool", before: v1, after: renamed, otherTool: true},
		{
			name:   "its own namespace no longer opts out",
			before: append(with(podRule, optOut), namespaceWith("ops", "skip: 'yes'")),
			after:  append(with(podRule, optOut), namespaceWith("ops", "")), want: warned,
		},
		{name: "a first install by another tool", after: v1, otherTool: true},
		{name: "it cannot be read", before: v1, after: v1, forbidden: "MutatingWebhookConfiguration", want: []string{"warn unchecked:webhook-reach"}},
	})
}
