package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/testutil/expect"
)

func TestOLMChartInstallsWithHelm(t *testing.T) {
	t.Parallel()
	// One release is in a namespace that the chart would create, and the other is not.
	for program, namespace := range map[string]string{"helm": "default", "helm3": "olm"} {
		t.Run(program, func(t *testing.T) {
			if _, err := exec.LookPath(program); err != nil {
				t.Skipf("%s is not on the PATH", program)
			}
			w := newPrivateWorld(t)
			from, folder, home := w.miniOLM("1.0.0", "2.0.0"), filepath.Join(t.TempDir(), "olm"), t.TempDir()
			file := filepath.Join(from, "v1.0.0", "olm.yaml")
			objects, err := os.ReadFile(file)
			expect.NoError(t, err)
			braces := strings.Replace(string(objects), "spec:\n", "spec:\n  description: '{{ text }}'\n", 1)
			expect.NoError(t, os.WriteFile(file, []byte(braces), 0o600))
			helm := func(args ...string) {
				cmd := exec.CommandContext(t.Context(), program,
					append(args, "--kubeconfig", w.kubeconfig, "-n", namespace)...)
				cmd.Env = append(os.Environ(), "HELM_CONFIG_HOME="+home, "HELM_CACHE_HOME="+home, "HELM_DATA_HOME="+home)
				if out, err := cmd.CombinedOutput(); err != nil {
					t.Fatalf("%s %v: %v\n%s", program, args, err, out)
				}
			}

			w.opgrade(0, "olm", "manifests", "1.0.0", "--from", from, "--chart", folder)
			helm("install", "olm", folder, "--create-namespace", "--wait")
			w.ns = "olm"
			w.wantField("clusterserviceversion/packageserver", "{.spec.description}", "{{ text }}")

			w.opgrade(0, "olm", "manifests", "2.0.0", "--from", from, "--chart", folder)
			helm("upgrade", "olm", folder)
			w.wantField("clusterserviceversion/packageserver", "{.spec.version}", "2.0.0")

			helm("uninstall", "olm")
			w.wantField("namespace/olm", "{.status.phase}", "Active")
			refused := w.opgrade(1, "olm", "manifests", "2.0.0", "--from", from, "--chart", w.chartFolder("1.0.0"))
			wantText(t, refused.stderr, "give a new or empty folder")
		})
	}
}
