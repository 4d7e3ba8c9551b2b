package e2e

import (
	"bufio"
	"context"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"opgrade.dev/opgrade/internal/cli"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
)

const tutorialPage = "docs/tutorial.md"

// TestTutorial follows the tutorial from top to bottom. Every command in an sh block must succeed. In a console
// block, each command must also print what the page shows under it. With -update, the test rewrites that output.
func TestTutorial(t *testing.T) {
	sandboxtest.SkipIfShort(t)
	t.Parallel()
	// This test binary stands in for the program that the first block installs.
	const firstBlock = "go install ./cmd/opgrade\nopgrade demo --keep\n"
	if got := block(t, tutorialPage, "go install"); got != firstBlock {
		t.Fatalf("the tutorial starts with\n%sbut this test runs\n%s", got, firstBlock)
	}
	pasted := keepDemo(t)
	s := newShell(newWorld(t)) // The shell supplies the programs, and the pasted lines point them at the demo.
	run := func(script string) string { return s.bash(pasted + script) }

	written := page(t, tutorialPage)
	fence := regexp.MustCompile("(?s)```(sh|console)\n(.*?)```")
	actual := fence.ReplaceAllStringFunc(written, func(fenced string) string {
		match := fence.FindStringSubmatch(fenced)
		language, content := match[1], match[2]
		if language == "console" {
			return "```console\n" + transcript(content, run) + "```"
		}
		if content != firstBlock {
			run(content)
		}
		return fenced
	})

	diff := cmp.Diff(withoutRunDetails(written), withoutRunDetails(actual))
	if diff == "" {
		return
	}
	if !*updateGolden {
		t.Fatalf("%s differs (-page +real); if that is intended, run the test with -update:\n%s", tutorialPage, diff)
	}
	if err := os.WriteFile(filepath.Join("../..", tutorialPage), []byte(actual), 0o644); err != nil {
		t.Fatal(err)
	}
}

// keepDemo runs `opgrade demo --keep` until the test ends, and returns the lines that it asks the user to paste.
func keepDemo(t *testing.T) string {
	t.Helper()
	ctx, stop := context.WithCancel(t.Context())
	output, sink := io.Pipe()
	var demo sync.WaitGroup
	demo.Go(func() {
		defer sink.Close()
		cli.Run(ctx, []string{"demo", "--keep"}, strings.NewReader(""), sink, sink)
	})
	t.Cleanup(func() {
		stop()
		_ = output.Close() // Nothing reads any more, so a further write must fail rather than block.
		demo.Wait()
	})

	var seen strings.Builder
	for lines := bufio.NewScanner(io.TeeReader(output, &seen)); lines.Scan(); {
		if export := lines.Text(); strings.HasPrefix(export, "  export KUBECONFIG=") && lines.Scan() {
			return export + "\n" + lines.Text() + "\n"
		}
	}
	t.Fatalf("the demo ended without naming its kubeconfig:\n%s", &seen)
	return ""
}

// transcript runs the commands of a console block, and returns the block with their real output.
func transcript(console string, run func(script string) string) string {
	// When a step takes long, opgrade prints indented lines of progress, before the plan or under the step.
	slowProgress := regexp.MustCompile(`(?m)(\A|^• .*\n)(?:  .*\n)+`)
	var text strings.Builder
	for line := range strings.Lines(console) {
		if command, found := strings.CutPrefix(line, "$ "); found {
			text.WriteString(line + slowProgress.ReplaceAllString(run("exec 2>&1\n"+command), "$1"))
		}
	}
	return text.String()
}

// withoutRunDetails masks what differs from run to run: the server's port, times, and the paths of backups.
func withoutRunDetails(text string) string {
	varying := regexp.MustCompile(`127\.0\.0\.1:\d+|\d{4}-\d\d-\d\dT[\d:]+Z|\S+/backups/widget-\S+`)
	return varying.ReplaceAllString(text, "(varies)")
}
