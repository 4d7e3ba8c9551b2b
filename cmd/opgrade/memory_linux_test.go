//go:build !race

package main

import (
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/testutil/imagetest"
)

// memoryCap, in MiB, is half of what the controller's pod may use.
const memoryCap = 512

// workCap is a limit in seconds of CPU time, so it does not depend on the machine's load.
const workCap = 20

// runCapped runs cmd with limits that the kernel enforces, and returns its exit status and its errors.
// The memory limit applies to the data segment, because Go reserves far more address space than it uses.
func runCapped(t *testing.T, cmd *exec.Cmd, mebibytes int) (int, string) {
	t.Helper()
	cmd.Path = "/bin/sh"
	cmd.Args = append([]string{"sh", "-c", fmt.Sprintf(`ulimit -d %d && ulimit -t %d && exec "$@"`, mebibytes<<10, workCap), "sh"}, cmd.Args...)
	cmd.Env = append(cmd.Env, "GOMAXPROCS=2") // Each thread's stack counts.
	var stderr strings.Builder
	cmd.Stderr = &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return cmd.ProcessState.ExitCode(), stderr.String()
}

// expectRefusal checks that the error is one short line that names the input and matches reason.
func expectRefusal(t *testing.T, cmd *exec.Cmd, input, reason string) {
	t.Helper()
	status, message := runCapped(t, cmd, memoryCap)
	want := regexp.MustCompile(`^opgrade: .*` + input + `.*: .*(` + reason + `).*\n$`)
	if status != 1 || len(message) > 500 || !want.MatchString(message) {
		t.Errorf("want status 1 and a line like %s, got status %d and:\n%.800s", want, status, message)
	}
}

func asManifest(t *testing.T, ref string) *exec.Cmd {
	return opgrade(t, "diff", file(t, "old.yaml", configMap), ref)
}

func asInstances(t *testing.T, ref string) *exec.Cmd {
	return opgrade(t, "instances", "migrate", "-f", ref, "--rules", "jaeger", "--to", "1.22.0")
}

func asRules(t *testing.T, ref string) *exec.Cmd {
	return opgrade(t, "instances", "migrate", "-f", file(t, "instance.yaml", configMap), "--rules", ref, "--to", "1.0.0")
}

func asCatalog(t *testing.T, ref string) *exec.Cmd { return opgrade(t, "catalog", "list", ref) }

// readers has one command for each code path on which opgrade parses a document.
func readers() map[string]func(t *testing.T, text string) *exec.Cmd {
	return map[string]func(*testing.T, string) *exec.Cmd{
		"manifest":  func(t *testing.T, text string) *exec.Cmd { return asManifest(t, file(t, "bomb.yaml", text)) },
		"instances": func(t *testing.T, text string) *exec.Cmd { return asInstances(t, file(t, "bomb.yaml", text)) },
		"rules":     func(t *testing.T, text string) *exec.Cmd { return asRules(t, file(t, "bomb.yaml", text)) },
		"catalog":   func(t *testing.T, text string) *exec.Cmd { return asCatalog(t, file(t, "bomb.yaml", text)) },
		"kustomization": func(t *testing.T, text string) *exec.Cmd {
			return asManifest(t, folder(t, map[string]string{"kustomization.yaml": "resources: [bomb.yaml]", "bomb.yaml": text}))
		},
		"bundle image": func(t *testing.T, text string) *exec.Cmd {
			return asManifest(t, pushFiles(t, imagetest.File{Name: "manifests/bomb.yaml", Content: text},
				imagetest.File{Name: "metadata/annotations.yaml", Content: annotations}))
		},
	}
}

func TestAliasesAndNestingAreRefusedUnderAMemoryCap(t *testing.T) {
	t.Parallel()
	const tooDeep = `nest|depth`
	for name, bomb := range map[string]struct{ text, reason string }{
		"aliased lists":     {aliasBomb("[%s]"), "aliases"},
		"merge keys":        {aliasBomb("{<<: [%s]}"), "aliases"},
		"aliased string":    {stringBomb(), "aliases"},
		"anchor in itself":  {configMap + "loop: &loop [*loop]\n", "aliases|" + tooDeep},
		"just too deep":     {configMap + "deep: " + nested("{a: ", "}", 201), tooDeep},
		"deep flow YAML":    {configMap + "deep: " + nested("[", "]", 400_000), tooDeep},
		"deep block YAML":   {configMap + "deep:\n" + nested("- ", "", 400_000), tooDeep},
		"deep JSON objects": {nested(`{"a":`, "}", 150_000), tooDeep},
	} {
		for reader, command := range readers() {
			t.Run(name+"/"+reader, func(t *testing.T) {
				t.Parallel()
				expectRefusal(t, command(t, bomb.text), `bomb\.yaml`, bomb.reason)
			})
		}
	}
}

const tooLarge = `too large.* \d+ [MG]iB`

func TestManySmallThingsAreRefusedUnderAMemoryCap(t *testing.T) {
	t.Parallel()
	tiny := file(t, "bomb.yaml", configMap+"x: ["+strings.Repeat("{},", 10<<20)+"]\n")
	expectRefusal(t, asManifest(t, tiny), `bomb\.yaml`, "values")
	expectRefusal(t, asCatalog(t, tiny), `bomb\.yaml`, "values")

	growing := configMap + "long: &long " + strings.Repeat("x", 100_000) + "\ncopies: [" + strings.Repeat("*long, ", 45) + "]\n---\n"
	expectRefusal(t, asManifest(t, file(t, "bomb.yaml", strings.Repeat(growing, 100))), `bomb\.yaml`, "aliases")
}

func TestGzipBodiesAreRefusedUnderAMemoryCap(t *testing.T) {
	t.Parallel()
	url := serveGzip(t, gzipBomb(t, []byte(configMap+"long: "), 'x', 8<<10))
	for name, command := range map[string]func(*testing.T, string) *exec.Cmd{
		"manifest": asManifest, "instances": asInstances, "rules": asRules, "catalog": asCatalog,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			expectRefusal(t, command(t, url), `bomb\.yaml`, tooLarge)
		})
	}
}

func TestLayersAreRefusedUnderAMemoryCap(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		command func(*testing.T, string) *exec.Cmd
		layer   []byte
	}{
		"a bundle's file":         {asManifest, gzipBomb(t, tarHeader(t, "manifests/bomb.yaml", 2<<10), 'x', 2<<10)},
		"after a bundle's files":  {asManifest, gzipBomb(t, nil, 0, 2<<10)},
		"a catalog's document":    {asCatalog, gzipBomb(t, tarHeader(t, "configs/bomb.yaml", 2<<10), 'x', 2<<10)},
		"beside a catalog's tree": {asCatalog, gzipBomb(t, tarHeader(t, "var/padding", 5<<10), 0, 5<<10)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			expectRefusal(t, tc.command(t, pushLayer(t, tc.layer)), "bomb", tooLarge)
		})
	}
}

func TestEndlessInputIsRefusedUnderAMemoryCap(t *testing.T) {
	t.Parallel()
	cmd := asManifest(t, "-")
	cmd.Stdin = endless('\n')
	expectRefusal(t, cmd, "standard input", tooLarge)
}

// Without this, the tests above would also pass where the kernel ignores the limit.
func TestTheMemoryCapBites(t *testing.T) {
	t.Parallel()
	if status, message := runCapped(t, asManifest(t, file(t, "new.yaml", configMap)), memoryCap); status != 0 {
		t.Errorf("an ordinary run ended with status %d:\n%.800s", status, message)
	}
	cmd := asManifest(t, "-")
	cmd.Stdin = endless('\n')
	if status, message := runCapped(t, cmd, 64); status == 0 || status == 1 {
		t.Errorf("64 MiB of input fitted into 64 MiB of memory; status %d:\n%.800s", status, message)
	}
}
