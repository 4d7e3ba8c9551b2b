package check_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/check/checktest"
	"opgrade.dev/opgrade/internal/kube"
)

// growingRole has one rule for each of n API groups, and every rule gains a resource.
func growingRole(t testing.TB, n int) check.Access {
	t.Helper()
	const rbac = "apiVersion: rbac.authorization.k8s.io/v1, metadata: {name: operator}"
	objects := func(resources string) []*kube.Object {
		var rules []string
		for i := range n {
			rules = append(rules, fmt.Sprintf("{apiGroups: [g%d.example.com], resources: [%s], verbs: [get, list]}", i, resources))
		}
		return checktest.Objects(t, "{kind: ClusterRole, "+rbac+", rules: ["+strings.Join(rules, ", ")+"]}",
			"{kind: ClusterRoleBinding, "+rbac+", roleRef: {kind: ClusterRole, name: operator}, "+
				"subjects: [{kind: ServiceAccount, namespace: ops, name: operator}]}")
	}
	return check.Access{Before: objects("a, b"), After: objects("a, b, c")}
}

// The test counts allocated bytes, which unlike time do not depend on the machine's load. It must not be parallel.
func TestComparingRulesAllocatesLinearly(t *testing.T) {
	allocated := func(rules int) uint64 {
		access := growingRole(t, rules)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		findings := access.Growth()
		runtime.ReadMemStats(&after)
		if want := fmt.Sprintf("and %d more", rules-3); len(findings) != 1 || !strings.HasSuffix(findings[0].Message, want) {
			t.Fatalf("got %+v, want one finding that ends in %q", findings, want)
		}
		return after.TotalAlloc - before.TotalAlloc
	}
	if few, many := allocated(100), allocated(1000); many > 25*few {
		t.Errorf("100 rules allocate %d bytes, and 1,000 rules %d", few, many)
	}
}

func BenchmarkPermissions(b *testing.B) {
	for _, rules := range []int{100, 1000, 10000} {
		b.Run(fmt.Sprint("rules=", rules), func(b *testing.B) {
			access := growingRole(b, rules)
			b.ReportAllocs()
			for b.Loop() {
				access.Growth()
			}
		})
	}
}
