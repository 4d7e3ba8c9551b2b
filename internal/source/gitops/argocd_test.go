package gitops_test

import (
	"testing"

	"golang.org/x/text/encoding/unicode"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source/gitops"
	"opgrade.dev/opgrade/internal/testutil/expect"
)

// applicationSet returns the ApplicationSet "u", whose Applications have the given name and path.
func applicationSet(spec, name, path string) string {
	return object("argoproj.io/v1alpha1", "ApplicationSet", "argocd", "u", spec+"\ntemplate:\n  metadata: {name: "+name+
		"}\n  spec:\n    destination: {namespace: apps}\n    source: {repoURL: "+ownURL+", path: "+path+"}")
}

func TestApplicationSources(t *testing.T) {
	common := files{
		"plain/a.yaml":       "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n---\n" + widgetCRD,
		"plain/values.yaml":  "replicas: 1\n",
		"plain/skipped.yaml": "# +argocd:skip-file-rendering\n" + widget("skipped", "x: 1"),
		"plain/hook.yaml": "{apiVersion: batch/v1, kind: Job, metadata: {name: h, " +
			"annotations: {argocd.argoproj.io/hook: PreSync}}}",
		"plain/deep/b.json":          `{"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "b"}}`,
		"plain/deep/test.yaml":       widget("test", "x: 1"),
		"base/kustomization.yaml":    "resources: [web.yaml]\n",
		"base/web.yaml":              deployment,
		"base/.argocd-source-u.yaml": "kustomize: {nameSuffix: -s}\n",
	}.with(widgetChart("1.0.0").under("chart"))
	const crd = "CustomResourceDefinition/widgets.example.com"
	for name, test := range map[string]struct {
		source string
		want   []string
	}{
		"a directory": {source: "path: plain", want: []string{"ConfigMap/apps/a", crd}},
		"a directory with subfolders": {
			source: "path: plain, directory: {recurse: true, exclude: '{a.yaml,*test.yaml}'}",
			want:   []string{"Widget/apps/b"},
		},
		"a kustomization": {source: "path: base, kustomize: {namePrefix: p-}",
			want: []string{"Deployment/apps/p-web-s"}},
		"a chart":          {source: "path: chart", want: []string{"ConfigMap/apps/u", crd}},
		"a chart, no CRDs": {source: "path: chart, helm: {skipCrds: true}", want: []string{"ConfigMap/apps/u"}},
	} {
		t.Run(name, func(t *testing.T) {
			u := common.with(files{"cluster/u.yaml": application("u", "source: {repoURL: "+ownURL+", "+test.source+
				"}")}).expand(t)
			expect.Equal(t, ids(u.render(t, "u").Objects), test.want)
		})
	}
	t.Run("images and replicas", func(t *testing.T) {
		o := common.with(files{"cluster/u.yaml": application("u", "source: {repoURL: "+ownURL+", path: base, "+
			"kustomize: {images: ['web=host:5000/web:2'], replicas: [{name: web, count: 3}]}}")}).expand(t).
			render(t, "u").Objects
		expect.Equal(t, kube.Images(o), []string{"host:5000/web:2"})
		expect.Equal(t, kube.Field[int64](o[0].Object, "spec", "replicas"), int64(3))
	})
}

func TestAppsOfApps(t *testing.T) {
	child := application("child", "source: {repoURL: "+ownURL+", path: apps}")
	chart := files{"Chart.yaml": "apiVersion: v2\nname: widget\nversion: 1.0.0\n", "templates/a.yaml": child}
	root := application("root", "source: {repoURL: "+ownURL+", path: cluster}")
	apps := files{"apps/a.yaml": widget("a", "x: 1")}

	u := apps.with(chart.under("chart")).with(files{
		"cluster/all.yaml": root + application("parent", "source: {repoURL: "+ownURL+", path: chart}"),
	}).expand(t)
	expect.Equal(t, u.names(), []string{"child", "parent", "root"})
	expect.Equal(t, ids(u.render(t, "child").Objects), []string{"Widget/apps/a"})

	// Nothing shows that a downloaded chart declares units until it is rendered.
	charts := serve(t, files{
		"index.yaml": "entries: {widget: [{version: 1.0.0, urls: [a.tgz]}]}",
		"a.tgz":      string(chart.under("widget").archive(t)),
	})
	u = apps.with(files{"cluster/a.yaml": application("parent", "source: {repoURL: "+charts.URL+
		", chart: widget}")}).expand(t)
	late := u.render(t, "parent").Units
	expect.Equal(t, len(late), 1)
	expect.Equal(t, late[0].ID, gitops.ID{Kind: gitops.Application, Namespace: "argocd", Name: "child"})
}

func TestApplicationSets(t *testing.T) {
	common := files{
		"apps/A_1/w.yaml": widget("a", "x: 1"), "apps/b/w.yaml": widget("b", "x: 1"), "apps/.hidden/w.yaml": "",
		"envs/eu/prod/config.json": `{"env": {"name": "prod", "app": "b"}}`,
	}
	const git = "{git: {repoURL: " + ownURL + ", "
	for name, test := range map[string]struct {
		spec, name, path string
		// want holds each Application's name and path.
		want []string
	}{
		"a list with a selector": {
			spec: "generators: [{list: {elements: [{a: b, values: {c: d}}, {a: x}]}, selector: {matchLabels: {a: b}}}]",
			name: "'{{ a }}-{{values.c}}'", path: "'apps/{{a}}'", want: []string{"b-d apps/b"},
		},
		"folders": {
			spec: "generators: [" + git + "directories: [{path: apps/*}]}}]",
			name: "'{{path[0]}}-{{path.basenameNormalized}}'", path: "'{{path}}'",
			want: []string{"apps-a-1 apps/A_1", "apps-b apps/b"},
		},
		"files": {
			spec: "generators: [" + git + "files: [{path: envs/**/config.json}]}}]",
			name: "'{{env.name}}-{{path[1]}}'", path: "'apps/{{env.app}}'", want: []string{"prod-eu apps/b"},
		},
		"a matrix whose second generator uses the first": {
			spec: "goTemplate: true\ngoTemplateOptions: [missingkey=error]\ngenerators:\n- matrix:\n    generators:\n" +
				"    - list: {elements: [{env: dev, dir: apps}, {env: PROD, dir: apps}]}\n" +
				"    - " + git + "directories: [{path: '{{.dir}}/*'}, {path: apps/A*, exclude: true}], " +
				"values: {base: '{{.path.basename}}'}}}",
			name: "'{{ .env | lower }}-{{ .values.base }}'", path: "'{{.path.path}}'",
			want: []string{"dev-b apps/b", "prod-b apps/b"},
		},
		"a merge with a patch": {
			spec: "goTemplate: true\ntemplatePatch: 'spec: {source: {path: apps/{{.dir}} }}'\ngenerators:\n" +
				"- merge: {mergeKeys: [k], generators: [{list: {elements: [{k: a, dir: x}]}}, " +
				"{list: {elements: [{k: a, dir: b}]}}]}",
			name: "'{{.k}}'", path: "none", want: []string{"a apps/b"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			u := common.with(files{"cluster/u.yaml": applicationSet(test.spec, test.name, test.path)}).expand(t)
			var got []string
			for _, o := range u.render(t, "u").Objects {
				got = append(got, o.GetName()+" "+kube.Field[string](o.Object, "spec", "source", "path"))
				expect.Equal(t, len(u.render(t, o.GetName()).Objects), 1)
				expect.Equal(t, u[o.GetName()].Cascade, true)
			}
			expect.Equal(t, got, test.want)
		})
	}
}

func TestNoManifestIsPassedOver(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(widget("a", "x: 1"))
	expect.NoError(t, err)
	u := files{
		"cluster/all.yaml": application("wide", "source: {repoURL: "+ownURL+", path: wide}") +
			application("typo", "source: {repoURL: "+ownURL+", path: typo}"),
		"cluster/values.yaml": "kind: DaemonSet\n",
		"wide/a.yaml":         utf16,
		"typo/a.yaml":         "{apiversion: v1, kind: ConfigMap, metadata: {name: a}}",
	}.expand(t)
	expect.Equal(t, ids(u.render(t, "wide").Objects), []string{"Widget/apps/a"})
	u.fails(t, "typo", "typo/a.yaml", "no apiVersion")
}
