package plan

import (
	"slices"

	"opgrade.dev/opgrade/internal/kube"
)

// DigestWithout returns the digest that the plan would have without its changes to some objects. withoutKeys is
// documented in Evidence.
func (p *Plan) DigestWithout(ignore func(kube.ID) bool, withoutKeys func(*kube.Object) *kube.Object) string {
	rest := *p
	rest.Changes = slices.DeleteFunc(slices.Clone(p.Changes), func(c *Change) bool { return ignore(c.Object) })
	return rest.digest(withoutKeys)
}
