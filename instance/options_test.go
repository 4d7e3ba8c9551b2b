package instance

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/migration"
)

func TestIdentity(t *testing.T) {
	kubeconfig := filepath.Join(t.TempDir(), "config")
	content := `{kind: Config, apiVersion: v1, current-context: c, clusters: [{name: c, cluster: {server: "https://127.0.0.1:1"}}],
		contexts: [{name: c, context: {cluster: c, namespace: desk}}]}`
	if err := os.WriteFile(kubeconfig, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("KUBECONFIG", kubeconfig)
	for _, c := range []struct{ option, namespace, name, want string }{
		{"given.identity", "pod", "operator", "given.identity"},
		{"", "pod", "operator", "pod.operator"},
		{"", "", "operator", "desk.operator"},
	} {
		t.Setenv("POD_NAMESPACE", c.namespace)
		t.Setenv("OPERATOR_NAME", c.name)
		if got, err := (Options{Identity: c.option}).identity(); got != c.want || err != nil {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}

func TestBadOptionsAreRefused(t *testing.T) {
	t.Setenv("OPERATOR_NAME", "")
	kind := schema.GroupKind{Group: "example.com", Kind: "Widget"}
	for want, options := range map[string]Options{
		`"" is not a version`:    {},
		`"old" is not a version`: {Version: "1.0.0", Unversioned: "old"},
		"2.0.0 is later":         {Version: "1.0.0", Unversioned: "2.0.0"},
		"OPERATOR_NAME":          {Version: "1.0.0"},
		"is not a valid label":   {Version: "1.0.0", OwnerLabel: "owned by"},
		"other kinds":            {Version: "1.0.0", Rules: migration.Set{{Kind: schema.GroupKind{Group: "example.com", Kind: "Gadget"}}}},
		"option Rules: ":         {Version: "1.0.0", Rules: migration.Set{{Steps: []migration.Step{{Version: "1.0.0"}}}}},
	} {
		if _, err := options.upgrader(kind); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %s", err, want)
		}
	}
}

func TestOneLine(t *testing.T) {
	if got := oneLine("a\nb\x1b[2Jc"); got != "a b [2Jc" {
		t.Errorf("control characters: got %q", got)
	}
	if got := oneLine(strings.Repeat("é", maxNote)); len(got) > maxNote || !utf8.ValidString(got) || !strings.HasSuffix(got, "é...") {
		t.Errorf("a long text: got %d bytes, %q", len(got), got)
	}
}
