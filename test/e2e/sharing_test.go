package e2e

import (
	"net/http"
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
)

const installationLabel = `{.metadata.labels.opgrade\.dev/installation}`

// racedByOther returns the world in which the installation "other" applies a file just before the first matching request.
func (w *world) racedByOther(match func(sandboxtest.Request) bool, file string) *world {
	raced, _ := w.proxied(sandboxtest.Once(match, sandboxtest.First(func() {
		if r := w.run(w.t.Context(), "", "apply", "other", "--yes", file); r.status != 0 {
			w.t.Error(r)
		}
	})))
	return raced
}

func readOf(path string) func(sandboxtest.Request) bool {
	return func(r sandboxtest.Request) bool { return r.Method == http.MethodGet && strings.Contains(r.Path, path) }
}

func TestOnlyOneInstallationWinsAnObject(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		exists bool
		at     func(sandboxtest.Request) bool
		status int
	}{
		"both create it":                   {at: writeTo("configmaps/shared"), status: 1},
		"both adopt it":                    {exists: true, at: writeTo("configmaps/shared"), status: 1},
		"the other starts during the plan": {at: readOf("/configmaps"), status: 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			if c.exists {
				w.create(configMap("shared", ""))
			}
			mine, theirs := w.file(configMap("shared", "a: mine")), w.file(configMap("shared", "a: theirs"))
			wantText(t, w.racedByOther(c.at, theirs).opgrade(c.status, applyCommand(mine)...).String(), "the installation other")
			finding(t, w.plan(2, applyCommand(mine)...), check.ForeignOwner, check.Block)
			if c.status == 1 {
				w.opgrade(0, "uninstall", "op", "--yes")
			}
			w.wantField("configmap/shared", "{.data.a} "+installationLabel, "theirs other")
		})
	}
}

func TestAToolThatTakesAnObjectAfterThePlanKeepsIt(t *testing.T) {
	t.Parallel()
	for name, next := range map[string]string{"update": configMap("settings", "a: new"), "prune": configMap("other", "")} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.apply(w.file(configMap("settings", "a: old")))
			helm := w.meanwhile("annotate", "configmap/settings", "meta.helm.sh/release-name=shop")
			raced, _ := w.proxied(sandboxtest.Once(writeTo("configmaps/settings"), helm))
			wantText(t, raced.opgrade(1, applyCommand(w.file(next))...).stderr, "taken over by Helm")
			w.wantField("configmap/settings", "{.data.a}", "old")
		})
	}
}

// Kubernetes makes some objects by itself, such as a new namespace's default service account.
func TestACreateCompletesAnObjectThatNobodyManages(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	raced, _ := w.proxied(sandboxtest.Once(writeTo("configmaps/new"), w.meanwhile("create", "configmap", "new", "--from-literal=b=c")))
	raced.apply(w.file(configMap("new", "a: b")))
	w.wantField("configmap/new", "{.data.a} {.data.b} "+installationLabel, "b c op")
}

func TestInstallationsShareANamespace(t *testing.T) {
	t.Parallel()
	const shared = "namespace/$NS-shared"
	inShared := func(w *world, name, labels string) string {
		return w.file(
			"{apiVersion: v1, kind: Namespace, metadata: {name: $NS-shared, labels: {"+labels+"}}}",
			"{apiVersion: v1, kind: ConfigMap, metadata: {name: "+name+", namespace: $NS-shared}}",
		)
	}
	for name, at := range map[string]func(sandboxtest.Request) bool{
		"the other is there before the plan": readOf("/api"),
		"the other starts during the plan":   readOf("-shared"),
		"both create it":                     writeTo("-shared"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			mine, theirs := inShared(w, "mine", "both: op, mine: a"), inShared(w, "theirs", "both: other, theirs: a")
			const labels = "{.metadata.labels['both','mine','theirs']} " + installationLabel
			w.racedByOther(at, theirs).apply(mine)
			w.wantField(shared, labels, "other a a other")
			w.wantIdle(applyCommand(mine)...)

			p := w.apply(inShared(w, "mine", "both: op, mine: b"))
			wantText(t, strings.Join(p.Notes, "\n"), "shared with the installation other", "metadata.labels")
			theirs = inShared(w, "theirs", "both: other, theirs: b")
			w.opgrade(0, "apply", "other", "--yes", theirs)
			w.wantField(shared, labels, "other b b other")

			w.opgrade(0, "uninstall", "other", "--yes", "--delete-crds")
			w.wantField(shared, "{.status.phase}", "Active")
			w.wantIdle(applyCommand(inShared(w, "mine", "both: op, mine: b"))...)
			w.wantField(shared, labels, "other b b other")
		})
	}
}
