package e2e

import (
	"testing"

	"opgrade.dev/opgrade/internal/check"
)

// leftOver returns a world with a ConfigMap that opgrade applied, and that no revision has any more.
func leftOver(t *testing.T) *world {
	t.Helper()
	w := newWorld(t)
	w.apply(w.file(operator, configMap("old", "level: one")))
	w.opgrade(0, "uninstall", "op", "--orphan", "--yes")
	w.apply(w.file(operator))
	return w
}

func TestChangeToAnObjectThatNoRevisionHasBlocks(t *testing.T) {
	t.Parallel()
	w := leftOver(t)
	p := w.plan(2, "plan", "op", w.file(operator, configMap("old", "level: two")))
	finding(t, p, check.StateMismatch, check.Block)
	w.plan(0, "plan", "op", w.file(operator, configMap("old", "level: one")))
}

func TestFailedRevisionIsNoBaseForWhatItDidNotWrite(t *testing.T) {
	t.Parallel()
	w := leftOver(t)
	next := []string{w.file(operator, configMap("old", "level: two, added: new")), "--accept", "state-mismatch:revisions"}
	refused, _ := w.proxied(refuseWrites("configmaps"))
	refused.opgrade(1, applyCommand(next...)...)
	w.apply(next...)
	w.wantField("configmap/old", "{.data}", `{"added":"new","level":"two"}`)
}
