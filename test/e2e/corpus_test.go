package e2e

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/blang/semver/v4"
	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
	"opgrade.dev/opgrade/internal/testutil/corpus"
)

// installer is a way in which a first release gets onto a cluster.
type installer struct {
	name    string
	kubectl []string
	// base says that the upgrade is given the first release as --base.
	base bool
}

func installers() []installer {
	return []installer{
		{name: "opgrade"},
		{name: "create", kubectl: []string{"create"}},
		{name: "server-side", kubectl: []string{"apply", "--server-side"}},
		{name: "client-side", kubectl: []string{"apply"}},
		{name: "create with base", kubectl: []string{"create"}, base: true},
	}
}

// TestCorpusUpgrades upgrades each real release to the next. The pairs take turns with the installers,
// and with OPGRADE_ALL_FAULTS set every pair has every one.
func TestCorpusUpgrades(t *testing.T) {
	t.Parallel()
	for _, operator := range []string{"olm", "manifests/metallb", "manifests/prometheus-operator"} {
		t.Run(operator, func(t *testing.T) {
			t.Parallel()
			releases, err := filepath.Glob(filepath.Join(corpus.Path(t, "corpus/"+operator), "v*"))
			if err != nil || len(releases) < 2 {
				t.Fatalf("found the releases %v: %v", releases, err)
			}
			slices.SortFunc(releases, func(a, b string) int { return versionOf(a).Compare(versionOf(b)) })
			w := newPrivateWorld(t)
			for i, to := range releases[1:] {
				w.apply(to, "--no-wait")
				fresh := w.snapshot(to)
				w.wipe(to)
				for j, how := range installers() {
					if allFaults() || j == (i+len(operator))%len(installers()) {
						t.Run(filepath.Base(to)+" "+how.name, func(t *testing.T) { w.in(t).upgradeEqualsFresh(how, releases[i], to, fresh) })
					}
				}
			}
		})
	}
}

func versionOf(path string) semver.Version {
	return semver.MustParse(strings.TrimSuffix(strings.TrimPrefix(filepath.Base(path), "v"), ".yaml"))
}

func (w *world) upgradeEqualsFresh(how installer, from, to string, fresh map[string]map[string]any) {
	defer w.wipe(from, to)
	w.installWith(how, from)
	args := []string{to, "--no-wait"}
	if how.base {
		args = append(args, "--base", from)
	}
	p := w.apply(args...)
	w.wantList("edits", outcomes(p))

	got := w.snapshot(to)
	if how.base || how.kubectl == nil {
		got = w.snapshot(from, to)
	}
	for _, c := range p.Changes {
		if c.Action == plan.Retain {
			delete(got, c.Object.String())
		}
	}
	if diff := cmp.Diff(fresh, got); diff != "" {
		w.t.Errorf("the objects differ from a fresh install's (-fresh +upgraded):\n%s", diff)
	}
	w.wantIdle(applyCommand(args...)...)
}

func (w *world) installWith(how installer, release string) {
	if how.kubectl == nil {
		w.apply(release, "--no-wait")
		return
	}
	files := []string{release}
	if info, err := os.Stat(release); err == nil && info.IsDir() {
		files = []string{filepath.Join(release, "crds.yaml"), filepath.Join(release, "olm.yaml")}
	}
	for i, file := range files {
		_, err := w.TryKubectl(w.t, "", append(slices.Clone(how.kubectl), "-f", file)...)
		if err != nil && strings.Contains(err.Error(), "metadata.annotations: Too long") {
			_, err = w.TryKubectl(w.t, "", "create", "-f", file) // As users must, for the one CRD that is too large.
			if strings.Contains(err.Error(), "AlreadyExists") {
				err = nil
			}
		}
		if err != nil {
			w.t.Fatal(err)
		}
		if i < len(files)-1 {
			w.awaitCRD("--filename=" + file)
		}
	}
}

// wipe removes releases and their revisions, which is quicker than starting another sandbox.
func (w *world) wipe(releases ...string) {
	w.t.Helper()
	w.run(w.t.Context(), "", "uninstall", "op", "--orphan", "--yes")
	client := w.client()
	for _, at := range slices.Backward(w.addresses(releases...)) {
		if err := client.Write().Delete(w.t.Context(), at, metav1.Preconditions{}); err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
			w.t.Fatal(err)
		}
	}
	sandboxtest.Eventually(w.t, func() error {
		if left := w.snapshot(releases...); len(left) > 0 {
			return fmt.Errorf("still there: %v", slices.Collect(maps.Keys(left)))
		}
		return nil
	})
}
