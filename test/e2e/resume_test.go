package e2e

import (
	"fmt"
	"testing"
)

// story is three releases. The second recreates the Deployment, switches its strategy, and renames a ConfigMap.
type story struct{ v1, v2, v3 string }

func newStory(w *world) story {
	second := operatorAt("2.0.0", "{app: operator}", "{app: operator, tier: control}", "[--level, info]", "[--level=info, --new]")
	sidekick := replace(operator, "operator", "sidekick")
	recreating := replace(sidekick, "  replicas: 1", "  replicas: 1\n  strategy: {type: Recreate}")
	return story{
		v1: w.file(operator, sidekick, configMap("old", "a: b"), configMap("settings", "mode: slow, stale: x")),
		v2: w.file(second, recreating, configMap("new", "a: b"), configMap("settings", "mode: fast")),
		v3: w.file(replace(second, "2.0.0", "3.0.0"), sidekick, configMap("settings", "mode: faster")),
	}
}

func (story) edit(w *world) {
	w.addFlag("deployment/operator", "--debug")
	w.kubectl("patch", "deployment/operator", "-p",
		`{"spec":{"replicas":3,"template":{"spec":{"nodeSelector":{"pool":"infra"},"containers":[{"name":"manager","resources":{"requests":{"cpu":null}}}]}}}}`)
	w.kubectl("patch", "configmap/settings", "-p", `{"data":{"mine":"yes"}}`)
}

// state is the objects and the edits that status finds, and with history the revisions too.
func (s story) state(history bool) func(*world) any {
	return func(w *world) any {
		state := map[string]any{"objects": w.snapshot(s.v1, s.v2, s.v3), "edits": outcomes(w.plan(0, "status", "op"))}
		for _, r := range w.history("op") {
			if history {
				state[fmt.Sprint("revision ", r.Number)] = []any{r.Status, r.Operation, r.Version}
			}
		}
		return state
	}
}

func applyCommand(args ...string) []string { return append([]string{"apply", "op", "--yes"}, args...) }

// editedStory installs the first release with opgrade, and edits it.
func editedStory(w *world) story {
	s := newStory(w)
	w.apply(s.v1)
	s.edit(w)
	return s
}

func TestCutUpgrade(t *testing.T) {
	t.Parallel()
	cutScenario{setUp: func(w *world) cutRun {
		s := editedStory(w)
		return cutRun{command: applyCommand(s.v2), state: s.state(true)}
	}}.run(t)
}

func TestCutInstall(t *testing.T) {
	t.Parallel()
	cutScenario{sample: 3, setUp: func(w *world) cutRun {
		s := newStory(w)
		return cutRun{command: applyCommand(s.v1), state: s.state(true)}
	}}.run(t)
}

func TestCutAdoption(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string]func(story) []string{
		"with a base": func(s story) []string { return []string{"--base", s.v1} },
		"without":     func(story) []string { return []string{"--on-conflict", "keep"} },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cutScenario{sample: 4, setUp: func(w *world) cutRun {
				s := newStory(w)
				w.kubectl("create", "-f", s.v1)
				s.edit(w)
				return cutRun{command: applyCommand(append(flags(s), s.v2)...), state: s.state(true)}
			}}.run(t)
		})
	}
}

func TestCutRollback(t *testing.T) {
	t.Parallel()
	cutScenario{sample: 3, setUp: func(w *world) cutRun {
		s := editedStory(w)
		w.apply(s.v2)
		return cutRun{command: []string{"rollback", "op", "--yes"}, state: s.state(true)}
	}}.run(t)
}

func TestCutUpgradeThenRollBack(t *testing.T) {
	t.Parallel()
	cutScenario{sample: 4, setUp: func(w *world) cutRun {
		s := editedStory(w)
		return cutRun{command: applyCommand(s.v2), next: []string{"rollback", "op", "1", "--yes"}, state: s.state(false)}
	}}.run(t)
}

func TestCutUpgradeThenNewerRelease(t *testing.T) {
	t.Parallel()
	cutScenario{sample: 4, setUp: func(w *world) cutRun {
		s := editedStory(w)
		return cutRun{command: applyCommand(s.v2), next: applyCommand(s.v3), state: s.state(false)}
	}}.run(t)
}

func TestCutUninstall(t *testing.T) {
	t.Parallel()
	cutScenario{sample: 2, setUp: func(w *world) cutRun {
		s := editedStory(w)
		state := func(w *world) any {
			return []any{w.snapshot(s.v1), w.kubectl("get", "secrets", "-n", w.state, "-o", "name")}
		}
		return cutRun{command: []string{"uninstall", "op", "--yes"}, state: state, fruitless: "no such installation"}
	}}.run(t)
}
