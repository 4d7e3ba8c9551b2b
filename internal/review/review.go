// Package review judges a change to a Flux or Argo CD repository. Start with Run.
//
// Package gitops expands both revisions into units, and upgrade.DiffUnit runs the checks on each unit that changed.
// This package pairs the units, and adds what depends on the tool: deletion.go decides what becomes of an object that
// leaves a unit, and rules.go has the tools' other rules.
package review

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/source/gitops"
)

// DefaultUnitTimeout is the default of Request.UnitTimeout.
const DefaultUnitTimeout = gitops.DefaultUnitTimeout

// Request says what to review.
type Request struct {
	// Paths are the entry folders of the clusters, all in one Git repository.
	Paths []string
	// Against names the target branch. The working tree is compared with the merge base of that and HEAD.
	Against string
	// AllowHosts may be contacted besides the hosts that the target branch names.
	AllowHosts []string
	// Offline forbids every download.
	Offline bool
	// CacheDir keeps downloads between runs. If it is empty, a folder in the user's cache is used.
	CacheDir string
	// UnitTimeout is how long the templates of one unit may run. If it is zero, DefaultUnitTimeout is used.
	UnitTimeout time.Duration
	// Kubernetes is the clusters' version. If it is zero, it is that of Live, or else the newest.
	Kubernetes kube.Kubernetes
	// Live, if set, is the cluster that the only path deploys to. It is only read.
	Live      *cluster.Client
	Overrides check.Overrides
}

// reviewer holds what the reviews of all entry folders share.
type reviewer struct {
	Request
	apis         kube.APIs
	expander     *gitops.Expander
	base, head   gitops.Tree
	mergeBase    string
	baseFiles    map[string]gitops.CommittedFile
	workingFiles []string
	// read has the name of each file that a unit reads as a key.
	read sync.Map
}

// Run reviews the working tree. It writes only to temporary folders and to the cache. A unit that cannot be expanded
// becomes a finding and not an error.
func Run(ctx context.Context, request Request) (*Result, error) {
	repo, entries, err := openRepository(request.Paths, request.Offline)
	if err != nil {
		return nil, err
	}
	if request.Live != nil && len(entries) > 1 {
		return nil, errors.New("--live reads one cluster, so it takes one PATH; review each cluster with its own --context")
	}
	stored, err := repo.openBlobs(ctx)
	if err != nil {
		return nil, err
	}
	defer stored.close()
	r, err := newReviewer(ctx, request, stored)
	if err != nil {
		return nil, err
	}
	defer r.expander.Close()

	clusters := make([]Cluster, len(entries))
	group, groupCtx := errgroup.WithContext(ctx)
	for i, entry := range entries {
		group.Go(func() (err error) {
			clusters[i], err = r.reviewEntry(groupCtx, entry)
			return err
		})
	}
	if err := cmp.Or(group.Wait(), ctx.Err(), stored.err()); err != nil {
		return nil, err
	}
	result := newResult(request, r.mergeBase, clusters)
	result.Unread, err = r.unreadChanges()
	return result, err
}

// newReviewer finds the merge base, and prepares to expand the trees.
func newReviewer(ctx context.Context, request Request, stored *blobs) (*reviewer, error) {
	var (
		r       = &reviewer{Request: request}
		repo    = stored.repo
		staged  map[string]string
		listing errgroup.Group
	)
	listing.Go(func() (err error) {
		r.workingFiles, staged, err = repo.workingFiles(ctx)
		return err
	})
	listing.Go(func() (err error) {
		r.head = gitops.Tree{Dir: repo.root, Remotes: repo.remotes(ctx)}
		r.head.Ignored, err = repo.ignoredFiles(ctx)
		return err
	})
	hosts, err := r.readCommits(ctx, stored)
	if err := cmp.Or(err, listing.Wait()); err != nil {
		return nil, err
	}
	r.base.Remotes, r.head.MissingSubmodules = r.head.Remotes, repo.missingSubmodules(ctx, staged, r.baseFiles)
	if request.Live != nil {
		if r.apis, err = request.Live.APIs(ctx); err != nil {
			return nil, err
		}
	}
	r.apis.Kubernetes = cmp.Or(request.Kubernetes, r.apis.Kubernetes)
	r.expander = gitops.NewExpander(gitops.Options{
		Hosts: slices.Concat(hosts, request.AllowHosts), Offline: request.Offline, CacheDir: request.CacheDir, APIs: r.apis,
		UnitTimeout: request.UnitTimeout,
	})
	return r, nil
}

// readCommits reads the merge base. It returns the hosts that the target branch names today, because the author of a
// change chooses its merge base.
func (r *reviewer) readCommits(ctx context.Context, stored *blobs) (hosts []string, _ error) {
	target, base, err := stored.repo.mergeBase(ctx, r.Against)
	if err != nil {
		return nil, err
	}
	r.mergeBase = base
	r.baseFiles, err = stored.filesOf(ctx, base)
	targetFiles := r.baseFiles
	if err == nil && target != base {
		targetFiles, err = stored.filesOf(ctx, target)
	}
	if err != nil {
		return nil, err
	}
	all, missing := stored.withSubmodules(ctx, r.baseFiles)
	r.base = gitops.Tree{Commit: gitops.NewCommit(all), MissingSubmodules: missing}
	return gitops.Tree{Commit: gitops.NewCommit(targetFiles)}.Hosts()
}

// reviewEntry reviews what one entry folder deploys. A folder that only one revision has deploys nothing in the other.
func (r *reviewer) reviewEntry(ctx context.Context, entry string) (Cluster, error) {
	var (
		before, after       []*gitops.Unit
		beforeErr, afterErr error
	)
	inParallel([]func(){
		func() { before, beforeErr = r.expander.Expand(ctx, r.base, entry) },
		func() { after, afterErr = r.expander.Expand(ctx, r.head, entry) },
	}, func(_ int, expand func()) { expand() })
	if errors.Is(beforeErr, fs.ErrNotExist) && errors.Is(afterErr, fs.ErrNotExist) {
		return Cluster{}, fmt.Errorf("the folder %s is neither in the working tree nor in the merge base with %s",
			entry, r.Against)
	}
	for _, err := range []error{afterErr, beforeErr} {
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return Cluster{}, err
		}
	}
	pairs := newPairing(before, after)
	pairs.renderChanged(ctx)
	c := newComparison(r, pairs)
	// A unit that turns up in an unchanged chart may have changed, and so bring needs of its own.
	for known := 0; known < len(pairs.all); c = newComparison(r, pairs) {
		needs := c.needs()
		if len(needs.Deploys)+len(needs.Defines) == 0 {
			break
		}
		known = len(pairs.all)
		pairs.renderUnchanged(ctx, needs)
	}
	r.noteFilesRead(pairs)
	return c.review(ctx, entry)
}
