package chart_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"opgrade.dev/opgrade/internal/source/chart"
	"opgrade.dev/opgrade/internal/testutil/expect"
)

// files holds the content of each file of a chart by its path.
type files map[string]string

func chartYAML(name, version string) string {
	return "apiVersion: v2\nname: " + name + "\nversion: " + version + "\n"
}

// folder writes the files to a new folder, with a Chart.yaml if they have none.
func (f files) folder(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	expect.NoError(t, os.WriteFile(filepath.Join(dir, "Chart.yaml"), []byte(chartYAML("widget", "1.0.0")), 0o600))
	for name, content := range f {
		path := filepath.Join(dir, name)
		expect.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		expect.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	}
	return dir
}

func (f files) request(t *testing.T, values string) chart.Request {
	t.Helper()
	loaded, err := chart.Load(f.folder(t))
	expect.NoError(t, err)
	return chart.Request{Chart: loaded, Values: parse(t, values), Name: "op", Namespace: "operators"}
}

// upgrade renders the chart as an upgrade from an install of old.
func (f files) upgrade(t *testing.T, old files, oldValues, values string, mode chart.Mode) *chart.Output {
	t.Helper()
	installed := run(t, old.request(t, oldValues))
	request := f.request(t, values)
	request.Previous, request.Mode = &chart.Previous{Chart: installed.Chart, Values: installed.Values}, mode
	return run(t, request)
}

func run(t *testing.T, request chart.Request) *chart.Output {
	t.Helper()
	output, err := request.Run(t.Context())
	expect.NoError(t, err)
	return output
}

func parse(t *testing.T, text string) chart.Values {
	t.Helper()
	values := chart.Values{}
	expect.NoError(t, yaml.Unmarshal([]byte(text), &values))
	return values
}

func configMap(name, data string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\ndata:\n  " + data + "\n"
}

// archive returns a packaged chart named widget.
func archive(t *testing.T, version, more string) []byte {
	t.Helper()
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	w := tar.NewWriter(zipped)
	content := chartYAML("widget", version) + more
	expect.NoError(t, w.WriteHeader(&tar.Header{Name: "widget/Chart.yaml", Mode: 0o644, Size: int64(len(content))}))
	_, err := w.Write([]byte(content))
	expect.NoError(t, err)
	expect.NoError(t, w.Close())
	expect.NoError(t, zipped.Close())
	return packed.Bytes()
}

// isolate gives Helm and Docker empty folders for their settings, and returns Helm's.
func isolate(t *testing.T) string {
	home := t.TempDir()
	for _, name := range []string{"HELM_CONFIG_HOME", "HELM_CACHE_HOME", "HELM_DATA_HOME", "DOCKER_CONFIG"} {
		t.Setenv(name, home)
	}
	for name, path := range map[string]string{
		"HELM_REPOSITORY_CONFIG": "repositories.yaml", "HELM_REPOSITORY_CACHE": "cache",
		"HELM_REGISTRY_CONFIG": "auth.json",
	} {
		t.Setenv(name, filepath.Join(home, path))
	}
	return home
}

// helm runs a real Helm and returns its standard output. It skips the test if the program is absent.
func helm(t *testing.T, program string, args ...string) string {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		t.Skipf("%s is not on the PATH", program)
	}
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %v: %v\n%s", program, args, err, &stderr)
	}
	return string(out)
}

// secret is a value that must appear in no error.
const secret = "hunter2-swordfish"

func expectErrorWithoutSecret(t *testing.T, err error, parts ...string) {
	t.Helper()
	expect.Error(t, err, parts...)
	if strings.Contains(err.Error(), "swordfish") {
		t.Errorf("the error shows a secret: %v", err)
	}
}
