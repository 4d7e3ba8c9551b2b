package e2e

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"
)

// rebuilds returns a catalog with one rebuild of 1.0.0 for each image tag. Each replaces the one before.
func (w *world) rebuilds(tags ...string) string {
	var releases []cogRelease
	for i, tag := range tags {
		releases = append(releases, cogRelease{
			version: fmt.Sprint("1.0.0-", i+1),
			edges:   fmt.Sprint("replaces: cog.v1.0.0-", i),
			pairs:   []string{"name: cog.v", "name: cog-v", "version: $VERSION", "version: 1.0.0", "cog:$VERSION", "cog:" + tag},
		})
	}
	catalog := strings.ReplaceAll(w.catalogOf(releases...), "cog.v", "cog-v")
	return regexp.MustCompile(`version: 1\.0\.0-(\d)`).ReplaceAllString(catalog, "version: 1.0.0, release: '$1'")
}

// forgetCSV leaves a revision as opgrade wrote it before it recorded the CSV.
func (w *world) forgetCSV(secret string) {
	w.t.Helper()
	summary := decode[map[string]any](w.t,
		w.Kubectl(w.t, "-n", w.state, "get", "secret", secret, "-o", `jsonpath={.metadata.annotations.opgrade\.dev/summary}`))
	delete(summary, "csv")
	text, _ := json.Marshal(summary) // It came from JSON.
	w.Kubectl(w.t, "-n", w.state, "annotate", "--overwrite", "secret", secret, "opgrade.dev/summary="+string(text))
}

func TestAWalkTellsRebuildsApart(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	catalog := w.file(w.rebuilds("a", "b", "c", "c"))
	path := func(flags ...string) []string {
		args := applyCommand(append(flags, "--catalog", catalog, "--package", "cog", "-o", "json")...)
		return decode[walkOutput](t, w.opgrade(0, args...).stdout).Path
	}
	path("--version", "cog-v1.0.0-2")
	w.forgetCSV("opgrade.op.v1")
	w.wantList("from a revision without a CSV", path("--version", "1.0.0"), "cog-v1.0.0-3", "cog-v1.0.0-4")
	w.wantList("at the head", path())
	w.opgrade(0, "rollback", "op", "--yes")
	w.wantImage("example.com/cog:b")
	w.wantList("after a rollback", path(), "cog-v1.0.0-3", "cog-v1.0.0-4")
}

func TestAPolicyTellsRebuildsApart(t *testing.T) {
	t.Parallel()
	g := newGoverned(t, "1m")
	g.content.Store(new(g.rebuilds("a", "b", "c")))
	g.opgrade(0, "apply", "cog", "--catalog", g.url, "--version", "cog-v1.0.0-2", "--yes")
	g.opgrade(0, "apply", "cog", "--catalog", g.url, "--yes")
	g.govern()
	g.await("is=Compliant installed=cog-v1.0.0-3", "NoInstallPlansRequiringApproval")
	g.opgrade(0, "rollback", "cog", "--yes")
	g.await("installed=cog-v1.0.0-2", "pending=cog-v1.0.0-3:RolledBack")
	g.settle(installed100, "upgrade 1.0.0 succeeded", rolledBack)
}
