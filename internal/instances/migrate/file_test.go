package migrate_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"opgrade.dev/opgrade/internal/instances/migrate"
)

const manifests = `# Our widgets.
---
apiVersion: v1
kind:   ConfigMap
data: {colour: "not an instance"}
--- # the left one
apiVersion: example.com/v1
kind: Widget
spec:
    # Marketing chose this.
    colour: red # not blue

    size:   3
    position: {x: 1, y: 2}
    on: call
metadata:
    annotations:
        opgrade.dev/version: "1.0.0"
    name: left
...
---
---
apiVersion: v1
kind: List
items:
- apiVersion: example.com/v1
  kind: Widget
  metadata: {name: right, annotations: {opgrade.dev/version: "1.0.0"}}
  spec:
    colour: red
  status:
    version: "1.0.0"
- {apiVersion: example.com/v1, kind: Widget, metadata: {name: bad}, spec: {legacy: true}, status: {version: 1.0.0}}
# The end.`

func planFile(t *testing.T, path string) migrate.File {
	t.Helper()
	return must(rename("example.com").PlanFiles(t.Context(), nil, path))[0]
}

func tempFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "widgets.yaml")
	return must(path, os.WriteFile(path, []byte(text), 0o640))
}

func TestWriteChangesNothingButTheMigratedLines(t *testing.T) {
	migrated := strings.NewReplacer("colour: red", "color: red", `"1.0.0"`, `"2.0.0"`).Replace(manifests)
	for name, save := range map[string]func(string) string{
		"plain": func(s string) string { return s },
		"CRLF":  func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
		"BOM":   func(s string) string { return "\uFEFF" + s[strings.Index(s, "apiVersion: example"):] },
		"UTF-16": func(s string) string {
			return must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s))
		},
	} {
		t.Run(name, func(t *testing.T) {
			path := tempFile(t, save(manifests))
			file := planFile(t, path)
			file.Write()
			equal(t, "outcomes", "left:written right:written bad:failed", outcomes(file.Items))
			contains(t, file.Items.Err(), "widgets.yaml: document")
			equal(t, "text", save(migrated), string(must(os.ReadFile(path))))
			equal(t, "mode", os.FileMode(0o640), must(os.Stat(path)).Mode())
			equal(t, "a second run", "left:unchanged right:unchanged bad:failed", outcomes(planFile(t, path).Items))
		})
	}
}

func TestAStreamOfJSONStaysOne(t *testing.T) {
	const line = `{"kind":"Widget","apiVersion":"example.com/v1","metadata":{"annotations":{"opgrade.dev/version":"1.0.0"}},"spec":{"colour":"red"}}` + "\n"
	want := strings.NewReplacer("colour", "color", "1.0.0", "2.0.0").Replace(line)
	equal(t, "text", want+want, planFile(t, tempFile(t, line+line)).After)
}

func TestWriteFollowsALink(t *testing.T) {
	path, link := tempFile(t, manifests), filepath.Join(t.TempDir(), "link.yaml")
	planFile(t, must(link, os.Symlink(path, link))).Write()
	equal(t, "link", path, must(os.Readlink(link)))
	contains(t, string(must(os.ReadFile(path))), "color: red")
}

func TestWriteLeavesAFileThatHasChanged(t *testing.T) {
	path := tempFile(t, manifests)
	file := planFile(t, path)
	must(path, os.WriteFile(path, []byte("edited"), 0o640))
	file.Write()
	contains(t, file.Items.Err(), "has changed meanwhile")
	equal(t, "text", "edited", string(must(os.ReadFile(path))))
}

func TestPlanFilesRefuses(t *testing.T) {
	for text, want := range map[string]string{"": "no Widget.example.com here", "kind: Pod": "no Widget.example.com here", "a: [": "widgets.yaml: document 1"} {
		_, err := rename("example.com").PlanFiles(t.Context(), nil, tempFile(t, text))
		contains(t, err, want)
	}
}

func TestLoadRulesNamesTheBuiltInOnes(t *testing.T) {
	equal(t, "kind", "Jaeger", must(migrate.LoadRules(t.Context(), nil, "Jaeger"))[0].Kind.Kind)
	_, err := migrate.LoadRules(t.Context(), nil, "otel")
	contains(t, err, "one of jaeger and opentelemetry")
}

func TestAFolderMayHoldAKustomization(t *testing.T) {
	path := tempFile(t, manifests)
	dir := filepath.Dir(path)
	must(dir, os.WriteFile(filepath.Join(dir, "kustomization.yaml"), []byte("resources: [widgets.yaml]"), 0o640))
	files := must(rename("example.com").PlanFiles(t.Context(), nil, dir, path))
	equal(t, "files", 1, len(files))
	equal(t, "outcomes", "left:pending right:pending bad:failed", outcomes(files[0].Items))
}

func TestMaskedHidesASecretThatSharesAListWithAnInstance(t *testing.T) {
	const secret = "- apiVersion: v1\n  kind: Secret\n  stringData: {password: hunter2}\n"
	file := planFile(t, tempFile(t, strings.Replace(manifests, "items:\n", "items:\n"+secret, 1)))
	before, after := file.Masked()
	equal(t, "the Secret is shown", false, strings.Contains(before+after, "hunter2"))
	contains(t, before, "    colour: red\n  status")
	contains(t, after, "    color: red\n  status")
	contains(t, file.After, secret)
}

func TestJSONWithEscapesThatYAMLLacks(t *testing.T) {
	const text = `{"kind":"Widget","apiVersion":"example.com\/v1","spec":{"colour":"\ud83d\udd27"},"status":{"version":"1.0.0"}}`
	contains(t, planFile(t, tempFile(t, text)).After, `"spec":{"color":"🔧"}`)
}
