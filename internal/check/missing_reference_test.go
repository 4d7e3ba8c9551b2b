package check_test

import (
	"slices"
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/check"
)

func TestMissingReference(t *testing.T) {
	account, runner := named("v1", "ServiceAccount", "runner", ""), deploymentWith("operator", "serviceAccountName: runner")
	service := func(port string) string { return named("v1", "Service", "hooks", "spec: {ports: [{port: "+port+"}]}") }
	const call = "service: {namespace: ops, name: hooks}"
	webhook := func(policy string) string {
		return "{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: guard}, " +
			"webhooks: [{rules: [{}], failurePolicy: " + policy + ", clientConfig: {" + call + "}}]}"
	}
	guard := webhook("Fail")
	converted := func(versions ...string) []string {
		return []string{strings.Replace(definitionOf("Kiln", "a.example.com", versions...), "spec: {",
			"spec: {conversion: {strategy: Webhook, webhook: {clientConfig: {"+call+"}}}, ", 1)}
	}
	mounting := func(name, options string) string {
		return deploymentWith(name, "containers: [{volumeMounts: [{name: v}]}], "+
			"volumes: [{name: v, secret: {secretName: tls, "+options+"}}]")
	}
	needy := mounting("operator", "")
	noAccount := []string{"block missing-reference:ServiceAccount/ops/runner operator"}
	const noService = " missing-reference:Service/ops/hooks:443 "
	blocked, warned := []string{"block" + noService + "guard"}, []string{"warn" + noService + "guard"}
	verify(t, check.MissingReference, []scenario{
		{name: "a missing account", after: []string{runner}, want: noAccount},
		{name: "a pruned account", before: []string{runner, account}, after: []string{runner}, want: noAccount},
		{name: "a shipped account", after: []string{runner, account}},
		{name: "an account in the cluster", after: []string{runner}, others: []string{account}},
		{name: "the default account", after: []string{deploymentWith("operator", "serviceAccountName: default")}},
		{name: "a first install", operation: check.Install, after: []string{runner}},
		{
			name: "no cluster to ask", offline: true, after: []string{runner},
			want: []string{"warn missing-reference:ServiceAccount/ops/runner operator"},
		},
		{
			name: "no permission to ask", after: []string{runner}, forbidden: "ServiceAccount",
			want: []string{"warn unchecked:missing-reference"},
		},
		{name: "a missing Service", after: []string{guard}, want: blocked},
		{name: "a Service that was missing before", before: []string{guard}, after: []string{guard}},
		{name: "a shipped Service", after: []string{guard, service("443")}},
		{name: "a wrong port", after: []string{guard}, others: []string{service("8443")}, want: blocked},
		{name: "a UDP port", after: []string{guard}, others: []string{service("443, protocol: UDP")}, want: blocked},
		{name: "a port that goes", before: []string{guard, service("443")}, after: []string{guard, service("8443")}, want: blocked},
		{name: "a webhook without rules", after: []string{strings.Replace(guard, "[{}]", "[]", 1)}, want: warned},
		{name: "a webhook that fails open", after: []string{webhook("Ignore")}, want: warned},
		{
			name:  "a Service that the operator may create",
			after: append(grantToManager("apiGroups: [''], resources: [services], verbs: [create]"), guard), want: warned,
		},
		{
			name:  "a Service that the operator may only read",
			after: append(grantToManager("apiGroups: [''], resources: [services], verbs: [get]"), guard), want: blocked,
		},
		{
			name: "an APIService", after: []string{named("apiregistration.k8s.io/v1", "APIService", "api", "spec: {"+call+"}")},
			want: []string{"block" + noService + "api"},
		},
		{name: "a CRD with nothing to convert", after: converted()},
		{
			name: "a CRD that starts to convert", before: converted(), after: converted("{name: v2, served: true}"),
			want: []string{"block" + noService + "kilns.a.example.com"},
		},
		{name: "a new Secret", after: []string{needy}, want: []string{"warn missing-reference:Secret/ops/tls operator"}},
		{name: "an optional Secret", after: []string{mounting("operator", "optional: true")}},
		{name: "the Secret of a renamed workload", before: []string{mounting("old", "")}, after: []string{needy}},
		{
			name:  "a Certificate's Secret",
			after: []string{needy, named("cert-manager.io/v1", "Certificate", "serving", "spec: {secretName: tls}")},
		},
		{name: "a Secret that a neighbour makes", after: []string{needy, deploymentWith("maker", "containers: [{args: [--out=tls]}]")}},
	})
}

func TestMissingServiceNamesTheOneThatWasCalledBefore(t *testing.T) {
	service := named("v1", "Service", "hooks", "spec: {ports: [{port: 443}]}")
	calling := func(name string) string {
		return named("apiregistration.k8s.io/v1", "APIService", "api", "spec: {service: {namespace: ops, name: "+name+"}}")
	}
	for _, c := range []struct {
		name, want string
		after      []string
	}{
		{name: "it stays", after: []string{calling("typo"), service}, want: "the installed release calls Service/ops/hooks"},
		{name: "it goes", after: []string{calling("typo")}, want: "correct the Service's name"},
	} {
		findings := scenario{before: []string{calling("hooks"), service}, after: c.after}.run(t)
		if !slices.ContainsFunc(findings, func(f check.Finding) bool { return strings.HasPrefix(f.Fix, c.want) }) {
			t.Errorf("%s: no fix starts with %q in %+v", c.name, c.want, findings)
		}
	}
}
