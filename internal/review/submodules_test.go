package review

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/source/manifest"
	"opgrade.dev/opgrade/internal/testutil/expect"
	"opgrade.dev/opgrade/internal/testutil/gittest"
)

const appsUnchecked = "block unchecked:Kustomization/flux-system/apps"

// stageSubmodule records a submodule's commit, and leaves its folder as it is.
func (f *fixture) stageSubmodule(dir, commit string) {
	expect.NoError(f.t, os.MkdirAll(filepath.Join(f.Dir, dir), 0o700))
	f.Git("update-index", "--add", "--cacheinfo", "160000,"+commit+","+dir)
}

func TestABumpOfASubmoduleThatIsNotCheckedOutIsUnchecked(t *testing.T) {
	const units, kustomization = "clusters/prod/units.yaml", "apps/kustomization.yaml"
	const argo = "{apiVersion: argoproj.io/v1alpha1, metadata: {name: apps, namespace: argocd}, "
	const repo = "repoURL: 'https://git.example.invalid/fleet'"
	for _, c := range []struct{ name, file, content, link, want string }{
		{name: "path", file: units, content: fluxKustomization("apps", "apps/vendor", ""), want: appsUnchecked},
		{name: "path in it", file: units, content: fluxKustomization("apps", "apps/vendor/a", ""), want: appsUnchecked},
		{name: "folder above it", file: "apps/a.yaml", want: appsUnchecked},
		{name: "base", file: kustomization, content: "resources: [vendor/base]", want: appsUnchecked},
		{name: "patch", file: kustomization, content: "patches: [{path: vendor/patch.yaml}]", want: appsUnchecked},
		{name: "link", file: kustomization, content: "resources: [link]", link: "vendor/a.yaml", want: appsUnchecked},
		{
			name: "optional component", file: units, want: appsUnchecked,
			content: fluxKustomization("apps", "infra", "components: [../apps/vendor/a]\n  ignoreMissingComponents: true"),
		},
		{
			name: "optional component of an Application", file: units, want: "block unchecked:Application/argocd/apps",
			content: argo + "kind: Application, spec: {source: {" + repo + ", path: infra, " +
				"kustomize: {components: [../apps/vendor/a], ignoreMissingComponents: true}}}}",
		},
		{
			name: "generator", file: units, want: "block unchecked:ApplicationSet/argocd/apps",
			content: argo + "kind: ApplicationSet, spec: {generators: [{git: {" + repo + ", files: [{path: '**/a.json'}]}}]}}",
		},
		{name: "not needed by a broken unit", file: units, content: fluxKustomization("apps", "missing", "")},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newFixture(t, map[string]string{
				"infra/kustomization.yaml": "resources: [op.yaml]", "infra/op.yaml": deployment("a"), c.file: c.content,
			})
			f.Git("remote", "add", "origin", "https://git.example.invalid/fleet")
			if c.link != "" {
				expect.NoError(t, os.Symlink(c.link, filepath.Join(f.Dir, "apps", "link")))
			}
			f.stageSubmodule("apps/vendor", strings.Repeat("1", 40))
			f.Commit(nil)
			if f.review().Blocked {
				t.Error("a submodule that does not change blocks")
			}
			f.stageSubmodule("apps/vendor", strings.Repeat("2", 40))
			if c.want == "" {
				wantFindings(t, f.review())
			} else {
				wantFindings(t, f.review(), c.want)
			}
		})
	}
}

func TestASubmoduleThatIsCheckedOutIsCompared(t *testing.T) {
	upstream := gittest.New(t)
	old := upstream.Commit(map[string]string{"op.yaml": deployment("a")})
	next := upstream.Commit(map[string]string{"op.yaml": deployment("b")})
	f := newFixture(t, map[string]string{"infra/a.yaml": ""})
	f.Git("clone", upstream.Dir, "apps/vendor")
	f.Git("-C", "apps/vendor", "checkout", old)
	f.Commit(nil)
	expect.Equal(t, len(f.review().Clusters[0].Units), 0)

	f.stageSubmodule("apps/vendor", next)
	wantFindings(t, f.review(), appsUnchecked) // The checkout still has the old files.

	f.Git("-C", "apps/vendor", "checkout", next)
	wantFindings(t, f.review(), "block rejected:Deployment/shop/op")
}

func TestAChangeToAFileThatCannotBeReadIsUnchecked(t *testing.T) {
	f := newFixture(t, map[string]string{"infra/a.yaml": ""})
	link := filepath.Join(f.Dir, "apps", "out.yaml")
	expect.NoError(t, os.Symlink("../../a.yaml", link))
	large := strings.Repeat("\n", manifest.MaxSize)
	f.Commit(map[string]string{"infra/large.yaml": large + "a"})
	wantFindings(t, f.review())

	expect.NoError(t, os.Remove(link))
	expect.NoError(t, os.Symlink("../../b.yaml", link))
	f.Write(map[string]string{"infra/large.yaml": large + "b"})
	wantFindings(t, f.review(), "block unchecked:Kustomization/flux-system/infra", appsUnchecked)
}
