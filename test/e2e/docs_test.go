package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"opgrade.dev/opgrade/examples/widget/releases"
	"opgrade.dev/opgrade/internal/cli"
)

// shell is a folder with the example's files, in which the docs' commands run as they are written.
type shell struct {
	*world
	dir string
}

func newShell(w *world) shell {
	files := fstest.MapFS{
		"widgets.yaml": {Data: releases.Samples()}, "widgets/all.yaml": {Data: releases.Samples()}, "rules.yaml": {Data: releases.Rules()},
	}
	for _, version := range releases.Versions() {
		manifest, err := releases.Manifest(version)
		if err != nil {
			w.t.Fatal(err)
		}
		files["widget-"+version+".yaml"] = &fstest.MapFile{Data: manifest}
	}
	s := shell{w, w.t.TempDir()}
	self, _ := os.Executable() // Under the name opgrade, this program is the real one: see TestMain.
	for _, err := range []error{
		os.CopyFS(s.dir, files), os.Symlink(self, filepath.Join(s.dir, "opgrade")), os.Symlink(w.Sandbox.Sandbox.Kubectl, filepath.Join(s.dir, "kubectl")),
	} {
		if err != nil {
			w.t.Fatal(err)
		}
	}
	return s
}

func (s shell) bash(script string) string {
	s.t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(s.t.Context(), "bash", "-e", "-o", "pipefail", "-c", script)
	cmd.Dir, cmd.Stderr = s.dir, &stderr
	cmd.Env = append(os.Environ(), "KUBECONFIG="+s.Kubeconfig, "KUBECACHEDIR="+s.dir, "PATH="+s.dir+string(os.PathListSeparator)+os.Getenv("PATH"))
	out, err := cmd.Output()
	if err != nil {
		s.t.Fatalf("%s\n%v\n%s%s", script, err, out, &stderr)
	}
	return string(out)
}

func page(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("../..", path))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// block returns the fenced block of a page that starts with the given text.
func block(t testing.TB, path, start string) string {
	t.Helper()
	match := regexp.MustCompile("(?s)```[a-z]+\n(" + regexp.QuoteMeta(start) + ".*?)```").FindStringSubmatch(page(t, path))
	if match == nil {
		t.Fatalf("%s has no block that starts with %q", path, start)
	}
	return match[1]
}

// TestDocsCommandsRun runs the examples that need nothing but the example operator.
func TestDocsCommandsRun(t *testing.T) {
	t.Parallel()
	s := newShell(newPrivateWorld(t))
	s.bash(`kubectl create -f widget-1.0.0.yaml
		for _ in {1..300}; do kubectl create -f widgets.yaml --dry-run=client && break; sleep 0.2; done
		kubectl apply --server-side -f widgets.yaml
		kubectl -n widget-system set resources deployment/widget-operator --requests=memory=256Mi`)
	s.bash(block(t, "docs/upgrading.md", "opgrade plan widget"))

	s.bash("opgrade apply widget widget-1.1.0.yaml --yes")
	command, want, _ := strings.Cut(strings.TrimPrefix(block(t, "README.md", "$ opgrade plan"), "$ "), "\n")
	got := regexp.MustCompile(` \(context .*\)|\nDigest: .*\n`).ReplaceAllString(s.bash(command+" || [ $? = 2 ]"), "")
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the README's plan (-README +real):\n%s\n%s", diff, got)
	}

	_, inFiles, _ := strings.Cut(block(t, "docs/migrations.md", "opgrade instances migrate"), "\n")
	wantText(t, s.bash(inFiles+"cat widgets/all.yaml"), "color: red")
	s.bash(block(t, "docs/ci-checks.md", "opgrade manifests --reader"))
	s.bash(block(t, "docs/policy.md", "opgrade manifests --instance-groups"))
	wantText(t, s.bash("opgrade status"), "opgrade", "widget")
}

// TestDocsCommandsParse holds every other command in the docs to the commands and flags that exist.
func TestDocsCommandsParse(t *testing.T) {
	t.Parallel()
	pages, _ := filepath.Glob("../../docs/*.md")
	command := regexp.MustCompile("(?m)(?:^ *|\\| |`)opgrade ((?:[a-z]+ )?[a-z-]+(?: [^|>#&`)\n]*)?)")
	w, found := &world{t: t}, 0
	for _, path := range append(pages, "../../README.md", "../../CONTRIBUTING.md") {
		for _, match := range command.FindAllStringSubmatch(codeOf(page(t, strings.TrimPrefix(path, "../../"))), -1) {
			found++
			// --help is passed twice, because a flag that the docs name without a value consumes the first as its
			// value.
			if r := w.run(t.Context(), "", append(strings.Fields(match[1]), "--help", "--help")...); r.status != 0 {
				t.Errorf("%s: opgrade %s: %s", path, match[1], r.stderr)
			}
			// Help is also given for a group of commands, followed by a word that is none of them.
			if cmd, rest, _ := cli.Commands().Find(strings.Fields(match[1])); cmd.HasParent() && cmd.HasSubCommands() && len(rest) > 0 {
				t.Errorf("%s: %s has no command %s", path, cmd.CommandPath(), rest[0])
			}
		}
	}
	if found < 50 {
		t.Errorf("only %d commands were found", found)
	}
}

// codeOf returns a page's shell blocks, indented lines and code spans.
func codeOf(markdown string) string {
	code := regexp.MustCompile("(?ms)```(?:sh|console)\n.*?```|^    opgrade [^\n]*|`opgrade [^`\n]*`")
	return strings.Join(code.FindAllString(markdown, -1), "\n")
}
