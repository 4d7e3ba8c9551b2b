package check

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/crd"
	"opgrade.dev/opgrade/internal/source"
)

// Input describes an upgrade to the checks, whichever tool will perform it.
type Input struct {
	Operation Operation
	Applier   Applier
	// Offline is true if there is no cluster, and the Reader answers from files.
	Offline bool
	// From is the installed version, or empty if the command does not know it.
	From string
	// To is the release's version, or empty if it has none.
	To string
	// Edges say from which versions the release may be reached directly, if it is a bundle.
	Edges source.Edges

	// Before holds the installed release if it cannot be read object by object. Offline, that is the old release. Under
	// OLM, it is the RBAC, Deployments and webhooks of the installed CSV. Otherwise Before is empty, and Reader.Get
	// returns the live copy of each object in After and Pruned.
	Before []*kube.Object
	// After holds the release's objects as they will be, each in its namespace, including those that do not change.
	After []*kube.Object
	// Pruned lists the objects that the upgrade deletes.
	Pruned []kube.ID
	// PrunedIsComplete is true if another tool applies the release, and its record says what it deletes.
	PrunedIsComplete bool
	// Pruner describes that tool, unless it is plain Helm.
	Pruner Pruner
	// Retained lists the objects that the upgrade leaves as they are, such as a CRD that the release drops.
	Retained []kube.ID
	// Recreated lists the objects of After that are deleted and created again.
	Recreated []kube.ID
	// Provided lists the objects of the source that are not in After because another tool will create them, such as
	// Helm's hooks.
	Provided []kube.ID
	// Locations says where each instance that the user gave in a file is written.
	Locations kube.Locations
	// APIs is what the cluster serves without this release's CRDs.
	APIs kube.APIs
	// Parsed, if set, keeps the parsed CRDs for later runs of the checks.
	Parsed *crd.Cache

	// Required is what the release asks of the cluster, if it is a bundle.
	Required Required
	// Packages lists the installed packages, and returns those that it could read along with any error. It is called
	// only if Required names a package.
	Packages func(context.Context) ([]Package, error)
	// Provider describes the installation to the operators that may depend on it.
	Provider Provider
	// Dependents is like Packages, and is called only if the upgrade could break a requirement. thorough asks it to find
	// out the requirements that are not recorded. It is nil if nothing is known of other operators.
	Dependents func(ctx context.Context, thorough bool) ([]Package, error)
	// BundleCRDs holds, by name, the CRDs that OLM will write, exactly as the bundle has them.
	BundleCRDs map[string]*kube.Object

	// Migrators holds the migration that the upgrade runs on each kind, if any.
	Migrators map[schema.GroupKind]Migrator
	// Progress, if set, is told from time to time how many instances of a CRD have been read. Calls never overlap.
	Progress func(crd string, read int)
}

// Operation is what is done to the installation. Package plan adds the operations that only plans and revisions have.
type Operation string

// The operations that checks tell apart.
const (
	Install   Operation = "install"
	Upgrade   Operation = "upgrade"
	Rollback  Operation = "rollback"
	Uninstall Operation = "uninstall"
)

// Applier is the tool that will write the release to the cluster.
type Applier int

const (
	// ByOtherTool stands for kubectl, Helm and the like. Input.After then lacks the edits made to live objects.
	ByOtherTool Applier = iota
	// ByOpgrade means that edits are merged into Input.After, and that storage is migrated where necessary.
	ByOpgrade
	// ByOLM means that OLM carries out an InstallPlan.
	ByOLM
)

// idsWhere returns the IDs of the objects in After whose type is wanted.
func (in Input) idsWhere(wanted func(kube.Type) bool) []kube.ID {
	var ids []kube.ID
	for _, o := range in.After {
		if id := kube.IDOf(o); wanted(id.Type()) {
			ids = append(ids, id)
		}
	}
	return ids
}

// finalIfOpgradeWrites marks the blocks of one check as final if opgrade is to write the release to a cluster. It is
// for blocks where the server would refuse the write, so that accepting them could not help.
func (in Input) finalIfOpgradeWrites(name Name, findings []Finding) []Finding {
	for i, f := range findings {
		if in.Applier == ByOpgrade && !in.Offline && f.Check == name && f.Severity == Block {
			findings[i].Final = true
		}
	}
	return findings
}
