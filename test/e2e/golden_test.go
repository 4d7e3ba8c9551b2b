package e2e

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var (
	updateGolden  = flag.Bool("update", false, "rewrite the golden plans, and the output in docs/tutorial.md")
	goldenProgram = flag.String("program", "", "run TestGoldenPlans with the opgrade at this absolute `path`")
)

// goldenPlan is a plan whose digest and JSON are pinned.
type goldenPlan struct {
	// name is the name of the golden file, and of the namespace in which the plan is made.
	name string
	// digest must not change, because users keep digests for --expect. The -update flag leaves it alone.
	digest string
	// status is the exit status of the command.
	status int
	// prepare sets up the cluster, and returns the command that prints the plan.
	prepare func(g goldenWorld) []string
}

// TestGoldenPlans pins what scripts rely on: each plan's digest, and its JSON in testdata/plans without the prose.
//
// The digests are the ones that commit f2150f9 computes. To confirm that, build that commit and pass it as -program.
// After adding a JSON field or a finding, run the test with -update and review the difference.
func TestGoldenPlans(t *testing.T) {
	t.Parallel()
	server := newPrivateWorld(t) // A digest covers names, so the namespaces cannot be generated.
	for _, tt := range goldenPlans {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			g := goldenWorld{server.in(t)}
			g.ns, g.state = tt.name, tt.name+"-state"
			g.kubectl("create", "namespace", g.ns)

			got := decode[map[string]any](t, g.opgrade(tt.status, append(tt.prepare(g), "-o", "json")...))
			if got["digest"] != tt.digest {
				t.Errorf("the digest is %s, want %s", got["digest"], tt.digest)
			}
			removeProse(got)
			text, err := json.MarshalIndent(got, "", "  ")
			if err != nil {
				t.Fatal(err)
			}
			wantGoldenFile(t, filepath.Join("testdata", "plans", tt.name+".json"), string(text)+"\n")
		})
	}
}

// removeProse takes out of a plan what may be reworded, and what names the test's server.
// Where a field of a change or a finding holds prose, the field's name stays pinned.
func removeProse(plan map[string]any) {
	for _, field := range []string{"context", "server", "notes"} {
		delete(plan, field)
	}
	prose := map[string][]string{"changes": {"reason", "schema"}, "findings": {"message", "details", "fix"}}
	prose["findings"] = append(prose["findings"], "locations") // They name the test's temporary files.
	for list, fields := range prose {
		for _, entry := range plan[list].([]any) {
			for _, field := range fields {
				if entry := entry.(map[string]any); entry[field] != nil {
					entry[field] = "(prose)"
				}
			}
		}
	}
}

func wantGoldenFile(t *testing.T, path, got string) {
	t.Helper()
	if *updateGolden {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(want), got); diff != "" {
		t.Errorf("%s differs (-file +real); if that is intended, run the test with -update:\n%s", path, diff)
	}
}

// goldenWorld is a world in which the -program flag can replace the opgrade under test.
type goldenWorld struct{ *world }

// opgrade runs a command that must end with the given status, and returns its standard output.
func (g goldenWorld) opgrade(status int, args ...string) string {
	g.t.Helper()
	if *goldenProgram == "" {
		return g.world.opgrade(status, args...).stdout
	}
	flags := []string{"--kubeconfig", g.kubeconfig, "--state-namespace", g.state, "-n", g.ns}
	var stderr strings.Builder
	cmd := exec.CommandContext(g.t.Context(), *goldenProgram, append(flags, g.expandAll(args)...)...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if cmd.ProcessState.ExitCode() != status {
		g.t.Fatalf("%s: %v, want status %d\n%s%s", cmd, err, status, stdout, &stderr)
	}
	return string(stdout)
}

// apply applies a release, given as YAML documents, as the installation "op".
func (g goldenWorld) apply(documents ...string) {
	g.t.Helper()
	g.opgrade(0, applyCommand(g.file(documents...))...)
}

// planCommand returns the command that plans a release, given as YAML documents.
func (g goldenWorld) planCommand(documents ...string) []string {
	return []string{"plan", "op", g.file(documents...)}
}

// installKnobs installs an operator whose CRD has spec.colour at the given API version, and creates two instances.
func (g goldenWorld) installKnobs(version string) {
	g.t.Helper()
	g.apply(knobDefinition(knobVersion(version, withColour)), operator)
	g.applyKnobs(knob(version, "one", "colour: red"), knob(version, "two", "colour: blue, size: 2"))
}
