// Package gitops expands a Flux or Argo CD repository into the objects that it deploys, without a cluster. Start with
// Expander.Expand, which lists the units of one cluster cheaply, and Unit.Render, which gives the objects of one unit.
//
// The repository is untrusted. The package reads no file outside it, contacts only the hosts that it is given, runs no
// plugin, and keeps the values of Secrets out of its errors.
package gitops

import (
	"context"
	"fmt"
	"slices"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source/chart"
)

// Kind is the kind of a unit.
type Kind string

// The kinds of unit.
const (
	// Folder is a cluster's entry folder, unless a Kustomization or Application in it deploys that same folder.
	Folder Kind = "Folder"
	// Kustomization and HelmRelease are Flux's.
	Kustomization Kind = "Kustomization"
	HelmRelease   Kind = "HelmRelease"
	// Application and ApplicationSet are Argo CD's. The objects of an ApplicationSet are its Applications.
	Application    Kind = "Application"
	ApplicationSet Kind = "ApplicationSet"
)

// ID identifies a unit within one cluster's entry folder. The name of a Folder is its path.
type ID struct {
	Kind            Kind
	Namespace, Name string
	// Cluster is the Destination of the unit's parent, so it is empty unless the unit is declared in another cluster.
	Cluster string
}

// String returns the ID in the form "HelmRelease flux-system/podinfo".
func (id ID) String() string {
	if id.Namespace == "" {
		return fmt.Sprintf("%s %s", id.Kind, id.Name)
	}
	return fmt.Sprintf("%s %s/%s", id.Kind, id.Namespace, id.Name)
}

// Position is a place in the repository.
type Position struct {
	// File is relative to the repository's root, with forward slashes.
	File string
	// Line starts at 1. It is zero if File is a folder.
	Line int
}

// Unit is a set of objects that a tool applies and prunes together. A unit never changes once it has been returned.
type Unit struct {
	ID ID
	// Parent is the unit among whose objects this one is declared. It is nil for the unit of the entry folder.
	Parent *Unit
	// Object is the declaration, after patches and variables. It is nil for a Folder.
	Object *kube.Object
	// At is the declaration's first line. A unit that was generated or downloaded has the position of its parent.
	At Position
	Settings

	// Digest is a hash of everything that decides the unit's objects and settings, including the files of a chart in
	// the repository. It is known without downloading or rendering a chart, and is set even if Err is. Two units with
	// one digest, from one Expander, render alike or fail alike.
	Digest string
	// Warnings are sentences about inputs that had to be left out, such as encrypted values and unknown variables.
	Warnings []string
	// Pins are the tags and commits of this repository that the unit names. The tree under review stands in for them.
	Pins []string
	// Err says why the unit cannot be expanded, so that neither its objects nor the units among them are known. If it
	// is nil, Render may still fail, for example because a chart cannot be downloaded.
	Err error

	render func(context.Context) (*Rendered, error)
	// kinds is nil unless the unit has a chart that is rendered on demand.
	kinds func(context.Context) (kinds Kinds, known bool)
	// warnedOf holds, by their index, the subjects of the Warnings that are about only one of the unit's objects.
	warnedOf map[int]kube.ID
	// inputs are the declaration and the objects that it refers to.
	inputs []entry
	// files are the files of tree that the unit reads.
	files []string
	tree  *files
}

// Settings say how the tool treats a unit's objects. The tool's defaults have been filled in.
type Settings struct {
	// Destination names the cluster that the objects go to. It is empty for the cluster that the tool runs in.
	Destination string
	// Suspended is true for a Flux unit with spec.suspend.
	Suspended bool
	// Prune is true if the tool deletes an object that leaves the unit without being asked: spec.prune for a
	// Kustomization, syncPolicy.automated.prune for an Application, and always for a HelmRelease. For an ApplicationSet
	// it is true unless applicationsSync forbids deletion.
	Prune bool
	// Cascade is true if deleting the unit deletes its objects. That follows from deletionPolicy and prune for a
	// Kustomization, and from the resources finalizer for an Application. Flux deletes nothing for a suspended unit.
	Cascade bool
	// ServerSideApply is true if the tool writes with server-side apply. For an Application it is the sync option.
	ServerSideApply bool

	// Release is set for a HelmRelease only.
	Release HelmSettings

	// Automated is true if an Application syncs without being asked.
	Automated bool
	// SyncOptions are those of an Application, such as "Replace=true". An object's annotation may add others.
	SyncOptions []string
}

// HelmSettings describe the Helm release that Flux makes for a HelmRelease.
type HelmSettings struct {
	// Name is the release's name, shortened as Flux shortens it.
	Name                              string
	TargetNamespace, StorageNamespace string
	// Chart is the chart's name as the HelmRelease gives it, or else the last part of its path or URL. Flux compares
	// the name in Chart.yaml, which is Rendered.Chart.
	Chart string
	// ReinstallOnChartRename is false if upgrade.chartNameChangeStrategy asks for an update in place.
	ReinstallOnChartRename bool
	// InstallCRDs and UpgradeCRDs govern the chart's crds/ folder.
	InstallCRDs, UpgradeCRDs CRDPolicy
}

// CRDPolicy says what Flux does with the CRDs in a chart's crds/ folder. No policy deletes one.
type CRDPolicy string

// The CRD policies. Create is the default.
const (
	SkipCRDs          CRDPolicy = "Skip"
	CreateCRDs        CRDPolicy = "Create"
	CreateReplaceCRDs CRDPolicy = "CreateReplace"
)

// Rendered is what a unit deploys. Its objects are normalised, placed in their namespaces and shared, so they must not
// be changed. What a chart draws at random has a fixed placeholder. The tool's own tracking labels are left out.
type Rendered struct {
	// Objects are the objects that the tool applies and tracks, including the declarations of other units. For an
	// Application they include the chart's crds/, which Argo CD treats like any other manifest.
	Objects []*kube.Object
	// CRDs are the objects in the crds/ folders of a HelmRelease's chart, whatever its CRD policy.
	CRDs []*kube.Object
	// Hooks are the Helm hooks of a HelmRelease, or the Helm and Argo CD hooks of an Application.
	Hooks []*kube.Object
	// Positions has an entry for each object that is written in a file of the repository. The objects of a chart or of
	// another repository have none.
	Positions map[*kube.Object]Position

	// Chart, ChartVersion and AppVersion come from Chart.yaml, so ChartVersion is what a range resolved to. They are
	// empty if the unit has no chart.
	Chart, ChartVersion, AppVersion string
	// Secrets are the values that came from Secrets through valuesFrom or substituteFrom. They may now be in any field
	// of any object, and must be hidden in whatever is printed.
	Secrets kube.SecretValues
	// Units are the units that this unit's chart declares, and their descendants, if Expand did not list them already.
	Units []*Unit

	output   *chart.Output
	template *helmTemplate
	limit    *timeLimit
}

// UnreadValues returns the values that the unit sets, that its earlier chart had, and that its present chart ignores.
// It renders the chart with other values, and fails if that exceeds the unit's time limit.
func (r *Rendered) UnreadValues(ctx context.Context, before *Rendered) ([]chart.UnreadValue, error) {
	if r.output == nil || before.output == nil || len(r.output.Values) == 0 {
		return nil, nil
	}
	return within(ctx, r.limit, func() ([]chart.UnreadValue, error) {
		return r.output.UnreadValuesSince(ctx, before.output.Chart), nil
	})
}

// Files returns the files of the repository that the unit reads, or would read if it could be expanded. A link is
// listed together with its target.
func (u *Unit) Files() []string {
	names := slices.Clone(u.files)
	for _, name := range u.files {
		if found, err := u.tree.stat(name); err == nil && found.name != name {
			names = append(names, found.name)
		}
	}
	return names
}

// Render returns the unit's objects, or why they cannot be had. It downloads and renders at most once, and is safe for
// concurrent use.
func (u *Unit) Render(ctx context.Context) (*Rendered, error) {
	if u.Err != nil {
		return nil, u.Err
	}
	return u.render(ctx)
}
