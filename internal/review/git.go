package review

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// repository runs the git program in a working tree. It uses only commands that read objects and settings. Those run
// no hook, filter or attribute that a change could supply, as checkout, archive and diff would.
type repository struct {
	root string
	// offline keeps a partial clone from fetching the objects that it lacks.
	offline bool
}

// openRepository returns the repository that holds all of the paths, and the distinct paths relative to its root. The
// paths need not exist.
func openRepository(paths []string, offline bool) (repo repository, entries []string, _ error) {
	here, err := os.Getwd()
	if err == nil {
		here, err = filepath.EvalSymlinks(here)
	}
	if err != nil {
		return repo, nil, err
	}
	for _, given := range paths {
		absolute := filepath.Clean(given)
		if !filepath.IsAbs(given) {
			absolute = filepath.Join(here, given)
		}
		root := workingTreeOf(absolute)
		switch {
		case root == "":
			return repo, nil, fmt.Errorf("%s is not in a Git repository; `opgrade diff` compares two plain folders", given)
		case repo.root != "" && root != repo.root:
			return repo, nil, fmt.Errorf("%s and %s are in different Git repositories; review each on its own",
				paths[0], given)
		}
		repo = repository{root: root, offline: offline}
		relative, _ := filepath.Rel(root, absolute) // The root is a prefix of the path.
		if entry := filepath.ToSlash(relative); !slices.Contains(entries, entry) {
			entries = append(entries, entry)
		}
	}
	return repo, entries, nil
}

// workingTreeOf returns the innermost working tree around an absolute path, or "". It does not ask git, which would
// follow a link to another repository, and would take a folder with a committed config file for a bare one.
func workingTreeOf(absolute string) string {
	outer := ""
	if parent := filepath.Dir(absolute); parent != absolute {
		outer = workingTreeOf(parent)
	}
	if _, err := os.Lstat(filepath.Join(absolute, ".git")); err != nil {
		return outer
	}
	for dir := absolute; outer != "" && dir != outer; dir = filepath.Dir(dir) {
		if _, err := os.Readlink(dir); err == nil {
			return outer
		}
	}
	return absolute
}

func (r repository) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", append([]string{"-C", r.root}, args...)...)
	if r.offline {
		cmd.Env = append(os.Environ(), "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=")
	}
	return cmd
}

// errNoAnswer is the failure of a git command that found nothing, and has nothing to complain about.
var errNoAnswer = errors.New("git found nothing")

// output runs git and returns what it prints, without the final newline.
func (r repository) output(ctx context.Context, args ...string) (string, error) {
	out, err := r.command(ctx, args...).Output()
	exit, ran := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil:
		return strings.TrimSuffix(string(out), "\n"), nil
	case ctx.Err() != nil:
		return "", ctx.Err()
	case !ran:
		return "", fmt.Errorf("review needs the git program: %w", err)
	case exit.ExitCode() == 1:
		return "", errNoAnswer
	}
	return "", fmt.Errorf("git %s: %s", args[0], bytes.TrimSpace(exit.Stderr))
}

// mergeBase returns the commit that ref names, and the one at which HEAD branched from it.
func (r repository) mergeBase(ctx context.Context, ref string) (target, base string, err error) {
	target, err = r.output(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", ref+"^{commit}")
	if errors.Is(err, errNoAnswer) {
		return "", "", fmt.Errorf("--against %s is no branch, tag or commit of this clone; fetch it first, "+
			"and name a remote branch as in origin/main", ref)
	} else if err != nil {
		return "", "", err
	}
	base, err = r.output(ctx, "merge-base", "HEAD", target)
	if !errors.Is(err, errNoAnswer) {
		return target, base, err
	}
	if shallow, _ := r.output(ctx, "rev-parse", "--is-shallow-repository"); shallow == "true" {
		return "", "", fmt.Errorf("this shallow clone lacks the merge base of HEAD and %s; run `git fetch --unshallow`, "+
			"or check out with fetch-depth: 0 on GitHub or GIT_DEPTH: 0 on GitLab", ref)
	}
	return "", "", fmt.Errorf("HEAD and %s have no commit in common; pass the branch that the change is for", ref)
}

// workingFiles returns the names of the files that are tracked, or that are new and not ignored. It also returns the
// staged commit of each submodule by its folder.
func (r repository) workingFiles(ctx context.Context) (names []string, submodules map[string]string, _ error) {
	listing, err := r.output(ctx, "ls-files", "-z", "-t", "--stage", "--others", "--exclude-standard")
	submodules = map[string]string{}
	for line := range strings.SplitSeq(listing, "\x00") {
		name, isNew := strings.CutPrefix(line, "? ")
		if !isNew {
			var about string // It holds a status, the mode, the ID and the stage.
			about, name, _ = strings.Cut(line, "\t")
			if fields := strings.Fields(about); len(fields) == 4 && fields[1] == submoduleMode {
				submodules[name] = fields[2]
			}
		}
		names = append(names, name)
	}
	return names, submodules, err
}

// ignoredFiles returns the names of the untracked files that Git ignores, and of the folders that hold no others.
func (r repository) ignoredFiles(ctx context.Context) ([]string, error) {
	listing, err := r.output(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	return strings.FieldsFunc(listing, func(r rune) bool { return r == 0 }), err
}

// remotes returns the URLs of the repository's remotes.
func (r repository) remotes(ctx context.Context) []string {
	settings, _ := r.output(ctx, "config", "--get-regexp", `^remote\..*\.url$`) // It fails if there is no remote.
	var urls []string
	for setting := range strings.Lines(settings) {
		_, url, _ := strings.Cut(strings.TrimSpace(setting), " ")
		urls = append(urls, url)
	}
	return urls
}
