package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"opgrade.dev/opgrade/internal/testutil/corpus"
)

// instanceVector is an instance before and after an operator's own upgrade code has migrated it.
type instanceVector struct {
	Name, Operator, Step, From string
	Error, Warns               bool
	Before, After              map[string]any
}

func TestInstancesMigrateAgreesWithTheOperators(t *testing.T) {
	t.Parallel()
	text, err := os.ReadFile(corpus.Path(t, "vectors/instances.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	var vectors []instanceVector
	if err := yaml.Unmarshal(text, &vectors); err != nil || len(vectors) == 0 {
		t.Fatalf("%d vectors: %v", len(vectors), err)
	}
	for _, v := range vectors {
		t.Run(v.Name, v.run)
	}
}

func (v instanceVector) run(t *testing.T) {
	path := filepath.Join(t.TempDir(), "instance.yaml")
	before, _ := yaml.Marshal(v.Before)
	if err := os.WriteFile(path, before, 0o600); err != nil {
		t.Fatal(err)
	}
	args := []string{"migrate", "-f", path, "--rules", v.Operator, "--from", v.From, "--to", v.Step, "-o", "json", "--write"}
	out, errOut, status := runInstances(t, "", args...)
	saved, _ := os.ReadFile(path)
	if v.Error {
		if status != 1 || out != "" || string(saved) != string(before) {
			t.Errorf("got status %d, output %q and the file\n%s\nwant a failure that changes nothing", status, out, saved)
		}
		return
	}
	var printed, written map[string]any
	if status != 0 || json.Unmarshal([]byte(out), &printed) != nil || yaml.Unmarshal(saved, &written) != nil {
		t.Fatalf("got status %d and\n%s%s", status, out, errOut)
	}
	if diff := cmp.Diff(printed, written); diff != "" {
		t.Errorf("-printed +written:\n%s", diff)
	}
	if diff := cmp.Diff(comparableSpec(t, v.After), comparableSpec(t, printed)); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
	if v.Warns && !strings.Contains(errOut, "warning: ") {
		t.Errorf("no warning in %q", errOut)
	}
	again, _, status := runInstances(t, "", args...)
	if savedAgain, _ := os.ReadFile(path); status != 0 || again != out || string(savedAgain) != string(saved) {
		t.Errorf("a second run gives status %d and\n%s", status, savedAgain)
	}
}

// comparableSpec parses an embedded configuration, and gives flags one spelling.
func comparableSpec(t *testing.T, instance map[string]any) map[string]any {
	spec := instance["spec"].(map[string]any)
	if text, ok := spec["config"].(string); ok {
		var config any
		if err := yaml.Unmarshal([]byte(text), &config); err != nil {
			t.Fatal(err)
		}
		spec["config"] = config
	}
	for _, component := range spec {
		if component, ok := component.(map[string]any); ok && component["options"] != nil {
			flags := map[string]string{}
			flattenFlags(flags, "", component["options"])
			component["options"] = flags
		}
	}
	return spec
}

func flattenFlags(flags map[string]string, name string, value any) {
	group, nested := value.(map[string]any)
	if !nested {
		flags[name] = fmt.Sprint(value)
	}
	for key, value := range group {
		flattenFlags(flags, name+"."+key, value)
	}
}
