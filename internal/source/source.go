// Package source defines a Release, which is the objects of one version of one operator, and a Source, which produces
// one. Start with Source. The packages below this one read manifests, OLM bundles and catalogs.
package source

import (
	"context"

	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"opgrade.dev/opgrade/internal/kube"
)

// Source produces a release. Plain manifests are a release already, but the objects of a bundle depend on the
// environment that it is installed into.
type Source interface {
	// Render returns the release for an environment. It may be called more than once, and writes to no cluster.
	Render(context.Context, Environment) (Rendered, error)
}

// Environment describes where a release is going to be installed.
type Environment struct {
	// Namespace is the namespace to install into.
	Namespace string
	// WatchNamespaces lists the namespaces that the operator should watch. If it is empty, the source chooses.
	WatchNamespaces []string
	// Config is applied to the operator's Deployments like a Subscription's spec.config. It may be nil.
	Config *olm.SubscriptionConfig
	// Mirrors move the pull of a source that is an image. The source leaves the images in its objects as they are.
	Mirrors kube.Mirrors
	// Secret returns a live Secret, or nil if it does not exist, so that the source can reuse a certificate.
	// If the field itself is nil, the release will only be checked or compared, and needs no certificates.
	Secret func(kube.ID) (*kube.Object, error)
	// Installed holds the objects that the installation's revisions have shipped, so that the source can keep their names.
	Installed map[kube.ID]*kube.Object
	// Taken reports whether an object exists, and belongs to another operator than the one that is being installed from
	// the package. It is nil if there is no cluster to ask.
	Taken func(id kube.ID, pkg string) (bool, error)
}

// Rendered is a release, with what its source knows about it.
type Rendered struct {
	Release Release
	// Package is nil unless the release is a version of an OLM package.
	Package      *Package
	Requirements Requirements
	Edges        Edges
	// Notes are sentences to show in the plan.
	Notes []string
}

// Package identifies one version of an OLM package.
type Package struct {
	Name string
	// CSV is the name of the version's ClusterServiceVersion.
	CSV string
}

// Render makes a Release a Source that produces the same objects in every environment.
func (r Release) Render(context.Context, Environment) (Rendered, error) {
	return Rendered{Release: r}, nil
}

// Func turns a function into a Source.
type Func func(context.Context, Environment) (Rendered, error)

// Render calls f.
func (f Func) Render(ctx context.Context, env Environment) (Rendered, error) { return f(ctx, env) }
