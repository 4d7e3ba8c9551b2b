package rbac

import (
	"cmp"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
)

// Beyond returns the permissions that rules grant and others do not, however each list is ordered or divided. Sensitive
// permissions come first. The Namespace of each result is empty, because bindings decide where rules apply.
func Beyond(rules, others []rbacv1.PolicyRule) []Gain {
	gains := groupByVerbs("", uncovered(rules, allowedBy(others)))
	slices.SortFunc(gains, func(a, b Gain) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.String(), b.String()))
	})
	return gains
}
