package gitops

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"opgrade.dev/opgrade/internal/source/chart"
	"opgrade.dev/opgrade/internal/source/manifest"
)

var commitID = lazyRegexp(`^[0-9a-f]{40}([0-9a-f]{24})?$`)

// git returns the files of another Git repository. The revision is a commit, a branch, a tag, a full reference or a
// range of versions. If it is empty, the default branch is used.
func (d *downloader) git(ctx context.Context, address, revision string) (source *files, err error) {
	revision = cmp.Or(revision, "HEAD")
	origin := manifest.Name(address) + "@" + revision
	defer func() { err = about(origin, err) }()
	u, err := parseURL(address)
	if err != nil || u.Scheme != "https" && u.Scheme != "http" && u.Scheme != "git" {
		return nil, errors.New("not one of this repository's remotes, and not an https, http, ssh or git URL")
	}
	if err := d.allowed.check(u); err != nil {
		return nil, err
	}
	u.User, u.RawQuery, u.Fragment = nil, "", ""
	remote, ref, commit := u.String(), revision, revision
	if !commitID().MatchString(revision) {
		refs, err := d.cache.latest(remote+" refs", func() ([]byte, error) {
			dir, err := d.tempDir()
			if err != nil {
				return nil, err
			}
			return runGit(ctx, dir, "ls-remote", "--", remote)
		})
		if err != nil {
			return nil, err
		}
		if ref, commit, err = chooseRef(string(refs), revision); err != nil {
			return nil, err
		}
	}
	archive, err := d.cache.fixed(remote+" "+commit, func() ([]byte, error) {
		return d.export(ctx, remote, ref, commit)
	})
	if err != nil {
		return nil, err
	}
	return d.unpack(origin, archive)
}

// chooseRef finds a revision in the output of git ls-remote.
func chooseRef(listing, revision string) (ref, id string, err error) {
	ids := map[string]string{}
	var tags []string
	for line := range strings.Lines(listing) {
		if fields := strings.Fields(line); len(fields) == 2 && commitID().MatchString(fields[0]) {
			ids[fields[1]] = fields[0]
			if tag, isTag := strings.CutPrefix(fields[1], "refs/tags/"); isTag {
				tags = append(tags, tag)
			}
		}
	}
	for _, ref := range []string{revision, "refs/tags/" + revision, "refs/heads/" + revision} {
		if ids[ref] != "" {
			return ref, ids[ref], nil
		}
	}
	tag, err := chart.Choose(tags, revision)
	if err != nil {
		return "", "", errors.New("the repository has no such branch or tag; a commit needs its full ID")
	}
	return "refs/tags/" + tag, ids["refs/tags/"+tag], nil
}

// export fetches one revision, and returns its files as a gzipped tar archive.
func (d *downloader) export(ctx context.Context, remote, ref, id string) ([]byte, error) {
	dir, err := d.tempDir()
	if err != nil {
		return nil, err
	}
	if _, err := runGit(ctx, dir, "init", "--quiet", "--bare", "--template="); err != nil {
		return nil, err
	}
	// These attributes override the repository's own, which could leave files out or run a filter such as Git LFS.
	const attributes = "* -export-ignore -export-subst -filter -ident -text\n"
	err = errors.Join(os.Mkdir(filepath.Join(dir, "info"), 0o700),
		os.WriteFile(filepath.Join(dir, "info", "attributes"), []byte(attributes), 0o600))
	if err != nil {
		return nil, err
	}
	fetch := []string{"fetch", "--quiet", "--no-tags", "--no-recurse-submodules"}
	if _, err := runGit(ctx, dir, append(fetch, "--depth=1", "--", remote, ref)...); err != nil {
		// A plain web server cannot send a single commit.
		if _, err := runGit(ctx, dir, append(fetch, "--", remote, ref)...); err != nil {
			return nil, err
		}
	}
	return runGit(ctx, dir, "archive", "--format=tar.gz", id)
}

// runGit runs git on the bare repository in dir, which may be empty for ls-remote. Git follows no redirect, so it
// contacts no host but the one in its arguments.
func runGit(ctx context.Context, dir string, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, manifest.DownloadTimeout)
	defer cancel()
	settings := []string{"-c", "http.followRedirects=false", "-c", "http.lowSpeedLimit=1", "-c", "http.lowSpeedTime=30"}
	command := exec.CommandContext(ctx, "git", append(settings, args...)...)
	command.Env = append(os.Environ(), "GIT_DIR="+dir, "GIT_TERMINAL_PROMPT=0", "GIT_ALLOW_PROTOCOL=https:http:git")
	command.WaitDelay = time.Second
	var stderr bytes.Buffer
	command.Stderr = &stderr
	stdout, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("running git: %w", err)
	}
	output, readErr := io.ReadAll(manifest.NewBudget(maxUnpacked).Reader(stdout))
	if readErr != nil {
		cancel()
	}
	if err := command.Wait(); err != nil && readErr == nil {
		reason, _, _ := strings.Cut(strings.TrimSpace(stderr.String()), "\n")
		return nil, fmt.Errorf("git %s: %s", args[0], cmp.Or(reason, err.Error()))
	}
	return output, readErr
}
