package gitops_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source/gitops"
	"opgrade.dev/opgrade/internal/testutil/expect"
	"opgrade.dev/opgrade/internal/testutil/imagetest"
)

func TestChartsAgreeWithHelmTemplate(t *testing.T) {
	charts := serve(t, helmRepository(t, "1.0.0", "1.1.0", "2.0.0"))
	common := files{
		"cluster/source.yaml": fluxSource("HelmRepository", "charts", "url: "+charts.URL) +
			configMap("values", `{values.yaml: "{replicas: 2, limits: {cpu: 2}, zone: a}", zone: b}`),
		"first.yaml":  "{replicas: 2, limits: {cpu: 2}, zone: a}",
		"inline.yaml": "{replicas: 3, limits: {memory: null}}",
		"note.txt":    "a, b\n",
		"wrapper/Chart.yaml": "apiVersion: v2\nname: wrapper\nversion: 1.0.0\ndependencies:\n" +
			"- {name: widget, version: ^1.0.0, repository: '" + charts.URL + "'}\n" +
			"- {name: part, version: 1.0.0, repository: 'file://../part'}\n",
		"wrapper/values.yaml":            "widget: {replicas: 5}\n",
		"wrapper/.helmignore":            "ignored.yaml\n",
		"wrapper/templates/ignored.yaml": configMap("ignored", "{}"),
		"part/Chart.yaml":                "apiVersion: v2\nname: part\nversion: 1.0.0\n",
		"part/templates/a.yaml":          configMap("part", "{}"),
	}
	remote := []string{"widget", "--repo", charts.URL}
	for name, test := range map[string]struct {
		declaration string
		helm        []string
	}{
		"a HelmRelease with a range and valuesFrom": {
			declaration: widgetRelease("u", "1.x", `releaseName: r
targetNamespace: apps
valuesFrom:
- {kind: ConfigMap, name: values}
- {kind: ConfigMap, name: values, valuesKey: zone, targetPath: zone}
- {kind: Secret, name: absent, optional: true}
values: {replicas: 3, limits: {memory: null}}`),
			helm: append(remote, "--version", "1.x", "-f", "first.yaml", "-f", "inline.yaml", "--set", "zone=b"),
		},
		"a HelmRelease of a folder with dependencies": {
			declaration: helmRelease("u", "releaseName: r\ntargetNamespace: apps\n"+
				"chart: {spec: {chart: ./wrapper, sourceRef: {kind: GitRepository, name: flux-system}}}"),
			helm: []string{"./wrapper", "--dependency-update"},
		},
		"an Application with values from another source": {
			declaration: application("u", `sources:
- repoURL: `+charts.URL+`
  chart: widget
  targetRevision: 2.0.0
  helm:
    releaseName: r
    valueFiles: [$values/first.yaml, absent.yaml]
    ignoreMissingValueFiles: true
    values: "dropped: true"
    valuesObject: {replicas: 3, limits: {memory: null}}
    parameters:
    - {name: id, value: "7", forceString: true}
    - {name: count, value: "7"}
    - {name: app, value: "$ARGOCD_APP_NAME,x"}
    fileParameters: [{name: note, path: $values/note.txt}]
- {repoURL: `+ownURL+`, ref: values}`),
			helm: append(remote, "--version", "2.0.0", "-f", "first.yaml", "-f", "inline.yaml",
				"--set-string", "id=7", "--set", `count=7,app=u\,x`, "--set-file", "note=note.txt"),
		},
		"an Application of a folder with dependencies": {
			declaration: application("u", "source: {repoURL: "+ownURL+", path: wrapper, "+
				"helm: {releaseName: r, valueFiles: [../first.yaml, /inline.yaml]}}"),
			helm: []string{"./wrapper", "--dependency-update", "-f", "first.yaml", "-f", "inline.yaml"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			repository := common.with(files{"cluster/u.yaml": test.declaration})
			want := run(t, repository.tree(t).Dir, "helm",
				append([]string{"template", "r", "--namespace", "apps", "--include-crds"}, test.helm...)...)
			got := repository.expand(t).render(t, "u")
			expect.Equal(t, byID(got.Objects, got.CRDs, got.Hooks), byID(decode(t, want[strings.Index(want, "---"):])))
			expect.Equal(t, ids(got.Hooks), []string{"Job/apps/migrate"})
		})
	}
}

// settings returns a field of the ConfigMap that the chart "widget" renders.
func settings(r *gitops.Rendered, field string) string {
	return kube.Field[string](r.Objects[len(r.Objects)-1].Object, "data", field)
}

func TestPostRenderersAndValuesFiles(t *testing.T) {
	charts := serve(t, helmRepository(t, "1.0.0"))
	rendered := files{"cluster/all.yaml": fluxSource("HelmRepository", "charts", "url: "+charts.URL) +
		fluxSource("HelmChart", "c", "chart: widget\nvaluesFiles: [values-big.yaml]\n"+
			"sourceRef: {kind: HelmRepository, name: charts}") +
		helmRelease("u", `chartRef: {kind: HelmChart, name: c}
commonMetadata: {labels: {team: x}}
postRenderers:
- kustomize:
    patches: [{target: {name: ".*"}, patch: '[{"op": "add", "path": "/patched", "value": "yes"}]'}]`),
	}.expand(t).render(t, "u")
	expect.Equal(t, settings(rendered, "values"), `{"replicas":9}`)
	expect.Equal(t,
		[]any{rendered.Objects[0].Object["patched"], rendered.Hooks[0].Object["patched"],
			rendered.CRDs[0].Object["patched"]},
		[]any{"yes", "yes", nil})
	expect.Equal(t, rendered.Objects[0].GetLabels(), map[string]string{"team": "x"})
}

func TestValuesThatCannotBeRead(t *testing.T) {
	charts := serve(t, helmRepository(t, "1.0.0"))
	release := func(name string) string {
		return widgetRelease(name, "1.0.0", "valuesFrom: [{kind: Secret, name: "+name+"}]")
	}
	u := files{"cluster/all.yaml": fluxSource("HelmRepository", "charts", "url: "+charts.URL) +
		release("absent") +
		release("sops") + secretWith("sops", "{values.yaml: 'ENC[AES256_GCM,data:abc]'}") +
		release("sealed") +
		object("bitnami.com/v1alpha1", "SealedSecret", "flux-system", "sealed", "encryptedData: {values.yaml: abc}") +
		release("broken") + secretWith("broken", "{values.yaml: 'a: *"+secret+"'}") +
		release("rejected") + secretWith("rejected", "{values.yaml: '{reject: true, password: "+secret+"}'}"),
	}.expand(t)
	u.fails(t, "absent", "values.yaml of Secret/flux-system/absent")
	u.fails(t, "broken", "Secret/flux-system/broken")
	u.fails(t, "rejected", "does not render")
	for _, name := range []string{"sops", "sealed"} {
		expect.Equal(t, u.render(t, name).ChartVersion, "1.0.0")
		expectWarning(t, u[name], "encrypted")
	}
}

func TestEachDownloadHappensOnce(t *testing.T) {
	charts := serve(t, helmRepository(t, "1.0.0", "1.1.0"))
	repository := files{"cluster/all.yaml": fluxSource("HelmRepository", "charts", "url: "+charts.URL) +
		widgetRelease("a", "1.1.0", "") + widgetRelease("b", "^1.0.0", "") + widgetRelease("old", "1.0.0", "")}
	options := gitops.Options{Hosts: []string{charts.host()}, CacheDir: t.TempDir()}
	e := newExpander(t, options)
	before, after := repository.expandWith(t, e), repository.expandWith(t, e)
	expect.Equal(t, charts.counts(), map[string]int{})
	var group sync.WaitGroup
	for _, u := range []*gitops.Unit{before["a"], before["b"], after["a"], after["b"]} {
		group.Go(func() {
			if rendered, err := u.Render(t.Context()); err != nil || rendered.ChartVersion != "1.1.0" {
				t.Errorf("%s: got %v, %v", u.ID, rendered, err)
			}
		})
	}
	group.Wait()
	expect.Equal(t, charts.counts(), map[string]int{"/index.yaml": 1, "/widget-1.1.0.tgz": 1})

	repository.expandWith(t, newExpander(t, options)).render(t, "b")
	options.Offline = true
	offline := repository.expandWith(t, newExpander(t, options))
	offline.render(t, "b")
	offline.fails(t, "old", "widget 1.0.0", "not in the cache")
	expect.Equal(t, charts.counts(), map[string]int{"/index.yaml": 2, "/widget-1.1.0.tgz": 1})

	cached, err := filepath.Glob(filepath.Join(options.CacheDir, "sha256", "*"))
	expect.NoError(t, err)
	for _, name := range cached {
		expect.NoError(t, os.WriteFile(name, []byte("damaged"), 0o600))
	}
	repository.expandWith(t, newExpander(t, options)).fails(t, "a", "not in the cache")
}

func push(t *testing.T, ref, mediaType string, content files) string {
	t.Helper()
	artifact, err := mutate.AppendLayers(empty.Image, static.NewLayer(content.archive(t), types.MediaType(mediaType)))
	expect.NoError(t, err)
	return imagetest.Push(t, ref, artifact)
}

func TestRegistries(t *testing.T) {
	const chartLayer = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
	registry := imagetest.Registry(t)
	first := push(t, registry+"/charts/widget:1.0.0", chartLayer, widgetChart("1.0.0").under("widget"))
	second := push(t, registry+"/charts/widget:1.1.0", chartLayer, widgetChart("1.1.0").under("widget"))
	push(t, registry+"/manifests:latest", "application/vnd.cncf.flux.content.v1.tar+gzip",
		files{"a/w.yaml": widget("a", "x: 1")})
	byRef := func(name, ref string) string {
		return fluxSource("OCIRepository", name, "url: oci://"+registry+"/charts/widget\nref: "+ref) +
			helmRelease(name, "chartRef: {kind: OCIRepository, name: "+name+"}")
	}
	repository := files{"cluster/all.yaml": byRef("range", "{semver: '>=1.0.0', tag: 1.0.0}") +
		byRef("digest", "{digest: '"+first+"', semver: '*'}") +
		fluxSource("HelmRepository", "charts", "type: oci\nurl: oci://"+registry+"/charts") +
		widgetRelease("named", "1.x", "") +
		application("argo", "source: {repoURL: '"+registry+"/charts', chart: widget, targetRevision: 1.0.0}") +
		application("argo-oci", "source: {repoURL: 'oci://"+registry+
			"/charts/widget', path: ., targetRevision: 1.1.0}") +
		fluxSource("OCIRepository", "manifests", "url: oci://"+registry+"/manifests") +
		kustomization("manifests", "path: ./a\nsourceRef: {kind: OCIRepository, name: manifests}"),
	}
	options := gitops.Options{Hosts: []string{registry}, CacheDir: t.TempDir()}
	for _, options.Offline = range []bool{false, true} {
		u := repository.expandWith(t, newExpander(t, options))
		for name, want := range map[string]string{
			"range": "1.1.0+" + second[7:19], "digest": "1.0.0+" + first[7:19],
			"named": "1.1.0", "argo": "1.0.0", "argo-oci": "1.1.0",
		} {
			expect.Equal(t, settings(u.render(t, name), "chart"), want)
		}
		expect.Equal(t, ids(u.render(t, "manifests").Objects), []string{"Widget/apps/a"})
	}
}

func TestOtherGitRepositories(t *testing.T) {
	dir := files{
		"base/kustomization.yaml": "resources: [w.yaml]\n", "base/w.yaml": widget("a", "size: 1"),
		".gitattributes": "w.yaml export-ignore\n",
	}.tree(t).Dir
	git := func(args ...string) {
		run(t, dir, "git", append([]string{"-c", "user.name=a", "-c", "user.email=a@example.com"}, args...)...)
	}
	git("init", "--initial-branch=main")
	git("add", ".")
	git("commit", "-m", "First")
	git("tag", "-a", "-m", "First", "v1.0.0")
	expect.NoError(t, os.WriteFile(filepath.Join(dir, "base/w.yaml"), []byte(widget("a", "size: 2")), 0o600))
	git("commit", "-am", "Second")
	git("update-server-info")
	remote := httptest.NewServer(http.StripPrefix("/team/other.git",
		http.FileServer(http.Dir(filepath.Join(dir, ".git")))))
	t.Cleanup(remote.Close)
	url, download := remote.URL+"/team/other.git", serve(t, files{"b.yaml": widget("b", "size: 3")})

	repository := files{
		"cluster/all.yaml": fluxSource("GitRepository", "other", "url: "+url+"\nref: {semver: 1.x}") +
			kustomization("flux", "path: ./base\nsourceRef: {kind: GitRepository, name: other}") +
			application("argo", "source: {repoURL: "+url+", path: base}") +
			application("absent", "source: {repoURL: "+url+", path: base, targetRevision: --help}") +
			kustomization("base", "path: ./base") + kustomization("file", "path: ./file"),
		"base/kustomization.yaml": "namePrefix: p-\nresources: ['" + url + "//base?ref=v1.0.0']\n",
		"file/kustomization.yaml": "resources: ['" + download.URL + "/b.yaml']\n",
	}
	hosts, err := repository.tree(t).Hosts()
	expect.NoError(t, err)
	options := gitops.Options{Hosts: hosts, CacheDir: t.TempDir()}
	for _, options.Offline = range []bool{false, true} {
		u := repository.expandWith(t, newExpander(t, options))
		for name, want := range map[string]int64{"flux": 1, "argo": 2, "base": 1, "file": 3} {
			rendered := u.render(t, name)
			expect.Equal(t, kube.Field[int64](rendered.Objects[0].Object, "spec", "size"), want)
			expect.Equal(t, len(rendered.Positions), 0)
		}
		u.fails(t, "absent", "no such branch or tag")
		remote.Close()
	}
}
