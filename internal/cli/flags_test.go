package cli

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"opgrade.dev/opgrade/internal/testutil/expect"
)

// spelling returns a flag in the notation of testdata/released.txt.
func spelling(flag *pflag.Flag) string {
	text := "--" + flag.Name
	if flag.Shorthand != "" {
		text = "-" + flag.Shorthand + "," + text
	}
	switch {
	case flag.NoOptDefVal != "" && flag.DefValue == "false":
		return text
	case flag.DefValue == "[]":
		return text + "="
	}
	return text + "=" + flag.DefValue
}

func TestReleasedCommandsAndFlagsRemain(t *testing.T) {
	released, err := os.ReadFile("testdata/released.txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(released)) {
		if !strings.HasPrefix(line, "opgrade") {
			continue
		}
		path, flags, _ := strings.Cut(line, ":")
		cmd, _, err := Commands().Find(strings.Fields(path)[1:])
		if err != nil || cmd.CommandPath() != path {
			t.Errorf("%s is gone", path)
			continue
		}
		var current []string
		cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) { current = append(current, spelling(flag)) })
		for flag := range strings.FieldsSeq(flags) {
			if !slices.Contains(current, flag) {
				t.Errorf("%s no longer has %s; its flags are %v", path, flag, current)
			}
		}
	}
}

// TestAFlagIsTheSameInEveryCommand compares what help can show of a flag's meaning: its shorthand, and the kind of
// value that it takes.
func TestAFlagIsTheSameInEveryCommand(t *testing.T) {
	// The release already gave the first three several meanings. -f is kubectl's for instances, and Helm's for charts.
	exceptions := map[string][]string{
		"--from": {"FOLDER|URL", "OWNER", "VERSION"},
		"--keep": {"", "ID"},
		"--to":   {"CSV", "VERSION", "string"},
		"-f":     {"--filename", "--values"},
	}
	meanings := map[string][]string{}
	for _, cmd := range everyCommand(Commands()) {
		cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			if flag.Hidden {
				return
			}
			value, _ := pflag.UnquoteUsage(flag)
			if flag.Shorthand != "" {
				value += " -" + flag.Shorthand
				meanings["-"+flag.Shorthand] = append(meanings["-"+flag.Shorthand], "--"+flag.Name)
			}
			meanings["--"+flag.Name] = append(meanings["--"+flag.Name], value)
		})
	}
	for name, all := range meanings {
		slices.Sort(all)
		meanings[name] = slices.Compact(all)
	}
	maps.DeleteFunc(meanings, func(_ string, all []string) bool { return len(all) == 1 })
	expect.Equal(t, meanings, exceptions)
}

func TestKubeVersionIsReadAlikeByEveryCommand(t *testing.T) {
	for _, command := range []string{"diff", "review", "status"} {
		for value, valid := range map[string]bool{"1.35": true, "v1.30.2-gke.1": true, "35": false, "2.1": false} {
			cmd, _, _ := Commands().Find([]string{command})
			if err := cmd.Flags().Set("kube-version", value); (err == nil) != valid {
				t.Errorf("%s --kube-version %s: error %v", command, value, err)
			}
		}
	}
}

// Before Kubernetes 1.30, an instance that fails a new schema can no longer be updated at all.
func TestDiffChecksForTheKubeVersion(t *testing.T) {
	const crd = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: cogs.example.com},
  spec: {group: example.com, scope: Namespaced, names: {plural: cogs, kind: Cog}, versions: [{name: v1, served: true,
    storage: true, schema: {openAPIV3Schema: {type: object, properties: {size: {type: integer, maximum: %d}}}}}]}}`
	dir := t.TempDir()
	file := func(name, content string) string {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, []byte("---\n"+content), 0o644); err != nil {
			t.Fatal(err)
		}
		return path
	}
	args := []string{
		"diff", file("old.yaml", fmt.Sprintf(crd, 9)), file("new.yaml", fmt.Sprintf(crd, 3)), "--instances",
		file("cog.yaml", "{apiVersion: example.com/v1, kind: Cog, metadata: {name: a}, size: 5}"), "--kube-version",
	}
	for version, want := range map[string]string{"1.29": "rejected on any write", "1.34": "rejected when edited"} {
		var out strings.Builder
		status := Run(t.Context(), append(args, version), nil, &out, &out)
		if status != exitBlocked || !strings.Contains(out.String(), want) {
			t.Errorf("%s: want a block with %q, got status %d and:\n%s", version, want, status, &out)
		}
	}
}
