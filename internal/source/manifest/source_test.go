package manifest

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/testutil/expect"
)

func TestFolderIsReadInOrder(t *testing.T) {
	dir := folder(t, map[string]string{
		"b/deep/c.YML": configMap("c"), "a.yaml": configMap("a"), "d.Json": configMapJSON("d"), "empty.yaml": "",
		"README.md": "# no: manifest: here", ".github/ci.yaml": "on: push", "._a.yaml": "\x00",
	})
	for link, target := range map[string]string{"b/loop": dir, "e": folder(t, map[string]string{"e.yaml": configMap("e")})} {
		if err := os.Symlink(target, filepath.Join(dir, link)); err != nil {
			t.Fatal(err)
		}
	}
	objects, err := Reader{Stdin: strings.NewReader(configMap("f"))}.Objects(t.Context(), dir, "-")
	wantNames(t, objects, err, "a", "c", "d", "e", "f")
}

func TestFileURL(t *testing.T) {
	dir := folder(t, map[string]string{"my app/a.yaml": configMap("a"), "prod/kustomization.yaml": "resources: [a.yaml]", "prod/a.yaml": configMap("a")})
	base, file := (&url.URL{Scheme: "file", Path: dir}).String(), "/my%20app/a.yaml"
	for ref, path := range map[string]string{
		base + file: "my app/a.yaml", base + "/my app": "my app", base + "/prod": "prod", "FILE://localhost" + dir + file: "my app/a.yaml",
		fmt.Sprintf("%s#sha256=%x", base+file, sha256.Sum256([]byte(configMap("a")))): "my app/a.yaml",
	} {
		r, err := Reader{}.Release(t.Context(), ref)
		wantNames(t, r.Objects, err, "a")
		expect.Equal(t, r.Source, filepath.Join(dir, path))
	}
	for ref, want := range map[string]string{
		base + file + "#sha256=" + strings.Repeat("0", 64): "does not match", base + file + "#top": "64 hex", base + "/missing": "no such file",
		"docker://widget": "oci://",
		"file://a.yaml":   "file:///ABSOLUTE/PATH", "file://me:hunter2@server" + dir + file: "file:///ABSOLUTE/PATH", "file://": "file:///ABSOLUTE/PATH",
	} {
		_, err := Reader{}.Release(t.Context(), ref)
		wantError(t, err, want)
	}
}

func TestProcessSubstitution(t *testing.T) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	go func() {
		defer w.Close()
		_, _ = io.WriteString(w, configMap("a"))
	}()
	objects, err := Reader{}.Objects(t.Context(), fmt.Sprintf("/dev/fd/%d", r.Fd()))
	wantNames(t, objects, err, "a")
}

func TestWaitingForInputEndsWithTheContext(t *testing.T) {
	r, w := io.Pipe()
	defer w.Close()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := (Reader{Stdin: r}).Objects(ctx, "-"); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

const hook = "apiVersion: batch/v1\nkind: Job\nmetadata:\n  generateName: migrate-\n  annotations: {argocd.argoproj.io/hook: PreSync}\n"

func TestReleaseListsHooks(t *testing.T) {
	text := configMap("a") + "  labels: {app.kubernetes.io/version: 1.2.3}\n---\n" + hook
	r, err := Reader{Stdin: strings.NewReader(text)}.Release(t.Context(), "-")
	wantNames(t, r.Objects, err, "a")
	if r.Version != "1.2.3" || r.Source != "standard input" || len(r.Hooks) != 1 {
		t.Errorf("got %+v", r)
	}
}

func TestEachSourceMustAddSomething(t *testing.T) {
	dir := folder(t, map[string]string{
		"good.yaml": configMap("a"), "other.yaml": configMap("a") + "data: {x: y}", "comments.yaml": "# nothing\n---\n",
		"list.json": `{"kind":"List","items":[]}`, "hooks.yaml": hook, "docs/README.md": "", "huge.yaml": "",
		"nested/app/kustomization.yaml": "", "chart/Chart.yaml": "apiVersion: v2",
	})
	if err := os.Truncate(filepath.Join(dir, "huge.yaml"), MaxSize+1); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"comments.yaml": "empty", "list.json": "empty", "docs": "empty", "hooks.yaml": "only Helm or Argo CD hooks",
		"missing.yaml": "no such file", "huge.yaml": "too large", "other.yaml": "good.yaml: document 1", "nested": "own folder",
		"chart": "helm template",
	} {
		_, err := Reader{}.Release(t.Context(), filepath.Join(dir, "good.yaml"), filepath.Join(dir, name))
		wantError(t, err, name, want)
	}
	_, err := Reader{Stdin: strings.NewReader(configMap("a"))}.Release(t.Context(), "-", "-")
	wantError(t, err, "only once")
}

func TestKustomization(t *testing.T) {
	dir := folder(t, map[string]string{
		"base/kustomization.yaml": "resources: [both.yaml]\ncommonAnnotations: {home: 'https://example.com'}",
		"base/both.yaml":          utf16LE(configMap("a") + "---\n" + configMap("b")),
		"prod/kustomization.yaml": "resources: [../base]\nnamePrefix: prod-\nconfigMapGenerator: [{name: c, files: [t.yaml], options: {disableNameSuffixHash: true}}]",
		"test/Kustomization":      utf16LE("resources: [../prod]"),
		"prod/t.yaml":             "a: {{ not YAML }}",
	})
	for _, ref := range []string{"prod", "prod/kustomization.yaml", "test"} {
		objects, err := Reader{}.Objects(t.Context(), filepath.Join(dir, ref))
		wantNames(t, objects, err, "prod-a", "prod-b", "prod-c")
	}
}

func TestBadKustomizationsAreRefused(t *testing.T) {
	remote := serve(t, nil) + "/a.yaml?token=hunter2"
	plugin := "{apiVersion: builtin, kind: PatchTransformer, metadata: {name: p}, path: '" + remote + "'}"
	for name, c := range map[string]struct{ kustomization, file, want string }{
		"download":         {"resources: ['" + remote + "']", "", "is remote"},
		"clone":            {"components: ['file:///nowhere/repository.git']", "", "is remote"},
		"patch":            {"patches: [{path: '" + remote + "'}]", "", "is remote"},
		"generator's file": {"configMapGenerator: [{name: a, files: ['key=" + remote + "']}]", "", "is remote"},
		"plugin's file":    {"transformers: [f.yaml]", plugin, "is remote"},
		"plugin in line":   {"transformers:\n- |\n  " + plugin, "", "is remote"},
		"external plugin":  {"generators: [f.yaml]", "{apiVersion: x.io/v1, kind: Run, metadata: {name: p}}", "disabled"},
		"Helm":             {"helmCharts: [{name: a}]", "", "helm"},
		"alias bomb":       {"resources: [f.yaml]", configMap("a") + aliasBomb(), "aliases expand"},
		"syntax":           {"resources: [f.yaml]", configMap("a") + "data: *hunter2", "f.yaml: document 1"},
		"nameless Secret":  {"resources: [f.yaml]", "{apiVersion: v1, kind: Secret, stringData: {a: hunter2}}", "metadata.name"},
		"env in Latin-1":   {"secretGenerator: [{name: a, envs: [f.yaml]}]", "A=\xe9hunter2", "UTF-8"},
		"a crash":          {"resources: [f.yaml]\nnamePrefix: p-\nreplicas: [{name: a, count: 1}]", configMap("a,b"), "crashed"},
		"bad literal":      {"secretGenerator: [{name: a, literals: [hunter2]}]", "", "literal"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := folder(t, map[string]string{
				"top/kustomization.yaml": "resources: [../base]", "base/kustomization.yaml": c.kustomization, "base/f.yaml": c.file,
			})
			_, err := Reader{}.Objects(t.Context(), filepath.Join(dir, "top"))
			wantError(t, err, c.want)
		})
	}
}
