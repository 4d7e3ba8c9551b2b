package e2e

import (
	"testing"

	"opgrade.dev/opgrade/internal/check"
)

// Knowing the old Deployment tells nothing about edits to the other objects, so their lost revisions still block.
func TestAGuessedBaseDoesNotStandInForLostRevisions(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	releases := chain("1.0.0", "2.0.0")
	releases[0].pairs = []string{"- name: operator", "- name: old"}
	w.orphan(releases[0])
	stopped := w.walk(2, "apply", releases[1:])
	finding(t, &stopped.Plan, check.StateMismatch, check.Block)
	w.walk(0, "apply", releases[1:], "--accept", "state-mismatch")
	w.wantDeployments("operator")
}
