package e2e

import "testing"

func TestDenyingStateMismatchBlocksWhereNoRevisionIsRead(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	file := w.file(configMap("a", ""))
	for _, command := range [][]string{{"check", file}, {"diff", file, file}} {
		w.opgrade(0, command...)
		wantText(t, w.opgrade(2, append(command, "--deny", "state-mismatch")...).stdout, "unchecked:state-mismatch")
	}
}

func TestDiffCannotRuleOutARecreateOfAnUnknownKind(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	const class = `{apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: a, labels: {tier: one}},
  spec: {controller: example.com/old}}`
	old := w.file(operator, class)
	changed := w.file(operator, replace(class, "example.com/old", "example.com/new"))
	w.opgrade(0, "diff", old, changed)
	wantText(t, w.opgrade(2, "diff", old, changed, "--deny", "recreate").stdout, "IngressClass", "unchecked:recreate")
	harmless := w.file(operatorAt("2.0.0"), replace(class, "tier: one", "tier: two"))
	w.opgrade(0, "diff", old, harmless, "--deny", "recreate")
}
