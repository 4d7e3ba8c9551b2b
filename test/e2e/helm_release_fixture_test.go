package e2e

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"testing"
	"testing/fstest"

	"opgrade.dev/opgrade/internal/release/helm"
	"opgrade.dev/opgrade/internal/release/plan"
)

// chartFiles are the files of a chart by path.
type chartFiles map[string]string

// operatorChart is the test operator at a version, with its memory as a value. more adds or replaces files.
func operatorChart(version string, more chartFiles) chartFiles {
	files := chartFiles{
		"Chart.yaml":              "{apiVersion: v2, name: op, version: " + version + "}",
		"values.yaml":             "{memory: 64Mi, level: info}",
		"templates/operator.yaml": operatorAt(version, "64Mi", `"{{ .Values.memory }}"`, "info", `"{{ .Values.level }}"`),
	}
	maps.Copy(files, more)
	return files
}

// hookJob is a Job that is a hook. annotations are YAML, and start with the events.
func hookJob(name, image, annotations string) string {
	return fmt.Sprintf(`
apiVersion: batch/v1
kind: Job
metadata:
  name: %s
  annotations: {helm.sh/hook: %s}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: hook, image: example.com/%s}]
`, name, annotations, image)
}

// chartOnDisk writes a chart to a new folder, and returns its path.
func (w *world) chartOnDisk(files chartFiles) string {
	w.t.Helper()
	tree, folder := fstest.MapFS{}, w.t.TempDir()
	for path, content := range files {
		tree[path] = &fstest.MapFile{Data: []byte(w.expand(content))}
	}
	if err := os.CopyFS(folder, tree); err != nil {
		w.t.Fatal(err)
	}
	return folder
}

// plainHelm is the real Helm program in a world.
type plainHelm struct {
	w             *world
	program, home string
	// env is added to the environment of each command.
	env []string
}

// plainHelm finds helm, which is Helm 4, or helm3. It skips the test if the program is missing.
func (w *world) plainHelm(name string) plainHelm {
	w.t.Helper()
	program, err := exec.LookPath(name)
	if err != nil {
		w.t.Skipf("%s is not on the PATH", name)
	}
	return plainHelm{w: w, program: program, home: w.t.TempDir()}
}

// withEachHelm runs a test in a world of its own for Helm 3 and for Helm 4.
func withEachHelm(t *testing.T, test func(*testing.T, *world, plainHelm)) {
	for _, name := range []string{"helm3", "helm"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			test(t, w, w.plainHelm(name))
		})
	}
}

// run runs a command that must succeed, and returns its output.
func (h plainHelm) run(args ...string) string {
	h.w.t.Helper()
	cmd := exec.CommandContext(h.w.t.Context(), h.program, append(args, "-n", h.w.ns)...)
	cmd.Env = append([]string{"HOME=" + h.home, "KUBECONFIG=" + h.w.Kubeconfig}, h.env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		h.w.t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}

// helmUpgrade upgrades or installs the Helm release "op", which must end with the given status.
func (w *world) helmUpgrade(status int, files chartFiles, args ...string) *plan.Plan {
	w.t.Helper()
	return w.plan(status, append(w.helmUpgradeCommand(files), args...)...)
}

func (w *world) helmUpgradeCommand(files chartFiles) []string {
	return []string{"helm", "upgrade", "op", w.chartOnDisk(files), "--install", "--yes", "--timeout", "1m"}
}

func (w *world) helmRecords() helm.Store { return helm.Store{Cluster: w.client(), Namespace: w.ns} }

// helmStatuses returns the status of each revision of the Helm release "op".
func (w *world) helmStatuses() []string {
	w.t.Helper()
	entries, err := w.helmRecords().History(w.t.Context(), "op")
	if err != nil {
		w.t.Fatal(err)
	}
	var statuses []string
	for _, e := range entries {
		statuses = append(statuses, e.Status.String())
	}
	return statuses
}

func (w *world) helmRecord(revision int) *helm.Record {
	w.t.Helper()
	r, err := w.helmRecords().Get(w.t.Context(), "op", revision)
	if err != nil {
		w.t.Fatal(err)
	}
	return r
}
