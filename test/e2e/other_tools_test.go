package e2e

import (
	"testing"

	"opgrade.dev/opgrade/internal/check"
)

func TestOLMv1AndKappAreTakenOnlyWithAdopt(t *testing.T) {
	t.Parallel()
	for tool, c := range map[string]struct{ manager, marks, selector string }{
		"OLM v1": {
			manager: "olm.operatorframework.io",
			marks: "labels: {olm.operatorframework.io/owner-kind: ClusterExtension, " +
				"olm.operatorframework.io/owner-name: op}",
		},
		"kapp": {
			manager: "kapp", marks: "labels: {kapp.k14s.io/app: '17'}, annotations: {kapp.k14s.io/identity: v1}",
			selector: ", kapp.k14s.io/app: '17'",
		},
	} {
		t.Run(tool, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			live := replace(operator, "{name: operator}", "{name: operator, "+c.marks+"}",
				"app: operator", "app: operator"+c.selector)
			w.kubectl("create", "--field-manager", c.manager, "-f", w.file(live))
			v2 := w.file(operatorAt("2.0.0"))
			wantText(t, finding(t, w.plan(2, "plan", "op", v2), check.ForeignOwner, check.Block).Message, tool)

			w.wantList("edits", outcomes(w.apply(v2, "--adopt")))
			w.wantField(deployment, "{.metadata.annotations}{.metadata.labels}", `{"opgrade.dev/installation":"op"}`)
			w.wantIdle(applyCommand(v2)...)
		})
	}
}
