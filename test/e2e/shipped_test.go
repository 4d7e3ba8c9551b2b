package e2e

import (
	"testing"
)

// These are about instances that a release ships together with their CRD.

func TestShippedInstanceLosesAFieldWithItsCRD(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	old := knobDefinition(knobVersion("v1", "size: {type: integer}, set: {type: boolean, default: false}, unset: {type: string, default: a}"))
	w.apply(w.file(old, knob("v1", "one", "size: 1, set: false")))
	next := w.file(knobDefinition(knobVersion("v1", "size: {type: integer}")), knob("v1", "one", "size: 1"))
	w.apply(next)
	w.wantKnobs("v1", "one map[size:1]")
	w.wantIdle(applyCommand(next)...)
}

func TestShippedInstanceChangesTypeWithItsCRD(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.apply(w.file(knobDefinition(knobVersion("v1", "size: {type: integer}, a: {type: string}, b: {type: string}")), knob("v1", "one", "size: 1, a: old")))
	w.kubectl("patch", knobs+"/one", "--type=merge", "-p", `{"spec":{"b":"mine"}}`)
	definition := knobDefinition(knobVersion("v1", "size: {type: string}, a: {type: string}, b: {type: string}"))
	next := w.file(definition, knob("v1", "one", "size: small"))
	w.apply(next)
	w.wantKnobs("v1", "one map[b:mine size:small]")
	w.wantIdle(applyCommand(next)...)

	w.opgrade(0, "rollback", "op", "--yes")
	w.wantKnobs("v1", "one map[a:old b:mine size:1]")
	w.apply(next)
	w.apply(w.file(definition, knob("v1", "one", "a: last")))
	w.wantKnobs("v1", "one map[a:last b:mine]")
}
