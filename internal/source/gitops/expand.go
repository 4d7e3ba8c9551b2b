package gitops

import (
	"context"
	"errors"

	"opgrade.dev/opgrade/internal/kube"
)

// Tree is one revision of a repository.
type Tree struct {
	// Dir is the folder that holds the repository's root.
	Dir string
	// Remotes are the URLs of the repository's Git remotes. A source with one of them means this tree.
	Remotes []string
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
}

// Expander expands trees. Use one for both sides of a comparison and for all clusters, so that each download happens
// once and a version range means one version everywhere. It is safe for concurrent use.
type Expander struct {
	options Options
}

// NewExpander returns an Expander. Close it after the last call of Unit.Render.
func NewExpander(options Options) *Expander { return &Expander{options: options} }

// Close removes the Expander's temporary files.
func (e *Expander) Close() error { return nil }

// Expand lists the units that the folder entry deploys, parents first. The entry is relative to the tree's root. A unit
// that cannot be expanded is listed with its Err, so Expand itself fails only if ctx ends or entry is not a folder of
// the tree. If entry does not exist, the error matches fs.ErrNotExist.
func (e *Expander) Expand(ctx context.Context, tree Tree, entry string) ([]*Unit, error) {
	return nil, errors.ErrUnsupported
}

// Hosts returns the hosts, as HOST:PORT, of the repositories and registries that the tree's files name as sources.
func (t Tree) Hosts() ([]string, error) { return nil, errors.ErrUnsupported }

// ChangedAt returns the line that makes the unit differ from before, which is the same unit in the other tree. It
// prefers a version, tag or revision to any other change, and follows it into the source object, patch or variable that
// holds it. It returns u.At if before is nil or no line can be named.
func (u *Unit) ChangedAt(before *Unit) Position { return u.At }
