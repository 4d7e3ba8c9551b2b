package review

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/testutil/expect"
	"opgrade.dev/opgrade/internal/testutil/gittest"
)

func TestACommitGivesFilesAsTheyAreStored(t *testing.T) {
	repo := gittest.New(t)
	files := map[string]string{
		".gitattributes": "*.yaml filter=mark export-ignore eol=crlf\n", "a b/ü\n.yaml": "one\ntwo\n", "empty": "",
	}
	expect.NoError(t, os.Symlink("../outside", filepath.Join(repo.Dir, "link")))
	repo.Commit(files)
	marker := filepath.Join(t.TempDir(), "ran")
	repo.Git("config", "filter.mark.smudge", "touch "+marker)

	stored, err := repository{root: repo.Dir}.openBlobs(t.Context())
	expect.NoError(t, err)
	defer stored.close()
	committed, err := stored.filesOf(t.Context(), "HEAD")
	expect.NoError(t, err)
	files["link"] = "../outside"
	for name, want := range files {
		got, err := committed[name].Read()
		expect.NoError(t, err)
		expect.Equal(t, string(got), want)
		expect.Equal(t, committed[name].IsLink, name == "link")
	}
	_, err = stored.read(strings.Repeat("0", 40))
	expect.Error(t, err, "lacks")
	expect.Error(t, stored.err(), "lacks")
	if _, err := os.Stat(marker); err == nil {
		t.Error("reading ran a filter")
	}
}

func TestMergeBase(t *testing.T) {
	repo := gittest.New(t)
	fork := repo.Commit(map[string]string{"a": "1"})
	tip := repo.Commit(map[string]string{"a": "2"})
	repo.Git("checkout", "-b", "change", fork)
	repo.Commit(map[string]string{"b": "1"})

	target, base, err := repository{root: repo.Dir}.mergeBase(t.Context(), "main")
	expect.NoError(t, err)
	expect.Equal(t, []string{target, base}, []string{tip, fork})

	for _, ref := range []string{"origin/main", "--help"} {
		_, _, err = repository{root: repo.Dir}.mergeBase(t.Context(), ref)
		expect.Error(t, err, ref, "fetch it first")
	}

	shallow := filepath.Join(t.TempDir(), "clone")
	repo.Git("clone", "--depth=1", "--no-single-branch", "file://"+repo.Dir, shallow)
	_, _, err = repository{root: shallow}.mergeBase(t.Context(), "origin/main")
	expect.Error(t, err, "git fetch --unshallow")

	repo.Git("checkout", "--orphan", "unrelated")
	repo.Commit(nil)
	_, _, err = repository{root: repo.Dir}.mergeBase(t.Context(), "main")
	expect.Error(t, err, "no commit in common")
}

func TestPathsAreRelativeToTheRepository(t *testing.T) {
	repo, other := gittest.New(t), gittest.New(t)
	repo.Write(map[string]string{"clusters/prod/a.yaml": ""})
	expect.NoError(t, os.Symlink(other.Dir, filepath.Join(repo.Dir, "clusters", "link")))
	t.Chdir(filepath.Join(repo.Dir, "clusters"))

	opened, entries, err := openRepository([]string{"prod/", "./prod", "gone/away", "..", "link"}, false)
	expect.NoError(t, err)
	expect.Equal(t, opened.root, repo.Dir)
	expect.Equal(t, entries, []string{"clusters/prod", "clusters/gone/away", ".", "clusters/link"})

	_, _, err = openRepository([]string{"prod", other.Dir}, false)
	expect.Error(t, err, "different Git repositories")
	_, _, err = openRepository([]string{t.TempDir()}, false)
	expect.Error(t, err, "not in a Git repository")
}
