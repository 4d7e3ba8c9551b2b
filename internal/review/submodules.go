package review

import (
	"context"
	"maps"
	"path"
	"path/filepath"

	"opgrade.dev/opgrade/internal/source/gitops"
)

// submoduleMode is the mode with which Git lists a submodule.
const submoduleMode = "160000"

// checkout returns the repository of a submodule, if it is checked out.
func (r repository) checkout(dir string) (_ repository, found bool) {
	r.root = filepath.Join(r.root, filepath.FromSlash(dir))
	return r, filepath.IsLocal(dir) && workingTreeOf(r.root) == r.root
}

// missingSubmodules returns those of the working tree's submodules whose folder does not show what the change deploys.
// A checkout at another commit than the staged one is stale if the change bumps the submodule, and is otherwise an
// uncommitted change.
func (r repository) missingSubmodules(
	ctx context.Context, staged map[string]string, base map[string]gitops.CommittedFile,
) map[string]string {
	missing := maps.Clone(staged)
	maps.DeleteFunc(missing, func(dir, commit string) bool {
		submodule, found := r.checkout(dir)
		if !found || base[dir].Submodule == commit {
			return found
		}
		head, _ := submodule.output(ctx, "rev-parse", "HEAD") // A broken checkout is at no commit.
		return head == commit
	})
	return missing
}

// withSubmodules returns a commit's files together with those of each submodule whose checkout has the commit that it
// needs. It also returns the commits of the other submodules by their folders.
func (b *blobs) withSubmodules(
	ctx context.Context, files map[string]gitops.CommittedFile,
) (all map[string]gitops.CommittedFile, missing map[string]string) {
	all, missing = maps.Clone(files), map[string]string{}
	for dir, file := range files {
		if file.Submodule == "" {
			continue
		}
		missing[dir] = file.Submodule
		submodule, found := b.repo.checkout(dir)
		if !found {
			continue
		}
		stored, err := submodule.openBlobs(ctx)
		if err != nil {
			continue
		}
		b.submodules = append(b.submodules, stored)
		inner, err := stored.filesOf(ctx, file.Submodule)
		if err != nil {
			continue
		}
		delete(missing, dir)
		inner, innerMissing := stored.withSubmodules(ctx, inner)
		for name, file := range inner {
			all[path.Join(dir, name)] = file
		}
		for name, commit := range innerMissing {
			missing[path.Join(dir, name)] = commit
		}
	}
	return all, missing
}
