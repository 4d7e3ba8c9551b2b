package manifest

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/testutil/expect"
)

func configMap(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\n"
}

func configMapJSON(name string) string {
	return fmt.Sprintf(`{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":%q}}`, name)
}

func utf16LE(text string) string {
	var encoded []byte
	for _, unit := range utf16.Encode([]rune(byteOrderMark + text)) {
		encoded = binary.LittleEndian.AppendUint16(encoded, unit)
	}
	return string(encoded)
}

func folder(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		path := filepath.Join(dir, name)
		expect.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		expect.NoError(t, os.WriteFile(path, []byte(content), 0o644))
	}
	return dir
}

func wantNames(t *testing.T, objects []*kube.Object, err error, want ...string) {
	t.Helper()
	expect.NoError(t, err)
	var got []string
	for _, o := range objects {
		got = append(got, o.GetName())
	}
	expect.Equal(t, got, want)
}

// wantError checks an error's text, and that it does not contain hunter2, the secret value used in these tests.
func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	expect.Error(t, err, parts...)
	if strings.Contains(fmt.Sprint(err), "hunter2") {
		t.Errorf("error %q gives a secret away", err)
	}
}

// endless repeats one byte.
type endless byte

func (e endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = byte(e)
	}
	return len(p), nil
}
