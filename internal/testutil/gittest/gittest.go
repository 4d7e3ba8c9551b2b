// Package gittest makes Git repositories for tests.
package gittest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/testutil/expect"
)

// Repository is a working tree in a temporary folder. Its methods end the test if they fail.
type Repository struct {
	Dir string
	t   testing.TB
}

// New returns an empty repository on the branch main.
func New(t testing.TB) Repository {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	expect.NoError(t, err)
	r := Repository{Dir: dir, t: t}
	r.Git("init", "--initial-branch=main")
	return r
}

// Git runs git without the user's settings, and returns what it prints.
func (r Repository) Git(args ...string) string {
	r.t.Helper()
	settings := []string{"-C", r.Dir, "-c", "user.name=Test", "-c", "user.email=test@example.com"}
	cmd := exec.CommandContext(r.t.Context(), "git", append(settings, args...)...)
	cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	out, err := cmd.CombinedOutput()
	if err != nil {
		r.t.Fatalf("git %v: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

// Write puts files in the working tree. The keys are paths with forward slashes.
func (r Repository) Write(files map[string]string) {
	r.t.Helper()
	for name, content := range files {
		path := filepath.Join(r.Dir, filepath.FromSlash(name))
		expect.NoError(r.t, os.MkdirAll(filepath.Dir(path), 0o700))
		expect.NoError(r.t, os.WriteFile(path, []byte(content), 0o600))
	}
}

// Commit writes files, commits the whole working tree, and returns the commit's ID.
func (r Repository) Commit(files map[string]string) string {
	r.t.Helper()
	r.Write(files)
	r.Git("add", "--all")
	r.Git("commit", "--allow-empty", "--message=Change")
	return r.Git("rev-parse", "HEAD")
}
