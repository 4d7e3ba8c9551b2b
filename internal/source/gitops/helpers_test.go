package gitops_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source/gitops"
	"opgrade.dev/opgrade/internal/source/manifest"
	"opgrade.dev/opgrade/internal/testutil/expect"
)

const (
	ownURL = "https://git.example.com/team/fleet"
	// secret is a value that must appear in no error or warning.
	secret = "hunter2-swordfish"
)

// files holds the content of each file by its path. Content that starts with "-> " makes a symbolic link.
type files map[string]string

func (f files) with(more files) files {
	all := maps.Clone(f)
	maps.Copy(all, more)
	return all
}

// replace returns the files with the first occurrence of a text in one of them replaced.
func (f files) replace(name, old, replacement string) files {
	return f.with(files{name: strings.Replace(f[name], old, replacement, 1)})
}

func (f files) under(dir string) files {
	moved := files{}
	for name, content := range f {
		moved[dir+"/"+name] = content
	}
	return moved
}

func (f files) tree(t testing.TB) gitops.Tree {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "fleet")
	for name, content := range f {
		path := filepath.Join(dir, name)
		expect.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			expect.NoError(t, os.Symlink(target, path))
		} else {
			expect.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		}
	}
	return gitops.Tree{Dir: dir, Remotes: []string{"git@git.example.com:team/fleet.git"}}
}

func (f files) archive(t testing.TB) []byte {
	t.Helper()
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	w := tar.NewWriter(zipped)
	for _, name := range slices.Sorted(maps.Keys(f)) {
		expect.NoError(t, w.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(f[name]))}))
		_, err := w.Write([]byte(f[name]))
		expect.NoError(t, err)
	}
	expect.NoError(t, w.Close())
	expect.NoError(t, zipped.Close())
	return packed.Bytes()
}

func newExpander(t testing.TB, options gitops.Options) *gitops.Expander {
	if options.CacheDir == "" {
		options.CacheDir = t.TempDir()
	}
	e := gitops.NewExpander(options)
	t.Cleanup(func() { expect.NoError(t, e.Close()) })
	return e
}

// units holds the units of a cluster by their names.
type units map[string]*gitops.Unit

// expand expands the folder "cluster". It allows the hosts that the files name, if they are on loopback.
func (f files) expand(t testing.TB) units {
	t.Helper()
	hosts, err := f.tree(t).Hosts()
	expect.NoError(t, err)
	hosts = slices.DeleteFunc(hosts, func(host string) bool { return !strings.HasPrefix(host, "127.0.0.1:") })
	return f.expandWith(t, newExpander(t, gitops.Options{Hosts: hosts}))
}

func (f files) expandWith(t testing.TB, e *gitops.Expander) units {
	t.Helper()
	listed, err := e.Expand(t.Context(), f.tree(t), "cluster")
	expect.NoError(t, err)
	byName := units{}
	for _, u := range listed {
		byName[u.ID.Name] = u
	}
	return byName
}

func (u units) names() []string { return slices.Sorted(maps.Keys(u)) }

func (u units) render(t testing.TB, name string) *gitops.Rendered {
	t.Helper()
	if u[name] == nil {
		t.Fatalf("there is no unit %s among %v", name, u.names())
	}
	rendered, err := u[name].Render(t.Context())
	expect.NoError(t, err)
	return rendered
}

// fails checks why a unit cannot be rendered, and that the reason shows no secret.
func (u units) fails(t testing.TB, name string, parts ...string) {
	t.Helper()
	_, err := u[name].Render(t.Context())
	expect.Error(t, err, parts...)
	if strings.Contains(err.Error(), "swordfish") {
		t.Errorf("the error shows a secret: %v", err)
	}
}

// byID returns the fields of each object, for comparing objects in any order.
func byID(lists ...[]*kube.Object) map[string]map[string]any {
	fields := map[string]map[string]any{}
	for _, o := range slices.Concat(lists...) {
		fields[kube.IDOf(o).String()] = o.Object
	}
	return fields
}

func ids(objects []*kube.Object) []string { return slices.Sorted(maps.Keys(byID(objects))) }

// run runs a real program and returns its standard output. It skips the test if the program is absent.
func run(t testing.TB, dir, program string, args ...string) string {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		t.Skipf("%s is not on the PATH", program)
	}
	var stderr strings.Builder
	command := exec.CommandContext(t.Context(), program, args...)
	command.Dir, command.Stderr = dir, &stderr
	command.Env = append(os.Environ(), "HOME="+t.TempDir(), "KUBECONFIG="+os.DevNull)
	out, err := command.Output()
	if err != nil {
		t.Fatalf("%s %v: %v\n%s", program, args, err, &stderr)
	}
	return string(out)
}

// decode returns the normalised objects in the output of a program.
func decode(t testing.TB, output string) []*kube.Object {
	t.Helper()
	objects, err := manifest.Decode("output", strings.NewReader(output))
	expect.NoError(t, err)
	for _, o := range objects {
		kube.Normalize(o)
	}
	return objects
}

// server serves files on loopback, and counts the requests for each. Content that starts with "-> " is a redirect.
type server struct {
	*httptest.Server
	mutex    sync.Mutex
	requests map[string]int
}

func serve(t testing.TB, content files) *server {
	s := &server{requests: map[string]int{}}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.requests[r.URL.Path]++
		text, found := content[strings.TrimPrefix(r.URL.Path, "/")]
		if target, isRedirect := strings.CutPrefix(text, "-> "); isRedirect {
			http.Redirect(w, r, target, http.StatusFound)
		} else if found {
			fmt.Fprint(w, text)
		} else {
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *server) host() string { return s.Listener.Addr().String() }

func (s *server) counts() map[string]int {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return maps.Clone(s.requests)
}

// helmRepository returns the files of a repository that has these versions of the chart "widget".
func helmRepository(t testing.TB, versions ...string) files {
	content := files{"index.yaml": "apiVersion: v1\nentries:\n  widget:\n"}
	for _, version := range versions {
		name, archive := "widget-"+version+".tgz", widgetChart(version).under("widget").archive(t)
		content[name] = string(archive)
		content["index.yaml"] += fmt.Sprintf(
			"  - {apiVersion: v2, name: widget, version: %s, urls: [%s], digest: %x}\n", version, name,
			sha256.Sum256(archive))
	}
	return content
}

func widgetChart(version string) files {
	return files{
		"Chart.yaml":       "apiVersion: v2\nname: widget\nversion: " + version + "\n",
		"values.yaml":      "replicas: 1\nlimits: {cpu: 1, memory: 1Gi}\n",
		"values-big.yaml":  "replicas: 9\n",
		"crds/widget.yaml": widgetCRD,
		"templates/all.yaml": `apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}, namespace: {{ .Release.Namespace }}}
data:
  chart: {{ .Chart.Version | quote }}
  values: {{ toJson .Values | quote }}
  replicas: "{{ .Values.replicas }} is a {{ kindOf .Values.replicas }}"
  found: {{ lookup "v1" "Namespace" "" "default" | len | quote }}
  {{- if .Values.password }}{{ if .Values.reject }}{{ fail .Values.password }}{{ end }}{{ end }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  namespace: {{ .Release.Namespace }}
  annotations: {helm.sh/hook: pre-upgrade}
`,
	}
}

const widgetCRD = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true}]
`

// object returns a document. The spec's lines are indented by two spaces, and the first of them is on line 6.
func object(apiVersion, kind, namespace, name, spec string) string {
	return fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata: {name: %s, namespace: %s}\nspec:\n  %s\n",
		apiVersion, kind, name, namespace, strings.ReplaceAll(strings.TrimSpace(spec), "\n", "\n  "))
}

func kustomization(name, spec string) string {
	if !strings.Contains(spec, "sourceRef") {
		spec += "\nsourceRef: {kind: GitRepository, name: flux-system}"
	}
	return object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "flux-system", name, spec)
}

func helmRelease(name, spec string) string {
	return object("helm.toolkit.fluxcd.io/v2", "HelmRelease", "flux-system", name, spec)
}

// widgetRelease returns a HelmRelease of a chart in the HelmRepository "charts". Its version is on line 9.
func widgetRelease(name, version, spec string) string {
	return helmRelease(name, "chart:\n  spec:\n    chart: widget\n    version: "+version+
		"\n    sourceRef: {kind: HelmRepository, name: charts}\n"+spec)
}

func fluxSource(kind, name, spec string) string {
	return object("source.toolkit.fluxcd.io/v1", kind, "flux-system", name, spec)
}

func application(name, spec string) string {
	return object("argoproj.io/v1alpha1", "Application", "argocd", name,
		spec+"\ndestination: {server: https://kubernetes.default.svc, namespace: apps}")
}

func configMap(name, data string) string {
	return "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: " + name + ", namespace: flux-system}\ndata: " +
		data + "\n"
}

func secretWith(name, data string) string {
	return strings.NewReplacer("ConfigMap", "Secret", "\ndata:", "\nstringData:").Replace(configMap(name, data))
}

func widget(name, spec string) string { return object("example.com/v1", "Widget", "apps", name, spec) }
