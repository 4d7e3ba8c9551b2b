package gitops_test

import (
	"errors"
	"io/fs"
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/source/gitops"
	"opgrade.dev/opgrade/internal/testutil/expect"
)

const localChart = "chart: {spec: {chart: ./chart, sourceRef: {kind: GitRepository, name: flux-system}}}"

func TestOnlyAllowedHostsAreContacted(t *testing.T) {
	other := serve(t, files{})
	named := serve(t, files{
		"redirect/index.yaml": "-> " + other.URL + "/index.yaml",
		"absolute/index.yaml": "entries: {widget: [{version: 1.0.0, urls: ['" + other.URL + "/widget.tgz']}]}",
		"oci/index.yaml": "entries: {widget: [{version: 1.0.0, urls: ['oci://" + other.host() +
			"/widget:1.0.0']}]}",
		"team/repo/info/refs": "-> " + other.URL + "/team/repo/info/refs",
		"v2/":                 "-> " + other.URL + "/v2/",
	})
	release := func(url string) files {
		return files{"cluster/u.yaml": fluxSource("HelmRepository", "charts", "url: "+url) +
			widgetRelease("u", "1.0.0", "")}
	}
	chart := func(more files) files {
		return widgetChart("1.0.0").with(more).under("chart").
			with(files{"cluster/u.yaml": helmRelease("u", localChart)})
	}
	built := func(text string, more files) files {
		return more.with(files{"cluster/u.yaml": kustomization("u", "path: ./apps"), "apps/kustomization.yaml": text})
	}
	const refused = "--allow-host "
	for name, test := range map[string]struct {
		files files
		want  string
	}{
		"a repository":           {files: release(other.URL), want: refused + other.host()},
		"a registry":             {files: release("oci://" + other.host()), want: refused},
		"a redirect":             {files: release(named.URL + "/redirect"), want: refused},
		"a registry's redirect":  {files: release("oci://" + named.host()), want: refused},
		"a URL in an index":      {files: release(named.URL + "/absolute"), want: refused},
		"a registry in an index": {files: release(named.URL + "/oci"), want: refused},
		"a host as the user":     {files: release("http://" + named.host() + "@" + other.host()), want: refused},
		"a dependency": {want: refused, files: chart(files{"Chart.yaml": "apiVersion: v2\nname: a\nversion: 1.0.0\n" +
			"dependencies: [{name: b, version: 1.0.0, repository: '" + other.URL + "'}]"})},
		"a schema": {want: refused, files: chart(files{"values.schema.json": `{"$ref": "` + other.URL + `/a.json"}`})},
		"a file of values": {want: refused, files: chart(nil).with(files{"cluster/u.yaml": application("u",
			"source: {repoURL: "+ownURL+", path: chart, helm: {valueFiles: ['"+other.URL+"/values.yaml']}}")})},
		"a remote resource":  {want: refused, files: built("resources: ['"+other.URL+"/a.yaml']", files{})},
		"a remote base":      {want: refused, files: built("bases: ['"+other.URL+"/team/repo//base']", files{})},
		"a redirect for Git": {want: "302", files: built("resources: ['"+named.URL+"/team/repo//base']", files{})},
		"a remote patch":     {want: "remote", files: built("patches: [{path: '"+other.URL+"/a.yaml'}]", files{})},
		"a generator's file": {
			want: "remote", files: built("configMapGenerator: [{name: a, files: ['a b="+other.URL+"/a']}]", files{}),
		},
		"a built-in plugin in a list": {want: "remote", files: built("transformers: [t.yaml]", files{
			"apps/t.yaml": "apiVersion: v1\nkind: List\nitems:\n" +
				"- {apiVersion: builtin, kind: PatchTransformer, metadata: {name: a}, path: '" + other.URL + "/a'}\n",
		})},
		"a built-in plugin that is itself built": {want: "write it out", files: built("transformers: [t]", files{
			"apps/t/t.yaml": "{apiVersion: builtin, kind: PatchTransformer, metadata: {name: a}}",
			"apps/t/kustomization.yaml": "resources: [t.yaml]\npatches:\n- target: {name: a}\n" +
				`  patch: '[{"op": "add", "path": "/path", "value": "` + other.URL + `/a"}]'`,
		})},
	} {
		t.Run(name, func(t *testing.T) {
			test.files.expandWith(t, newExpander(t, gitops.Options{Hosts: []string{named.host()}})).fails(t, "u",
				test.want)
			expect.Equal(t, other.counts(), map[string]int{})
		})
	}
}

func TestHosts(t *testing.T) {
	hosts, err := files{
		"a.yaml": "# url: https://comment.example.com\n" +
			fluxSource("HelmRepository", "a", "url: https://Charts.example.com/stable") +
			fluxSource("GitRepository", "b", "url: ssh://git@git.example.com:2222/team/b") +
			fluxSource("OCIRepository", "c", "url: oci://registry.example.com:5000/c") +
			helmRelease("d", "values: {url: 'https://values.example.com'}") +
			configMap("e", "{url: 'http://data.example.com'}"),
		"apps/templates/a.yaml":   "{{ range .Values.apps }}\n    repoURL: docker.io/team\n{{ end }}",
		"chart/Chart.yaml":        "home: https://home.example.com\ndependencies: [{repository: 'http://dependency.example.com'}]",
		"base/kustomization.yaml": "resources: [github.com/team/repo/base]",
		"README.md":               "repoURL: https://readme.example.com",
	}.tree(t).Hosts()
	expect.NoError(t, err)
	expect.Equal(t, hosts, []string{
		"charts.example.com:443", "dependency.example.com:80", "docker.io:443", "git.example.com:443", "github.com:443",
		"registry.example.com:5000",
	})
}

func TestBadUnitsSayWhy(t *testing.T) {
	const outside = "out of the repository"
	common := files{
		"../outside/a.yaml": configMap("a", "{a: "+secret+"}"), ".git/config": secret,
		"cluster/u.yaml": kustomization("u", "path: ./apps"),
	}.with(widgetChart("1.0.0").under("chart"))
	built := func(text string) files { return files{"apps/kustomization.yaml": text} }
	declared := func(text string) files { return files{"cluster/u.yaml": text} }
	argo := func(source string) files {
		return declared(application("u", "source: {repoURL: "+ownURL+", "+source+"}"))
	}
	for name, test := range map[string]struct {
		files files
		want  string
	}{
		"a path":             {files: declared(kustomization("u", "path: ../outside")), want: outside},
		"a resource":         {files: built("resources: [../../outside/a.yaml]"), want: outside},
		"a link to a file":   {files: files{"apps/a.yaml": "-> ../../outside/a.yaml"}, want: outside},
		"a link to a folder": {files: files{"apps": "-> ../outside"}, want: outside},
		"Git's own files":    {files: built("configMapGenerator: [{name: a, files: [../.git/config]}]"), want: outside},
		"a link to Git's own files": {
			files: built("configMapGenerator: [{name: a, files: [b]}]").with(files{"apps/b": "-> ../.git/config"}),
			want:  outside,
		},
		"a link in a chart": {
			files: declared(helmRelease("u", localChart)).with(files{"chart/a": "-> ../../outside/a.yaml"}),
			want:  outside,
		},
		"a file of values":   {files: argo("path: chart, helm: {valueFiles: [../../outside/a.yaml]}"), want: outside},
		"a local repository": {files: built("resources: ['file:///repository//base']"), want: "not an https"},
		"a kustomize plugin": {files: built(`generators: ['{apiVersion: a/v1, kind: ksops, metadata: {name: a}}']`),
			want: "ksops"},
		"an Argo CD plugin": {files: argo("path: chart, plugin: {name: vault}"), want: "plugin vault"},
		"a Helm plugin": {files: argo("path: chart, helm: {valueFiles: ['secrets://a.yaml']}"),
			want: "Helm plugin"},
		"Jsonnet":        {files: argo("path: apps").with(files{"apps/a.jsonnet": "{}"}), want: "Jsonnet"},
		"a missing path": {want: "apps: no such file"},
		"a missing source": {files: declared(widgetRelease("u", "1.0.0", "")),
			want: "HelmRepository/flux-system/charts"},
		"stray values": {files: files{"apps/values.yaml": "password: " + secret}, want: "apps/values.yaml"},
		"a duplicate": {files: files{"apps/a.yaml": widget("a", "x: 1"), "apps/b.yaml": widget("a", "x: 1")},
			want: "twice"},
		"a cycle": {files: built("resources: [b]").
			with(files{"apps/b/kustomization.yaml": "resources: [..]"}), want: "itself"},
		"a bad literal": {files: built("secretGenerator: [{name: a, literals: [" + secret + "]}]"),
			want: "KEY=VALUE"},
		"a bad variable": {want: "malformed", files: files{
			"cluster/u.yaml": kustomization("u", "path: ./apps\npostBuild: {substitute: {A: b}}"),
			"apps/a.yaml":    secretWith("a", "{a: '${"+secret+" x'}"),
		}},
		"two declarations": {want: "declares it again", files: files{
			"cluster/v.yaml": kustomization("v", "path: ./apps"),
			"apps/u.yaml":    kustomization("u", "path: ./apps\nprune: true"),
			"cluster/u.yaml": kustomization("u", "path: ./other"), "other/a.yaml": widget("a", "x: 1"),
		}},
		"a chart that depends on itself": {want: "itself", files: declared(helmRelease("u", localChart)).with(files{
			"chart/Chart.yaml": "apiVersion: v2\nname: a\nversion: 1.0.0\ndependencies: [{name: a, " +
				"repository: 'file://.'}]",
		})},
		"the environment in a template": {want: `"env" not defined`, files: declared(
			applicationSet("goTemplate: true\ngenerators: [{list: {elements: [{}]}}]", `'{{ env "HOME" }}'`, "apps"))},
	} {
		t.Run(name, func(t *testing.T) { common.with(test.files).expand(t).fails(t, "u", test.want) })
	}
}

func TestMissingEntry(t *testing.T) {
	_, err := newExpander(t, gitops.Options{}).Expand(t.Context(), files{"a": ""}.tree(t), "cluster")
	expect.Equal(t, errors.Is(err, fs.ErrNotExist) && strings.HasPrefix(err.Error(), "cluster:"), true)
}

// FuzzExpand gives one text the part of a declaration, of a kustomization and of a manifest.
func FuzzExpand(f *testing.F) {
	f.Add(widgetRelease("r", "1.x", "valuesFrom: [{kind: Secret, name: a, optional: true}]"))
	f.Add(applicationSet("generators: [{list: {elements: [{a: b}]}}]", "'{{a}}'", "apps"))
	f.Add("resources: [a.yaml, 'github.com/a/b//c?ref=d']\nnamePrefix: p-\n")
	f.Fuzz(func(t *testing.T, text string) {
		repository := files{
			"cluster/a.yaml": kustomization("u", "path: ./apps") + kustomization("v", "path: ./more"),
			// The first line keeps the text from being taken for a link.
			"apps/kustomization.yaml": "\n" + text, "apps/a.yaml": widget("a", "x: 1"), "more/a.yaml": "\n" + text,
		}
		for _, u := range repository.expandWith(t, newExpander(t, gitops.Options{Offline: true})) {
			if rendered, err := u.Render(t.Context()); (rendered == nil) == (err == nil) || u.Digest == "" {
				t.Errorf("%s has the digest %q, and renders %v, %v", u.ID, u.Digest, rendered, err)
			}
		}
	})
}
