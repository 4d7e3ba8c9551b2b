package e2e

import (
	"testing"

	"opgrade.dev/opgrade/internal/check"
)

func TestCheckComparesTheRunningVersion(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	finding(t, w.plan(2, "check", w.file(operator), "--deny", "downgrade"), check.Unchecked, check.Block)
	w.create(operatorAt("1.4.0"))
	finding(t, w.plan(2, "check", w.file(operatorAt("1.3.0"))), check.Downgrade, check.Block)
	finding(t, w.plan(0, "check", w.file(operatorAt("1.6.0"))), check.SkippedVersion, check.Warn)
	// The chart's own version in a new label is not compared with the running image's tag.
	labelled := operatorAt("1.5.0", "{name: operator}", "{name: operator, labels: {app.kubernetes.io/version: 0.1.0}}")
	w.opgrade(0, "check", w.file(labelled), "--deny", "downgrade", "--deny", "skipped-version")
}

func TestADescriptionAloneRetiresAField(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	retired := func(notice string) string {
		return w.file(replace(cogs, colour, ", colour: {type: string, description: '"+notice+"'}"), operator)
	}
	w.apply(w.file(cogs, operator))
	w.createCog()
	finding(t, w.apply(retired("Deprecated: use paint.")), check.RetiredField, check.Warn)
	w.opgrade(0, "plan", "op", retired("This field is deprecated."), "--deny", "retired-field")
}
