package check_test

import (
	"slices"
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/check"
)

// replacing returns the manifests with each old text replaced by the new one that follows it.
func replacing(manifests []string, oldNew ...string) []string {
	var replaced []string
	for _, manifest := range manifests {
		replaced = append(replaced, strings.NewReplacer(oldNew...).Replace(manifest))
	}
	return replaced
}

func TestAnOperatorThatMayNoLongerWatchItsKinds(t *testing.T) {
	t.Parallel()
	v1 := append(grantToManager("apiGroups: [a.io], resources: [kilns], verbs: [list, watch, update]"),
		definitionOf("Kiln", "a.io"))
	var viaHelm []string
	for _, manifest := range v1 {
		viaHelm = append(viaHelm, byHelm(manifest))
	}
	withOven := append(slices.Clone(v1), definitionOf("Oven", "a.io"))
	noWatch := replacing(v1, "list, watch", "list")
	second := replacing(v1[:4], "manager", "second", "name: operator", "name: second")
	reader := replacing(second, ", update", "")
	local := replacing(v1, "{name: manager}, kind: ClusterRoleBinding", "{name: manager, namespace: ops}, kind: RoleBinding")
	lost := []string{"warn operator-reach:ServiceAccount/ops/manager manager"}
	verify(t, check.OperatorReach, []scenario{
		{name: "nothing changes", before: v1, after: v1},
		{name: "a verb is dropped", before: v1, after: noWatch, want: lost},
		{name: "a verb is dropped, offline", before: v1, after: noWatch, offline: true, want: lost},
		{name: "a verb is dropped by another tool", before: v1, after: noWatch, otherTool: true, want: lost},
		{name: "Helm prunes the binding", before: viaHelm, after: slices.Delete(slices.Clone(v1), 1, 2), otherTool: true, want: lost},
		{name: "the binding names another namespace", before: v1, after: replacing(v1, "manager, namespace: ops}]", "manager, namespace: stock}]"), want: lost},
		{name: "the binding becomes local", before: v1, after: local, want: lost},
		{
			name: "the binding becomes local, and so does the operator", before: replacing(withOven, "[kilns]", "['*']"),
			after: replacing(append(slices.Clone(local), withOven[5]), "[kilns]", "['*']",
				"serviceAccountName: manager", "serviceAccountName: manager, containers: [{args: [--watch-namespace=ops]}]"),
		},
		{name: "the role is renamed", before: v1, after: replacing(v1, "{name: manager}", "{name: new}", "ClusterRole, name: manager", "ClusterRole, name: new")},
		{name: "everything is renamed", before: v1, after: append(slices.Clone(second), v1[4])},
		{
			name: "the pod changes to an account without the role", before: v1,
			after: replacing(v1, "serviceAccountName: manager", "serviceAccountName: bare"),
			want:  []string{"warn operator-reach:ServiceAccount/ops/manager bare"},
		},
		{name: "another controller takes the kind over", before: v1, after: slices.Concat(noWatch, second)},
		{name: "only a reader of the kind is left", before: slices.Concat(v1, reader), after: slices.Concat(noWatch, reader), want: lost},
		{name: "a reader of the kind is tightened", before: slices.Concat(v1, reader), after: slices.Concat(v1, reader[2:])},
		{name: "an administrator's binding remains", before: v1, after: noWatch, others: replacing(v1[:2], "{name: manager}", "{name: own}", "ClusterRole, name: manager", "ClusterRole, name: own")},
		{name: "a new kind has no rule", before: v1, after: withOven, want: []string{"warn operator-reach:new-kinds ovens.a.io"}},
		{name: "a new kind has a rule", before: v1, after: replacing(withOven, "[kilns]", "[kilns, ovens]")},
		{name: "permissions come from elsewhere", before: v1[3:], after: withOven[3:]},
		{name: "roles cannot be read", before: v1, after: noWatch, forbidden: "ClusterRole", want: []string{"warn unchecked:operator-reach"}},
	})
}

func TestAnOperatorThatWatchesFewerNamespaces(t *testing.T) {
	t.Parallel()
	with := func(container string, more ...string) []string {
		return append(more, definitionOf("Kiln", "a.io"), deploymentWith("operator", "containers: [{"+container+"}]"))
	}
	variable := func(value string) []string { return with("env: [{name: WATCH_NAMESPACE, " + value + "}]") }
	configured := func(value string) []string {
		return with("envFrom: [{configMapRef: {name: c}}]", named("v1", "ConfigMap", "c", "data: {WATCH_NAMESPACES: '"+value+"'}"))
	}
	all, own := variable("value: ''"), variable("valueFrom: {fieldRef: {fieldPath: metadata.namespace}}")
	kilns := []string{named("a.io/v1", "Kiln", "near", ""), "{apiVersion: a.io/v1, kind: Kiln, metadata: {namespace: shop, name: far}}"}
	const id = "warn operator-reach:Deployment/ops/operator:namespaces "
	far := []string{id + "far"}
	verify(t, check.OperatorReach, []scenario{
		{name: "from all to its own", before: all, after: own, others: kilns, want: far},
		{name: "by another tool", before: all, after: own, others: kilns, otherTool: true, want: far},
		{name: "no instance is outside", before: all, after: own, others: kilns[:1]},
		{name: "a diff without instances", before: all, after: own, offline: true, want: []string{id + "operator"}},
		{name: "a list shrinks", before: variable("value: 'ops,shop'"), after: own, others: kilns, want: far},
		{name: "a list grows", before: own, after: variable("value: 'ops,lab'"), others: kilns},
		{name: "the instance was outside already", before: variable("value: 'ops,lab'"), after: own, others: kilns},
		{name: "a new flag", before: with(""), after: with("args: [--namespace, $(NS)], env: [{name: NS, value: ops}]"), others: kilns, want: far},
		{name: "a switch", before: with(""), after: with("args: [--watch-all-namespaces=false]"), others: kilns, want: far},
		{name: "a flag about something else", before: with(""), after: with("args: [--leader-election-namespace=ops]"), others: kilns},
		{name: "a ConfigMap changes", before: configured("*"), after: configured("ops"), others: kilns, want: far},
		{name: "the old value is unknown", before: variable("valueFrom: {secretKeyRef: {name: s, key: k}}"), after: own, others: kilns},
	})
}
