package check_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
)

func TestInUse(t *testing.T) {
	account, config := named("v1", "ServiceAccount", "agent", ""), named("v1", "ConfigMap", "settings", "")
	agent, operator := deploymentWith("agent", "serviceAccountName: agent"), deploymentWith("operator", "")
	configured := deploymentWith("operator", "containers: [{envFrom: [{configMapRef: {name: settings}}]}]")
	service := func(spec, status string) string {
		return named("v1", "Service", "door", "spec: {"+spec+"}, status: {"+status+"}")
	}
	balancer := service("type: LoadBalancer", "loadBalancer: {ingress: [{ip: 192.0.2.1}]}")
	secret := func(data string) []string { return []string{named("v1", "Secret", "key", "data: {"+data+"}")} }
	trusting := func(ca string) []string {
		return append(secret("tls.crt: "+ca), named("apiregistration.k8s.io/v1", "APIService", "api", "spec: {caBundle: "+ca+"}"))
	}
	operand := func(manifest string) string {
		const owned = "metadata: {ownerReferences: [{apiVersion: a.io/v1, kind: Kiln, name: big, controller: true}], "
		return strings.Replace(byHelm(manifest), "metadata: {", owned, 1)
	}
	lostAddress, lostValue := []string{"warn in-use:Service/ops/door:address door"}, []string{"warn in-use:Secret/ops/key key"}
	verify(t, check.InUse, []scenario{
		{
			name: "an account that others run as", before: []string{account},
			others: []string{agent, operator, named("v1", "Pod", "bare", "spec: {serviceAccountName: agent}")},
			want:   []string{"warn in-use:ServiceAccount/ops/agent agent bare"},
		},
		{name: "an account that goes with its workload", before: []string{account, agent}},
		{
			name: "an account that the release's workload leaves", before: []string{account, agent},
			after: []string{deploymentWith("agent", "")},
		},
		{
			name: "an account of a finished pod", before: []string{account},
			others: []string{named("v1", "Pod", "done", "spec: {serviceAccountName: agent}, status: {phase: Succeeded}")},
		},
		{name: "an account that goes with its CSV's workload", olm: true, before: []string{account, agent}},
		{
			name: "a CSV's account that others run as", olm: true, before: []string{account}, others: []string{agent},
			want: []string{"warn in-use:ServiceAccount/ops/agent agent"},
		},
		{
			name: "an account that Helm prunes with its workload", otherTool: true,
			before: []string{byHelm(account), byHelm(agent), byHelm(operator)}, after: []string{operator},
		},
		{
			name: "an account that Helm prunes while it renames the operator", otherTool: true,
			before: []string{byHelm(account), byHelm(deploymentWith("operator-v1", ""))},
			after:  []string{deploymentWith("operator-v2", "")}, others: []string{operand(agent)},
			want: []string{"warn in-use:ServiceAccount/ops/agent agent"},
		},
		{
			name: "an account that Helm prunes under an operand", otherTool: true, others: []string{operand(agent)},
			before: []string{byHelm(account), byHelm(operator)}, after: []string{operator},
			want: []string{"warn in-use:ServiceAccount/ops/agent agent"},
		},
		{
			name: "an operand's load balancer with Helm's annotations", otherTool: true,
			before: []string{byHelm(operator)}, after: []string{operator}, others: []string{operand(balancer)},
		},
		{name: "an uninstall", operation: check.Uninstall, before: []string{account, balancer}, others: []string{agent}},
		{name: "unreadable users", before: []string{account}, forbidden: "Pod", want: []string{"warn unchecked:in-use"}},
		{
			name: "a ConfigMap that the release still needs", before: []string{config, configured}, after: []string{configured},
			want: []string{"warn in-use:ConfigMap/ops/settings operator"},
		},
		{
			name:   "a priority class",
			before: []string{"{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}}"},
			others: []string{deploymentWith("shop", "priorityClassName: high"), operator},
			want:   []string{"warn in-use:PriorityClass/high shop"},
		},
		{
			name: "a Service that another object calls", before: []string{service("", "")},
			others: []string{named("apiregistration.k8s.io/v1", "APIService", "api", "spec: {service: {namespace: ops, name: door}}")},
			want:   []string{"warn in-use:Service/ops/door api"},
		},
		{name: "a pruned load balancer", before: []string{balancer}, want: lostAddress},
		{name: "a load balancer without an address", before: []string{service("type: LoadBalancer", "")}},
		{name: "a load balancer in files", offline: true, before: []string{service("type: LoadBalancer", "")}, want: lostAddress},
		{name: "a load balancer that stays", before: []string{balancer}, after: []string{balancer}},
		{
			name: "a recreated load balancer", before: []string{balancer}, after: []string{balancer},
			recreated: []kube.ID{{Kind: "Service", Namespace: "ops", Name: "door"}}, want: lostAddress,
		},
		{name: "another type", before: []string{balancer}, after: []string{service("", "")}, want: lostAddress},
		{name: "a type that another tool leaves", otherTool: true, before: []string{balancer}, after: []string{service("", "")}},
		{
			name: "a load balancer that Helm prunes", otherTool: true,
			before: []string{byHelm(balancer), byHelm(operator)}, after: []string{operator}, want: lostAddress,
		},
		{
			name: "a load balancer that Helm keeps", otherTool: true,
			before: []string{byHelm(balancer, "helm.sh/resource-policy: keep"), byHelm(operator)}, after: []string{operator},
		},
		{name: "an overwritten value", otherTool: true, before: secret("a: b2xk"), after: secret("a: bmV3"), want: lostValue},
		{name: "a removed value", before: secret("a: b2xk"), after: secret(""), want: lostValue},
		{name: "a value that another tool leaves", otherTool: true, before: secret("a: b2xk"), after: secret("")},
		{name: "an added value", before: secret("a: b2xk, b: ''"), after: secret("a: b2xk, b: bmV3, c: bmV3")},
		{name: "a certificate that changes with its caBundle", before: trusting("b2xk"), after: trusting("bmV3")},
		{name: "an unreadable Secret", otherTool: true, after: secret(""), forbidden: "Secret", want: []string{"warn unchecked:in-use"}},
	})

	findings := fmt.Sprint(scenario{before: secret("token: b2xk"), after: secret("token: bmV3")}.run(t))
	if !strings.Contains(findings, "token") || regexp.MustCompile("b2xk|bmV3").MatchString(findings) {
		t.Errorf("the finding must name the key and no value: %s", findings)
	}
}
