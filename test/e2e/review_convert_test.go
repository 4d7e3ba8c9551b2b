package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/testutil/expect"
	"opgrade.dev/opgrade/internal/testutil/gittest"
)

func TestTheCommandThatAReviewPrintsConvertsTheFiles(t *testing.T) {
	t.Parallel()
	if helmProgram() == "" && os.Getenv("CI") == "" {
		t.Skip("needs helm; set CI to insist")
	}
	self, _ := os.Executable() // Under the name opgrade, this program is the real one: see TestMain.
	programs := t.TempDir()
	expect.NoError(t, os.Symlink(self, filepath.Join(programs, "opgrade")))
	path := "PATH=" + programs + ":" + filepath.Dir(helmProgram()) + ":" + os.Getenv("PATH")
	const (
		crd = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: pools.example.com},
  spec: {group: example.com, scope: Namespaced, names: {kind: Pool, plural: pools}, versions: [
    {name: VERSION, served: true, storage: true, schema: {openAPIV3Schema: {type: object } } } ] } }`
		rules = "format: 1\ngroup: example.com\nkind: Pool\nsteps: [{version: 2.0.0, do: [{convert: {version: v2 } } ] } ]\n"
		mark  = "labels: {opgrade.dev/migrations: 'true'}"
	)
	configMap := "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: rules, " + mark + " }\ndata:\n  r: |\n    " +
		strings.ReplaceAll(rules, "\n", "\n    ")
	for _, test := range []struct {
		name, source  string
		before, after map[string]string
	}{
		{
			name: "chart", source: "path: op, helm: {valuesObject: {rules: {enabled: true}}}",
			before: map[string]string{
				"op/Chart.yaml":         "{apiVersion: v2, name: op, version: 1.0.0}",
				"op/templates/crd.yaml": replace(crd, "VERSION", "v1"),
			},
			after: map[string]string{
				"op/Chart.yaml":           "{apiVersion: v2, name: op, version: 2.0.0}",
				"op/templates/crd.yaml":   replace(crd, "VERSION", "v2"),
				"op/templates/rules.yaml": "{{ if .Values.rules.enabled }}\n" + configMap + "\n{{ end }}",
			},
		},
		{
			name: "manifests", source: "path: op", before: map[string]string{"op/crd.yaml": replace(crd, "VERSION", "v1")},
			after: map[string]string{"op/crd.yaml": replace(crd, "VERSION", "v2"), "op/rules.yaml": configMap},
		},
		{
			name: "generator", source: "path: op", before: map[string]string{"op/crd.yaml": replace(crd, "VERSION", "v1")},
			after: map[string]string{
				"op/crd.yaml": replace(crd, "VERSION", "v2"), "op/rules.txt": rules,
				"op/kustomization.yaml": "resources: [crd.yaml]\n" +
					"configMapGenerator: [{name: rules, files: [rules.txt], options: {" + mark + "}}]",
			},
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			const remote = "https://git.example.invalid/fleet"
			repo := gittest.New(t)
			repo.Git("remote", "add", "origin", remote)
			repo.Write(test.before)
			repo.Commit(map[string]string{
				"prod/my pool.yaml": "apiVersion: example.com/v1\nkind: Pool\nmetadata:\n  name: a\n  namespace: shop\n",
				"prod/op.yaml": "{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: op, namespace: argocd}, " +
					"spec: {destination: {namespace: ops}, source: {repoURL: '" + remote + "', " + test.source + "}}}",
			})
			repo.Write(test.after)
			run := func(status int, line string) string {
				t.Helper()
				cmd := exec.CommandContext(t.Context(), "sh", "-c", line)
				cmd.Dir, cmd.Env = repo.Dir, []string{path, "HOME=" + t.TempDir()}
				out, _ := cmd.CombinedOutput()
				if cmd.ProcessState.ExitCode() != status {
					t.Fatalf("%s: %v\n%s", line, cmd.ProcessState, out)
				}
				return string(out)
			}
			const review = "opgrade review prod --against main --offline --accept stored-version"
			printed := run(2, review)
			command := regexp.MustCompile("the rules convert the files: `(.*)`").FindStringSubmatch(printed)
			if command == nil {
				t.Fatalf("no command is printed:\n%s", printed)
			}
			run(0, command[1])
			run(0, review)
		})
	}
}
