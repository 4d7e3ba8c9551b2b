package e2e

import (
	"strings"
	"testing"
)

func TestARoleChangeIsShownAsPermissions(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	role := func(rules ...string) string {
		return w.file(`{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: op}, rules: [` +
			strings.Join(rules, ", ") + `]}`)
	}
	rule := func(verbs, resources string) string {
		return `{apiGroups: [""], verbs: [` + verbs + `], resources: [` + resources + `]}`
	}
	old := role(rule("get, list", "pods, endpoints"), rule("create", "events"))
	next := role(rule("create", "events"), rule("get", "pods, secrets"), rule("list", "pods"))
	divided := role(rule("create", "events"), rule("get", "pods, endpoints"), rule("list", "pods, endpoints"))
	w.opgrade(0, "apply", "op", old, "--yes")

	for _, command := range [][]string{{"diff", old}, {"plan", "op"}} {
		shown := w.opgrade(0, append(command, next)...).stdout
		wantText(t, shown, "+ gains get on secrets (sensitive)\n      - loses get, list on endpoints\n")
		if strings.Contains(shown, "pods") {
			t.Errorf("the permissions on pods do not change, but the plan names them:\n%s", shown)
		}
		wantText(t, w.opgrade(0, append(command, next, "--full")...).stdout, "rules[list pods]")
		wantText(t, w.opgrade(0, append(command, divided)...).stdout, "allow the same")
	}
}
