package plan

import (
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/merge"
)

// ImmutableFields returns the well-known immutable fields that the result of a merge changes in a live object.
func ImmutableFields(live *kube.Object, result merge.Result) []string {
	return immutableChanges(&Change{Object: kube.IDOf(live), Live: live, Result: result})
}
