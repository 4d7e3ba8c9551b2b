package e2e

import (
	"testing"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/release/plan"
)

// chain returns releases of which each replaces the one before.
func chain(versions ...string) []cogRelease {
	var releases []cogRelease
	for i, version := range versions {
		releases = append(releases, cogRelease{version: version})
		if i > 0 {
			releases[i].edges = "replaces: cog.v" + versions[i-1]
		}
	}
	return releases
}

type walkOutput struct {
	plan.Plan
	Path  []string
	Plans []plan.Plan
}

func (w *world) walk(status int, verb string, releases []cogRelease, flags ...string) walkOutput {
	w.t.Helper()
	args := append([]string{verb, "op", "--catalog", w.file(w.catalogOf(releases...)), "--package", "cog", "-o", "json"}, flags...)
	if verb == "apply" {
		args = append(args, "--yes")
	}
	return decode[walkOutput](w.t, w.opgrade(status, args...).stdout)
}

func TestApplyWalksACatalog(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	releases := chain("1.0.0", "1.1.0", "1.2.0", "2.0.0", "2.1.0")
	releases[3].pairs = []string{colour, ""}
	w.wantList("first install", w.walk(0, "apply", releases, "--version", "1.0.0").Path, "cog.v1.0.0")
	w.createCog()

	planned := w.walk(0, "plan", releases)
	w.wantList("planned", append(planned.Path, planned.To), "cog.v1.1.0", "cog.v1.2.0", "cog.v2.0.0", "cog.v2.1.0", "1.1.0")
	catalog := []string{"--catalog", w.file(w.catalogOf(releases...)), "--package", "cog"}
	wantText(t, w.opgrade(1, applyCommand(append(catalog, "--expect", planned.Digest)...)...).stderr, "--version 1.1.0")
	w.walk(0, "apply", releases, "--version", "1.1.0", "--expect", planned.Digest)

	stopped := w.walk(1, "apply", releases) // Status 2 would promise that nothing was written.
	finding(t, &stopped.Plan, check.DataLoss, check.Block)
	if len(stopped.Plans) != 2 || !stopped.Blocked {
		t.Errorf("want two plans, the last blocked: %+v", stopped)
	}
	w.wantList("history", w.versions("op"), "install 1.0.0 succeeded", "upgrade 1.1.0 succeeded", "upgrade 1.2.0 succeeded")
	w.walk(2, "apply", releases)
	w.wantField(oneCog, "{.spec.colour}", "red")
	w.wantIdle(applyCommand(append(catalog, "--version", "1.2.0")...)...)
	wantText(t, w.opgrade(1, applyCommand(append(catalog, "--version", "1.0.0")...)...).stderr, "opgrade rollback")
}

func TestAWalkWaitsAtEachHop(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	releases := chain("1.0.0", "1.1.0", "1.2.0")
	releases[1].pairs = []string{"example.com/cog", "example.com/broken"}
	w.walk(0, "apply", releases, "--version", "1.0.0")
	w.walk(1, "apply", releases, "--no-wait", "--timeout", "1s")
	w.wantList("history", w.versions("op"), "install 1.0.0 succeeded", "upgrade 1.1.0 failed")
}

func TestAWalkStartsFromWhatAnotherToolInstalled(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.create(cogs, operator)
	w.wantList("path", w.walk(0, "plan", chain("1.0.0", "1.1.0", "1.2.0")).Path, "cog.v1.1.0", "cog.v1.2.0")
}

func TestCatalogFlags(t *testing.T) {
	t.Parallel()
	w := newOfflineWorld(t)
	catalog := w.file(w.catalogOf(chain("1.0.0")...))
	for want, args := range map[string][]string{
		"need --catalog":    {"op", "release.yaml", "--package", "cog"},
		"not both":          {"op", "release.yaml", "--catalog", catalog},
		`no package "op"`:   {"op", "--catalog", catalog},
		`no channel "fast"`: {"cog", "--catalog", catalog, "--channel", "fast"},
	} {
		wantText(t, w.opgrade(1, append([]string{"plan"}, args...)...).stderr, want)
	}
}
