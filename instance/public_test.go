package instance_test

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"opgrade.dev/opgrade/internal/testutil/expect"
	"opgrade.dev/opgrade/migration"
)

// An operator that imports these packages compiles everything that they import.
func TestPublicPackagesImportNeitherHelmNorFluxNorTheCommandLine(t *testing.T) {
	t.Parallel()
	listed, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".", "../migration/...", "../api/...").Output()
	expect.NoError(t, err)
	imported := strings.Fields(string(listed))
	if !slices.Contains(imported, "opgrade.dev/opgrade/api/v1alpha1") {
		t.Fatalf("go list did not print the public packages:\n%s", listed)
	}
	forbidden := regexp.MustCompile(`^(helm\.sh|github\.com/fluxcd|github\.com/spf13/cobra|k8s\.io/cli-runtime|` +
		`sigs\.k8s\.io/kustomize|opgrade\.dev/opgrade/(internal|cmd))(/|$)`)
	client := regexp.MustCompile(`^(k8s\.io/client-go|sigs\.k8s\.io/controller-runtime)/`)
	engine, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "../migration/...").Output()
	expect.NoError(t, err)
	for _, name := range imported {
		if forbidden.MatchString(name) {
			t.Errorf("a public package imports %s", name)
		}
	}
	for name := range strings.FieldsSeq(string(engine)) {
		if client.MatchString(name) {
			t.Errorf("the rule engine imports the client package %s", name)
		}
	}
}

// The marker becomes the enum in each operator's CRD, so the API server refuses any spelling that it lacks.
func TestSpecAllowsEachStrategyInLowerCaseToo(t *testing.T) {
	t.Parallel()
	source, err := os.ReadFile("types.go")
	expect.NoError(t, err)
	marker := regexp.MustCompile(`Enum=(\S+)\s+UpgradeStrategy `).FindStringSubmatch(string(source))
	if marker == nil {
		t.Fatal("Spec.UpgradeStrategy has no enum marker")
	}
	allowed := map[migration.Strategy][]string{}
	for spelling := range strings.SplitSeq(marker[1], ";") {
		o := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"upgradeStrategy": spelling}}}
		strategy := migration.Decide(o, migration.Target{Version: "1.0.0"}).Strategy
		allowed[strategy] = append(allowed[strategy], spelling)
	}
	expect.NoError(t, differ("spellings", map[migration.Strategy][]string{
		migration.Merge: {"Merge", "merge", "automatic"}, migration.Override: {"Override", "override"}, migration.None: {"None", "none"},
	}, allowed))
}
