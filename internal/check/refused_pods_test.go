package check_test

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"opgrade.dev/opgrade/internal/check"
)

func refusing(message string) func(*corev1.Pod) string {
	return func(*corev1.Pod) string { return `pods "operator-dry-run" is forbidden: ` + message }
}

func podsBlocked(cause string) []string {
	return []string{"block refused-pods:Deployment/ops/operator:" + cause + " operator"}
}

// operatorAt returns a release whose Deployment runs that version with 1Gi of memory, and has the other objects.
func operatorAt(version string, others ...string) []string {
	return append(others, deploymentWith("operator", "containers: [{image: 'op:"+version+"', resources: {limits: {memory: 1Gi}}}]"))
}

func TestPodsThatAdmissionRefuses(t *testing.T) {
	t.Parallel()
	const (
		class  = "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}}"
		policy = "{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: p}, " +
			"spec: {validations: [{expression: a}, {expression: b}]}}"
		enforce = "pod-security.kubernetes.io/enforce: "
	)
	v1, v2, hook := operatorAt("1"), operatorAt("2"), webhookWith(podRule)
	high := replacing(v2, "containers:", "priorityClassName: high, containers:")
	noClass := func(then string) func(*corev1.Pod) string {
		return func(pod *corev1.Pod) string {
			if pod.Spec.PriorityClassName != "" {
				return "no PriorityClass with name high was found"
			}
			return then
		}
	}
	noAccount := func(then string) func(*corev1.Pod) string {
		return func(pod *corev1.Pod) string {
			if pod.Spec.ServiceAccountName == "new" {
				return `error looking up service account ops/new: serviceaccount "new" not found`
			}
			return then
		}
	}
	asNew := replacing(v2, "containers:", "serviceAccountName: new, containers:")
	withAccount := append(slices.Clone(asNew), named("v1", "ServiceAccount", "new", ""))
	const tooLarge, denial = "maximum memory usage per Container is 1Mi, but limit is 1Gi", `admission webhook "hook.a.io" denied the request: no`
	denied, down := refusing(denial), refusing(`failed calling webhook "hook.a.io": timeout`)
	byPolicy := refusing("ValidatingAdmissionPolicy 'p' with binding 'b' denied request: no")
	insecure := refusing(`violates PodSecurity "restricted:latest": runAsNonRoot != true`)
	restricted := namespaceWith("ops", enforce+"restricted")
	unchecked := []string{"warn unchecked:refused-pods operator"}
	verify(t, check.RefusedPods, []scenario{
		{name: "admitted", before: v1, after: v2, admit: noClass("")},
		{name: "no dry run is possible", before: v1, after: v2, want: unchecked},
		{name: "the template is unchanged", before: v1, after: replacing(v1, "1Gi", "1024Mi"), admit: denied},
		{name: "only defaults differ", before: replacing(v1, "containers:", "dnsPolicy: ClusterFirst, containers:"), after: v1, otherTool: true, admit: denied},
		{name: "only the limits are removed", before: v1, after: replacing(v1, "memory: 1Gi", ""), admit: denied, want: podsBlocked("webhook")},
		{name: "no replicas", before: v1, after: replacing(v2, "template:", "replicas: 0, template:"), admit: denied},
		{name: "a missing class", before: v1, after: high, admit: noClass(""), want: podsBlocked("priority-class")},
		{name: "the release creates the class", before: v1, after: append(slices.Clone(high), class), admit: noClass("")},
		{name: "the release prunes the class", before: operatorAt("1", class), after: high, want: podsBlocked("priority-class")},
		{name: "a new class hides a refusal", before: v1, after: append(slices.Clone(high), class), admit: noClass(tooLarge), want: podsBlocked("limit-range")},
		{name: "the release creates the account", before: v1, after: withAccount, admit: noAccount("")},
		{name: "a new account hides a refusal", before: v1, after: withAccount, admit: noAccount(tooLarge), want: podsBlocked("limit-range")},
		{name: "the other account may be what is refused", before: v1, after: withAccount, admit: noAccount(denial), want: unchecked},
		{name: "a missing account is another check's", before: v1, after: asNew, admit: noAccount("")},
		{
			name: "an account that was missing before", before: replacing(asNew, "op:2", "op:1"), after: asNew,
			admit: noAccount(""), want: podsBlocked("service-account"),
		},
		{name: "a missing account in an install", after: asNew, operation: check.Install, admit: noAccount(""), want: podsBlocked("service-account")},
		{name: "the default account is not there yet", after: v2, operation: check.Install, admit: refusing(`serviceaccount "default" not found`)},
		{name: "the release creates the namespace", after: operatorAt("2", namespaceWith("ops", "")), otherTool: true, admit: refusing(`namespaces "ops" not found`)},
		{name: "pod security", before: v1, after: v2, others: []string{restricted}, otherTool: true, admit: insecure, want: podsBlocked("pod-security")},
		{
			name: "pod security without a dry run", before: v1, after: v2, others: []string{restricted}, otherTool: true,
			want: append([]string{"warn refused-pods:Deployment/ops/operator:pod-security operator"}, unchecked...),
		},
		{name: "the release relaxes the level", before: operatorAt("1", restricted), after: operatorAt("2", namespaceWith("ops", enforce+"baseline")), otherTool: true, admit: insecure},
		{name: "the release raises the level", before: v1, after: operatorAt("2", restricted), otherTool: true, admit: noClass(""), want: podsBlocked("pod-security")},
		{name: "a webhook stays", before: operatorAt("1", hook), after: operatorAt("2", hook), admit: denied, want: podsBlocked("webhook")},
		{name: "the release drops the webhook", before: operatorAt("1", hook), after: v2, admit: denied},
		{
			name: "the release opts out of a webhook", before: v1, after: operatorAt("2", namespaceWith("ops", "skip: 'yes'")), admit: denied,
			others: []string{webhookWith(podRule, "namespaceSelector: {matchExpressions: [{key: skip, operator: DoesNotExist}]}")},
		},
		{name: "someone else's webhook is down", before: v1, after: v2, admit: down, want: podsBlocked("webhook-down")},
		{name: "its own webhook is down", before: operatorAt("1", hook), after: operatorAt("2", hook), admit: down, want: unchecked},
		{name: "a policy stays", before: operatorAt("1", policy), after: operatorAt("2", policy), admit: byPolicy, want: podsBlocked("policy")},
		{name: "the release shortens the policy", before: operatorAt("1", policy), after: replacing(operatorAt("2", policy), ", {expression: b}", ""), admit: byPolicy},
	})
}

func TestPodsThatExceedAQuota(t *testing.T) {
	t.Parallel()
	v1, v2 := operatorAt("1"), operatorAt("2")
	quota := func(spec string) string { return named("v1", "ResourceQuota", "q", "spec: {"+spec+"}") }
	having := func(spec string) []string { return replacing(v2, "template:", spec+", template:") }
	recreate, small := having("strategy: {type: Recreate}"), quota("hard: {limits.memory: 1Gi}")
	exceeding := func(requested, used, limited string) func(*corev1.Pod) string {
		return refusing("exceeded quota: q, requested: limits.memory=" + requested + ", used: limits.memory=" + used +
			", limited: limits.memory=" + limited)
	}
	full, blocked := exceeding("1Gi", "1Gi", "1Gi"), podsBlocked("quota")
	renamed, gone := replacing(v1, "name: operator", "name: old"), []string{"info refused-pods:Deployment/ops/operator:quota operator"}
	verify(t, check.RefusedPods, []scenario{
		{name: "no room for a surge", before: v1, after: v2, admit: full, want: blocked},
		{
			name: "a rollback frees the surge of a stuck rollout", operation: check.Rollback, after: v1,
			before: replacing(v2, "spec: {template:", "status: {replicas: 2}, spec: {template:"), admit: exceeding("1Gi", "2Gi", "2Gi"),
		},
		{name: "Recreate", before: v1, after: recreate, admit: full},
		{name: "maxSurge 0", before: v1, after: having("strategy: {rollingUpdate: {maxSurge: 0}}"), admit: full},
		{name: "maxUnavailable 1", before: v1, after: having("strategy: {rollingUpdate: {maxUnavailable: 1}}"), admit: full},
		{name: "a StatefulSet", before: replacing(v1, "Deployment", "StatefulSet"), after: replacing(v2, "Deployment", "StatefulSet"), admit: full},
		{name: "the new pod is larger than the room", before: v1, after: replacing(recreate, "1Gi", "2Gi"), admit: exceeding("2Gi", "1Gi", "1Gi"), want: blocked},
		{name: "only the first replica fits", before: v1, after: having("replicas: 2, strategy: {type: Recreate}"), admit: full, want: blocked},
		{
			name: "the old pod is outside the quota's scope", before: v1, admit: full, want: blocked,
			after:  replacing(recreate, "containers:", "priorityClassName: high, containers:"),
			others: []string{quota("scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [high]}]}")},
		},
		{name: "a pruned predecessor", before: renamed, after: v2, admit: full, want: gone},
		{name: "a predecessor under another tool", before: renamed, after: v2, otherTool: true, admit: full, want: gone},
		{name: "the release raises the quota", before: operatorAt("1", small), after: operatorAt("2", quota("hard: {limits.memory: 2Gi}")), admit: full},
		{name: "the release raises it too little", before: operatorAt("1", small), after: operatorAt("2", quota("hard: {limits.memory: 1.5Gi}")), admit: full, want: blocked},
		{name: "the release drops the quota", before: operatorAt("1", small), after: v2, admit: full},
		{name: "a required limit is missing", before: v1, after: recreate, admit: refusing("failed quota: q: must specify limits.cpu"), want: blocked},
		{name: "a new LimitRange supplies it", before: v1, after: operatorAt("2", named("v1", "LimitRange", "l", "")), admit: refusing("failed quota: q: must specify limits.cpu")},
	})
}

func TestARefusalNeverQuotesASecret(t *testing.T) {
	t.Parallel()
	secret := named("v1", "Secret", "s", "stringData: {password: swordfish}")
	findings := scenario{before: operatorAt("1"), after: operatorAt("2", secret), admit: refusing("weak: swordfish")}.run(t)
	if len(findings) == 0 || !strings.HasSuffix(findings[0].Message, "weak: (hidden)") {
		t.Errorf("got %+v", findings)
	}
}
