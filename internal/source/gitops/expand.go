package gitops

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"time"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/memo"
	"opgrade.dev/opgrade/internal/source/chart"
)

// Tree is one revision of a repository.
type Tree struct {
	// Dir is the folder that holds the repository's root.
	Dir string
	// Ignored are the files and folders of Dir that count as missing, because Git ignores them.
	Ignored []string
	// Commit, if set, holds the files in place of Dir.
	Commit *Commit
	// MissingSubmodules holds, by their folders, the commits of the Git submodules whose files are not available.
	MissingSubmodules map[string]string
	// Remotes are the URLs of the repository's Git remotes. A source with one of them means this tree.
	Remotes []string
}

func (t Tree) open() (*files, error) {
	if t.Commit != nil {
		return newFiles(withoutSubmodules{t.Commit, t.MissingSubmodules}), nil
	}
	f, err := openFiles(t.Dir, "")
	f.storage = withoutSubmodules{newWithoutIgnored(f.storage, t.Ignored), t.MissingSubmodules}
	return f, err
}

// Options configure an Expander.
type Options struct {
	// Hosts are the only hosts that may be contacted. HOST allows every port, and HOST:PORT only that one.
	Hosts []string
	// Offline forbids every download, so that only the cache is used.
	Offline bool
	// CacheDir keeps downloads between runs. If it is empty, a folder in the user's cache is used.
	CacheDir string
	// APIs are what charts see as .Capabilities, and decide which kinds have a namespace. The zero value renders as
	// `helm template` does. APIs.Kubernetes may be set alone.
	APIs kube.APIs
	// UnitTimeout is how long the templates of one unit may run. If it is zero, DefaultUnitTimeout is used.
	UnitTimeout time.Duration
}

// Expander expands trees. Use one for both sides of a comparison and for all clusters, so that each download happens
// once and a version range means one version everywhere. It is safe for concurrent use.
type Expander struct {
	apis        kube.APIs
	downloads   *downloader
	unitTimeout time.Duration
	// environment identifies what decides a render apart from the unit: the APIs and this program's libraries.
	environment string

	// These are keyed by content, so what is the same in two trees is worked out once.
	parsed memo.Map[string, []entry]
	builds memo.Map[string, []entry]
	charts memo.Map[string, *chart.Chart]
	// These are keyed by object. The trees share the objects of the files that they have in common.
	specs   memo.Map[*kube.Object, any]
	digests memo.Map[*kube.Object, string]
	// ignoredByDefault says for a file's name whether Flux's default list excludes it.
	ignoredByDefault memo.Map[string, bool]
}

// NewExpander returns an Expander. Close it after the last call of Unit.Render.
func NewExpander(options Options) *Expander {
	if user, err := os.UserCacheDir(); err == nil && options.CacheDir == "" {
		options.CacheDir = filepath.Join(user, "opgrade", "sources")
	}
	build, _ := debug.ReadBuildInfo() // Without it, the other inputs still count.
	environment := sumOf(fmt.Append(nil, build, options.APIs))
	return &Expander{
		apis: options.APIs, environment: environment, unitTimeout: cmp.Or(options.UnitTimeout, DefaultUnitTimeout),
		downloads: &downloader{
			allowed: slices.Clone(options.Hosts), cache: cache{dir: options.CacheDir, offline: options.Offline},
			environment: environment,
		},
	}
}

// Close completes the cache, and removes the Expander's temporary files.
func (e *Expander) Close() error { return e.downloads.close() }

// Expand lists the units that the folder entry deploys, parents first. The entry is relative to the tree's root. A unit
// that cannot be expanded is listed with its Err, so Expand itself fails only if ctx ends or entry is not a folder of
// the tree. If entry does not exist, the error matches fs.ErrNotExist.
func (e *Expander) Expand(ctx context.Context, tree Tree, entry string) ([]*Unit, error) {
	root, err := tree.open()
	if err != nil {
		return nil, err
	}
	dir, err := root.folder(fromRoot(filepath.ToSlash(entry)))
	if err != nil {
		return nil, err
	}
	d := newDiscovery(ctx, e, root)
	for _, remote := range tree.Remotes {
		d.remotes = append(d.remotes, repositoryKey(remote))
	}
	d.start(dir)
	return d.run()
}
