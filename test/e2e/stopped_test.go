package e2e

import (
	"net/http"
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
)

func TestAFailureSaysThatTheOperatorIsStoppedOnlyIfItIs(t *testing.T) {
	t.Parallel()
	renamed := operatorAt("2.0.0", "{name: operator}", "{name: operator-v2}")
	for name, c := range map[string]struct {
		workload, refused string
		flags             []string
		wantStopped       bool
	}{
		"in the migration":              {workload: operatorAt("2.0.0"), refused: "knobs/one", wantStopped: true},
		"before a renamed one is made":  {workload: renamed, refused: "deployments/operator-v2", wantStopped: true},
		"after a renamed one has begun": {workload: renamed, refused: "configmaps/old"},
		"in stopping it":                {workload: operatorAt("2.0.0"), refused: "deployments/operator"},
		"that is rolled back":           {workload: operatorAt("2.0.0"), refused: "configmaps/rules", flags: []string{"--rollback-on-failure"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			newRename(w, configMap("old", ""))
			refused, _ := w.proxied(sandboxtest.Once(writeTo(c.refused), sandboxtest.Answer(http.StatusForbidden)))
			next := w.file(knobDefinition(knobVersion("v1", withColor)), c.workload, renameRules)
			r := refused.opgrade(1, applyCommand(append(c.flags, next, "--on-conflict", "take")...)...)
			if got := strings.Contains(r.stderr, "stays stopped"); got != c.wantStopped {
				t.Errorf("the operator is said to be stopped: %t, want %t\n%s", got, c.wantStopped, r.stderr)
			}
		})
	}
}

func TestWebhooksThatCannotBeListedDoNotCountAsNone(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	r := newRename(w)
	answering := func(code int) *world {
		failing, _ := w.proxied(func(r sandboxtest.Request) sandboxtest.Action {
			if strings.HasSuffix(r.Path, "/validatingwebhookconfigurations") {
				return sandboxtest.Answer(code)
			}
			return sandboxtest.Pass()
		})
		return failing
	}
	wantText(t, answering(http.StatusBadRequest).opgrade(1, "plan", "op", r.v2).stderr, "looking for webhooks")
	warning := finding(t, answering(http.StatusForbidden).plan(0, "plan", "op", r.v2), check.Unchecked, check.Warn)
	wantText(t, warning.Fix, "list on validatingwebhookconfigurations")
}
