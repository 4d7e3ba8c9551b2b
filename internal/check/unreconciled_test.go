package check_test

import (
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/check/checktest"
	"opgrade.dev/opgrade/internal/kube"
)

func TestUnreconciled(t *testing.T) {
	old, next := definitionOf("Kiln", "a.example.com"), definitionOf("Kiln", "b.example.com")
	kiln, operator := named("a.example.com/v1", "Kiln", "big", ""), deploymentWith("operator", "")
	watching := func(groups string, objects ...string) []string {
		return append(grantToManager("apiGroups: ["+groups+"], resources: ['*'], verbs: [list, watch]"), objects...)
	}
	const id = " unreconciled:kilns.a.example.com "
	warned, blocked := []string{"warn" + id + "big"}, []string{"block" + id + "big"}
	verify(t, check.Unreconciled, []scenario{
		{name: "a dropped CRD", before: []string{old}, others: []string{kiln}, want: warned},
		{name: "a dropped CRD without instances", before: []string{old}},
		{name: "a CRD that stays", before: []string{old}, after: []string{old, next}, others: []string{kiln}},
		{name: "an instance that is pruned too", before: []string{old, kiln}},
		{name: "an uninstall", operation: check.Uninstall, before: []string{old}, others: []string{kiln}},
		{name: "unreadable instances", before: []string{old}, forbidden: "Kiln", want: []string{"warn unchecked:unreconciled"}},
		{name: "instances in files", offline: true, before: []string{old}, others: []string{kiln}, want: warned},
		{name: "no files", offline: true, before: []string{old}, want: []string{"warn unreconciled:crds kilns.a.example.com"}},
		{name: "a chart's CRD in files", offline: true, before: []string{byHelm(old)}, others: []string{kiln}, want: blocked},
		{
			name: "a group that the operator stops watching", otherTool: true, others: []string{kiln, next},
			before: watching("a.example.com", old), after: watching("b.example.com", next), want: warned,
		},
		{
			name: "another operator's kind that is no longer watched", otherTool: true, others: []string{kiln, old},
			before: watching("a.example.com"), after: watching("b.example.com"),
		},
		{
			name: "another operator's kind of the same name", otherTool: true, others: []string{kiln, old},
			before: watching("'*'"), after: watching("'*'", next),
		},
		{
			name: "a project's new group", otherTool: true, before: []string{old}, others: []string{kiln},
			after: []string{definitionOf("Kiln", "next.a.example.com")}, want: warned,
		},
		{
			name: "a CRD that Helm deletes", otherTool: true, others: []string{kiln},
			before: []string{byHelm(old), byHelm(operator)}, after: []string{operator}, want: blocked,
		},
		{
			name: "a CRD that Helm keeps", otherTool: true, others: []string{kiln},
			before: []string{byHelm(old, "helm.sh/resource-policy: keep"), byHelm(operator)},
			after:  []string{next, operator}, want: warned,
		},
		{
			name: "a CRD from a chart's crds folder that was not rendered", otherTool: true, others: []string{kiln},
			before: append(watching("a.example.com", old), byHelm(operator)), after: watching("a.example.com"),
		},
	})
}

func TestAKindThatTheBundleNowRequiresIsStillReconciled(t *testing.T) {
	t.Parallel()
	old := checktest.Objects(t, definitionOf("Kiln", "a.example.com"))
	for group, want := range map[string]int{"a.example.com": 0, "b.example.com": 1} {
		result, err := check.Run(t.Context(), check.Input{
			Applier: check.ByOpgrade, Offline: true, Before: old, Retained: []kube.ID{kube.IDOf(old[0])},
			Required: check.Required{APIs: []schema.GroupVersionKind{{Group: group, Version: "v1", Kind: "Kiln"}}},
		}, check.NewFiles(old))
		if err != nil || len(result.Findings) != want {
			t.Errorf("requiring Kiln in %s: got %+v and %v, want %d findings", group, result.Findings, err, want)
		}
	}
}

func TestInstancesThatTheOperatorStillWritesAreNotToBeDeleted(t *testing.T) {
	for resources, want := range map[string]string{
		"kilns":               "nothing will reconcile",
		"kilns, kilns/status": "keeps its permissions",
	} {
		findings := scenario{
			before: []string{definitionOf("Kiln", "a.example.com")},
			others: []string{named("a.example.com/v1", "Kiln", "big", "")},
			after:  grantToManager("apiGroups: [a.example.com], resources: [" + resources + "], verbs: [watch, update]"),
		}.run(t)
		if !slices.ContainsFunc(findings, func(f check.Finding) bool { return strings.Contains(f.Message, want) }) {
			t.Errorf("with permissions for %s, no message has %q in %+v", resources, want, findings)
		}
	}
}
