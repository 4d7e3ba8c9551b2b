package rbac

import (
	"math/rand/v2"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/component-helpers/auth/rbac/validation"
)

func TestUncoveredAgreesWithKubernetes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(words ...string) []string {
		var picked []string
		for range random.IntN(3) {
			picked = append(picked, words[random.IntN(len(words))])
		}
		return picked
	}
	rules := func() []rbacv1.PolicyRule {
		list := make([]rbacv1.PolicyRule, 6)
		for i := range list {
			list[i] = rbacv1.PolicyRule{
				Verbs:           pick("get", "list", "*"),
				APIGroups:       pick("", "apps", "*"),
				Resources:       pick("pods", "pods/log", "pods/*", "*/log", "jobs/log", "*"),
				ResourceNames:   pick("a", "b", "", "*"),
				NonResourceURLs: pick("/a", "/a/b", "/a*", "/a/**", "/b", "*"),
			}
		}
		return list
	}
	for range 500 {
		held, wanted := rules(), rules()
		_, want := validation.Covers(held, wanted)
		if diff := cmp.Diff(want, uncovered(wanted, allowedBy(held)), cmpopts.EquateEmpty()); diff != "" {
			t.Fatalf("holding %v (-want +got):\n%s", held, diff)
		}
	}
}
