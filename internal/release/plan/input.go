package plan

import (
	"maps"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source"
)

// Input is everything that a draft is made from.
type Input struct {
	Installation string
	// Operation is Upgrade, Rollback or Uninstall. The draft finds out whether an upgrade is an install.
	Operation Operation
	Release   source.Release
	Past      Past
	// Live has the objects of the release and of its past that exist, their Namespaces, and their CRDs.
	Live map[kube.ID]*kube.Object
	APIs kube.APIs
	// Others are the names of the other installations.
	Others []string
	// Strays are the Deployments that have the installation's label, but are in neither the release nor its past.
	Strays []kube.ID
	// Autoscaled has the workloads that an autoscaler targets.
	Autoscaled map[kube.ID]bool
	Options
}

// CRDsOnly returns the input without anything but CRDs, so that the rest is neither written nor pruned.
func (in Input) CRDsOnly() Input {
	in.Release = in.Release.Only(kube.IsCRD)
	if in.Past.Base != nil {
		in.Past.Base = new(in.Past.Base.Only(kube.IsCRD))
	}
	attempts := in.Past.Attempts
	in.Past.Attempts = nil
	for _, attempt := range attempts {
		attempt = maps.Clone(attempt)
		maps.DeleteFunc(attempt, func(_ kube.ID, o *kube.Object) bool { return !kube.IsCRD(o) })
		in.Past.Attempts = append(in.Past.Attempts, attempt)
	}
	return in
}

// Options are the user's choices.
type Options struct {
	Decisions
	// Adopt takes objects from their other owners.
	Adopt bool
	// NoWait leaves out waiting for workloads.
	NoWait bool
	// DeleteCRDs has an uninstall delete CRDs, and with them every instance.
	DeleteCRDs bool
	// KeepInstances retains the instances of the installation's own CRDs that the release lacks. Pruning them
	// blocks, so this is for a run in which nobody is there to accept that.
	KeepInstances bool
}

// Past is what is known of the releases before this one.
type Past struct {
	// Base is the release that the cluster runs, or nil if that is unknown.
	Base *source.Release
	// Recorded says that Base is a revision, and Applied that opgrade wrote it rather than found it.
	Recorded, Applied bool
	// Partial says that Base has only the CRDs of what runs.
	Partial bool
	// Guessed says that Base has only the running objects that the release lacks, as their field managers describe them.
	Guessed bool
	// Attempts are the objects of the pending and failed revisions since the base, oldest first.
	Attempts []map[kube.ID]*kube.Object
	// Unmirrored are the base's objects before the present mirrors were applied to them.
	Unmirrored map[kube.ID]*kube.Object
	// Retained are the last shipped forms of objects that were dropped but not deleted.
	Retained map[kube.ID]*kube.Object
	// Saved are the live objects that an attempt was about to recreate.
	Saved map[kube.ID]*kube.Object
	// GuessedFields are where the base is a guess, and KnownEdits the edits that the revisions knew of.
	GuessedFields, KnownEdits []Mark
	// Agreed is where someone had made an attempt's change before it.
	Agreed []Mark
	// Admitted has a fingerprint of each value that admission changed as the base was written. It is nil if unknown.
	Admitted []string
	// Images are the container images of every revision that is still on record.
	Images []string
	// Mismatched says that an attempt found the cluster to hold another release than the base.
	Mismatched bool
	// Preexisting are the objects that were there before an upgrade began to ship them.
	Preexisting []kube.ID
}

// Shipped returns every object that the base or an attempt has, each in its latest form.
func (p Past) Shipped() map[kube.ID]*kube.Object {
	shipped := map[kube.ID]*kube.Object{}
	if p.Base != nil {
		shipped = kube.Index(p.Base.Objects)
	}
	for _, attempt := range p.Attempts {
		maps.Copy(shipped, attempt)
	}
	return shipped
}
