package migrationtest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"opgrade.dev/opgrade/migration"
)

func TestVerifyNoticesEachKindOfMismatch(t *testing.T) {
	set, err := migration.Parse("rules.yaml", []byte(`
format: 1
group: example.com
kind: Widget
steps:
  - {version: 2.0.0, do: [{move: spec.colour, to: spec.color}]}
  - {version: 3.0.0, do: [{set: spec.color, expr: "value + '!'"}]}
  - {version: 4.0.0, do: [{check: "false", message: no way}]}`))
	if err != nil {
		t.Fatal(err)
	}
	widget := func(version, spec string) string {
		return "{apiVersion: example.com/v1, kind: Widget, metadata: {annotations: {opgrade.dev/version: '" + version + "'}}, spec: {" + spec + "}}"
	}
	for name, c := range map[string]struct {
		files map[string]string
		want  string
	}{
		"right":           {map[string]string{"after.yaml": widget("2.0.0", "color: red")}, ""},
		"right error":     {map[string]string{"error.txt": "\uFEFFno way\r\n"}, ""},
		"wrong result":    {map[string]string{"after.yaml": widget("2.0.0", "color: blue")}, "differs"},
		"not idempotent":  {map[string]string{"after.yaml": widget("3.0.0", "color: red!")}, "a second run"},
		"wrong error":     {map[string]string{"error.txt": "another"}, "want an error with"},
		"missing warning": {map[string]string{"after.yaml": widget("2.0.0", "color: red"), "warnings.txt": "pinned\n"}, "the warnings"},
		"no version":      {map[string]string{"after.yaml": widget("", "color: red")}, "no way"},
		"bad version":     {map[string]string{"after.yaml": widget("two", "color: red")}, `"two" is not a version`},
		"no after file":   {map[string]string{}, "after.yaml"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			c.files["before.yaml"] = widget("1.0.0", "colour: red")
			for suffix, text := range c.files {
				if err := os.WriteFile(filepath.Join(dir, "case."+suffix), []byte(text), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			if err := Verify(set, dir, "case"); (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}
