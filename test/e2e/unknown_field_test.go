package e2e

import (
	"testing"

	"opgrade.dev/opgrade/internal/check"
)

func TestTheServerRefusesAnApplyWithAnUnknownField(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.apply(w.file(knobDefinition(knobVersion("v1", withColour))))
	for _, object := range []string{
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, mistyped: {}}",
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: a, mistyped: b}}",
		knob("v1", "one", "mistyped: red"),
		knob("v1", "one", "colour: red", "mistyped: b"),
		replace(gadgets, "scope:", "mistyped: b\n  scope:"),
	} {
		p := w.plan(2, "plan", "other", w.file(object))
		wantText(t, finding(t, p, check.Rejected, check.Block).Message, "mistyped")
	}
}
