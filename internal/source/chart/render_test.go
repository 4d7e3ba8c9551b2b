package chart_test

import (
	"bytes"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source/chart"
	"opgrade.dev/opgrade/internal/source/manifest"
	"opgrade.dev/opgrade/internal/testutil/expect"
)

func crd(plural string) string {
	return fmt.Sprintf(`apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[1]s.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {plural: %[1]s, kind: K%[1]s}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
`, plural)
}

// umbrella uses the features of charts that change what is rendered, or in which order.
var umbrella = files{
	"Chart.yaml": chartYAML("widget", "1.0.0") + `dependencies:
- {name: db, version: 1.x, alias: primary, import-values: [{child: exported, parent: imported}]}
- {name: db, version: 1.x, alias: replica, condition: replica.enabled}
- {name: extra, version: 1.0.0, tags: [extras]}
`,
	"values.yaml": "replica: {enabled: false}\ntags: {extras: false}\nglobal: {zone: a}\nbig: 12345678\ngone: x\n",
	".helmignore": "ignored.yaml\n",

	"crds/widgets.yaml":      crd("widgets"),
	"templates/ignored.yaml": configMap("ignored", "a: b"),
	"templates/_helpers.tpl": `{{ define "name" }}{{ .Release.Name }}-{{ .Chart.Name }}{{ end }}`,
	"templates/NOTES.txt":    "Installed {{ .Release.Name }}.",
	"templates/empty.yaml":   "{{ if false }}x{{ end }}\n",
	"templates/comment.yaml": "# Only a comment.\n",
	"templates/a.yaml": "apiVersion: example.com/v1\nkind: Zebra\nmetadata: {name: z}\n---\n" +
		"apiVersion: example.com/v1\nkind: Ant\nmetadata: {name: a}\n--- # The account comes first.\n\n" +
		"apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: {{ include \"name\" . }}}\n\n\n",
	"templates/crds.yaml": crd("ants") + "---\n" + crd("zebras"),
	"templates/list.yaml": "apiVersion: v1\nkind: List\nitems:\n- {apiVersion: v1, kind: Secret, metadata: {name: s}}",
	"templates/values.yaml": configMap("values", `all: {{ toJson .Values | quote }}
  big: "{{ .Values.big }} {{ kindOf .Values.number }}"
  release: {{ toJson .Release | quote }}
  cluster: "{{ .Capabilities.KubeVersion }} {{ .Capabilities.APIVersions.Has "example.com/v1/Ant" }}"
  lookup: "{{ lookup "v1" "Secret" "a" "b" }}"`),
	"templates/hook.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: hook\n  annotations:\n" +
		"    helm.sh/hook: pre-upgrade\n    helm.sh/hook-weight: \"-5\"\n---\n" + configMap("beside-hook", "a: b"),

	"charts/db/Chart.yaml":          chartYAML("db", "1.2.0"),
	"charts/db/values.yaml":         "exported: {port: 5432}\n",
	"charts/db/crds/tables.yaml":    crd("tables"),
	"charts/db/templates/NOTES.txt": "Not shown.",
	"charts/db/templates/db.yaml":   configMap("{{ .Chart.Name }}", "zone: {{ .Values.global.zone }}"),
	"charts/extra/Chart.yaml":       chartYAML("extra", "1.0.0"),
	"charts/extra/crds/extras.yaml": crd("extras"),
}

func TestRenderMatchesHelmTemplate(t *testing.T) {
	isolate(t)
	dir := umbrella.folder(t)
	given := files{"a.yaml": "number: 1\nx: {a: file, b: file}\n", "b.yaml": "x: {b: second}\n", "text": "a,b\n"}.folder(t)
	flags := chart.ValueFlags{
		Files:      []string{filepath.Join(given, "a.yaml"), filepath.Join(given, "b.yaml")},
		SetJSON:    []string{`x.c=[1,{"d":2}]`, `{"x":{"e":"json","f":"json"}}`},
		Set:        []string{"x.f=set,x.g=1,replica.enabled=true", "gone=null", "list[1]=b", `dotted\.key={a,b}`},
		SetString:  []string{"x.g=2"},
		SetFile:    []string{"x.h=" + filepath.Join(given, "text")},
		SetLiteral: []string{"x.i=a,b={c}"},
	}
	args := []string{"template", "op", dir, "-n", "operators", "--is-upgrade", "--kube-version", "v1.31.2",
		"--api-versions", "example.com/v1/Ant", "--no-hooks"}
	for name, arguments := range map[string][]string{
		"-f": flags.Files, "--set": flags.Set, "--set-string": flags.SetString, "--set-file": flags.SetFile,
		"--set-json": flags.SetJSON, "--set-literal": flags.SetLiteral,
	} {
		for _, argument := range arguments {
			args = append(args, name, argument)
		}
	}
	request := umbrella.request(t, "")
	var err error
	request.Values, err = flags.Merge(t.Context(), nil)
	expect.NoError(t, err)
	request.IsUpgrade = true
	request.Cluster = chart.Cluster{
		APIs: kube.APIs{Kubernetes: kube.Kubernetes{Version: "v1.31.2"}}, ExtraAPIs: []string{"example.com/v1/Ant"},
	}
	run(t, request) // A first render must leave the chart as it was.
	output := run(t, request)

	expect.Equal(t, output.Notes, "Installed op.")
	expect.Equal(t, names(output.CRDs), []string{"widgets.example.com", "tables.example.com"})
	expect.Equal(t, len(output.Hooks), 1)
	expect.Equal(t, output.Hooks[0].Weight, -5)
	// Versions of Helm differ in the number of empty lines that they keep at the end of a document.
	trimmed := func(text string) string { return regexp.MustCompile(`\n+(---|$)`).ReplaceAllString(text, "\n$1") }
	expect.Equal(t, trimmed(output.Manifest), trimmed(helm(t, "helm", args...)))
}

func names(objects []*kube.Object) []string {
	var names []string
	for _, o := range objects {
		names = append(names, o.GetName())
	}
	return names
}

func TestReleasePrefersATemplatedCRDAndKeepsArgoHooks(t *testing.T) {
	release := run(t, files{
		"crds/a.yaml":      crd("widgets"),
		"templates/a.yaml": strings.Replace(crd("widgets"), "Namespaced", "Cluster", 1),
		"templates/b.yaml": "{apiVersion: v1, kind: ConfigMap, " +
			"metadata: {name: b, annotations: {argocd.argoproj.io/hook: Sync}}}",
	}.request(t, "")).Release()
	expect.Equal(t, names(release.Objects), []string{"b", "widgets.example.com"})
	expect.Equal(t, kube.DefinesNamespaced(release.Objects[1]), false)
}

func TestCapabilitiesComeFromTheCluster(t *testing.T) {
	request := files{
		"Chart.yaml": chartYAML("widget", "1.0.0") + "kubeVersion: '>=1.29.0'\n",
		"templates/a.yaml": configMap("a", `a: "{{ .Capabilities.APIVersions }} {{ .Capabilities.KubeVersion.Version }} `+
			`{{ .Release.Revision }} {{ .Release.IsInstall }}"`),
	}.request(t, "")
	request.Revision, request.IsUpgrade = 7, true
	request.Cluster.APIs = kube.APIs{
		Kubernetes: kube.Kubernetes{Version: "v1.29.4-eks-1"},
		Kinds: map[schema.GroupKind]kube.API{
			{Kind: "Pod"}: {Versions: []string{"v1"}}, {Group: "apps", Kind: "Deployment"}: {Versions: []string{"v1"}},
		},
	}
	expect.Equal(t, kube.Field[string](run(t, request).Objects[0].Object, "data", "a"),
		"[apps/v1 apps/v1/Deployment v1 v1/Pod] v1.29.4-eks-1 7 false")
}

func TestBrokenChartsAndValuesGetClearErrors(t *testing.T) {
	const schema = `{"type": "object", "additionalProperties": false, "required": ["name"], "properties": {
		"name": {}, "global": {}, "token": {"pattern": "^t-"}, "mail": {"maxLength": 3}, "size": {"type": "integer"}}}`
	for _, tc := range []struct {
		name   string
		files  files
		values string
		want   []string
	}{
		{name: "no version", files: files{"Chart.yaml": "name: a\n"}, want: []string{"the chart is broken", "version"}},
		{name: "library", files: files{"Chart.yaml": chartYAML("a", "1.0.0") + "type: library"}, want: []string{"library"}},
		{
			name:  "missing subchart",
			files: files{"Chart.yaml": chartYAML("a", "1.0.0") + "dependencies: [{name: db, version: 1.0.0}]"},
			want:  []string{"not in charts/: db", "helm dependency build"},
		},
		{
			name:  "another Kubernetes",
			files: files{"Chart.yaml": chartYAML("a", "1.0.0") + "kubeVersion: '>=9.0.0'"},
			want:  []string{"needs Kubernetes >=9.0.0"},
		},
		{name: "template syntax", files: files{"templates/a.yaml": "\n{{ if }}"}, want: []string{"templates/a.yaml:2"}},
		{name: "not an object", files: files{"templates/a.yaml": "a: b"}, want: []string{"templates/a.yaml", "no kind"}},
		{name: "broken crds/", files: files{"crds/a.yaml": "a: ["}, want: []string{"crds/a.yaml", "not valid YAML"}},
		{
			name:   "value in a failure",
			files:  files{"templates/a.yaml": `{{ fail (print "bad " .Values.a " " (b64enc .Values.a)) }}`},
			values: "a: " + secret, want: []string{"templates/a.yaml", "bad (hidden) (hidden)"},
		},
		{
			name: "value in tpl", files: files{"templates/a.yaml": `{{ tpl .Values.a . }}`},
			values: `a: "{{ ` + secret + `"`, want: []string{"templates/a.yaml"},
		},
		{
			name: "value in invalid YAML", files: files{"templates/a.yaml": configMap("a", "a: {{ .Values.a }}")},
			values: `a: "*` + secret + `"`, want: []string{"templates/a.yaml"},
		},
		{
			name: "schema", files: files{"values.schema.json": schema},
			values: fmt.Sprintf("{token: %[1]s, mail: %[1]s, size: %[1]s, old: %[1]s}", secret),
			want: []string{
				"name: must be set", "token: must match ^t-", "mail: is not allowed by the schema's rule maxLength",
				"size: got string, want integer", "old: the chart has no such value",
			},
		},
		{
			name:   "schema of a subchart",
			files:  files{"charts/db/Chart.yaml": chartYAML("db", "1.0.0"), "charts/db/values.schema.json": schema},
			values: "db: {name: a, token: " + secret + "}", want: []string{"db.token: must match"},
		},
		{
			name: "schema that reads a file", files: files{"values.schema.json": `{"$ref": "other.json"}`},
			want: []string{"may not read local files", "--skip-schema-validation"},
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			loaded, err := chart.Load(tc.files.folder(t))
			if err == nil {
				_, err = chart.Request{Chart: loaded, Name: "op", Values: parse(t, tc.values)}.Run(t.Context())
			}
			expectErrorWithoutSecret(t, err, tc.want...)
		})
	}
}

func TestLoadRefusesWhatIsNotAWholeChart(t *testing.T) {
	whole := archive(t, "1.0.0", "")
	dir := files{"a.yaml": "a: b", "cut.tgz": string(whole[:len(whole)/2]), "empty/a": ""}.folder(t)
	for path, want := range map[string]string{
		"a.yaml": "not a Helm chart", "cut.tgz": "the chart is broken", "empty": "holds Chart.yaml", "none": "no such file",
	} {
		_, err := chart.Load(filepath.Join(dir, path))
		expect.Error(t, err, path, want)
	}
}

func TestHelmsWarningsHoldNoValues(t *testing.T) {
	var logged bytes.Buffer
	log.SetOutput(chart.Log(manifest.KustomizeLog(&logged)))
	t.Cleanup(func() { log.SetOutput(os.Stderr) })
	files{}.upgrade(t, files{}, "{a: {b: "+secret+"}, c: "+secret+"}", "{a: 1, c: {d: 1}}", chart.ResetThenReuse)
	lines := slices.Collect(strings.Lines(logged.String()))
	if len(lines) != 2 || strings.Contains(logged.String(), secret) {
		t.Errorf("want two warnings without values, got %q", lines)
	}
}
