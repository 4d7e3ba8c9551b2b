package plan

import (
	"maps"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/owner"
	"opgrade.dev/opgrade/internal/source"
)

// Input is everything that a draft is made from.
type Input struct {
	Installation string
	// Helm is set if the installation is a Helm release. Its objects then carry Helm's marks, which Release and Past
	// already have, in place of the installation's label.
	Helm *owner.Owner
	// Operation is Upgrade, Rollback or Uninstall. The draft finds out whether an upgrade is an install.
	Operation Operation
	Release   source.Release
	Past      Past
	// Live holds the objects of the release and of earlier revisions that exist in the cluster, with their Namespaces
	// and CRDs.
	Live map[kube.ID]*kube.Object
	APIs kube.APIs
	// Others are the names of the other installations.
	Others []string
	// Accounts is zero unless the release is a bundle.
	Accounts SharedAccounts
	// Strays are the Deployments that are in neither the release nor its base, although they have the installation's
	// label or run the images of an earlier revision.
	Strays []kube.ID
	// Autoscaled holds the workloads that an autoscaler targets.
	Autoscaled map[kube.ID]bool
	Options
}

// CRDsOnly returns the input with only its CRDs, so that the other objects are neither written nor pruned.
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
	// Adopt allows the plan to take over objects that another tool or installation manages.
	Adopt bool
	// NoWait leaves out waiting for workloads.
	NoWait bool
	// DeleteCRDs makes an uninstall delete the CRDs, and with them every instance.
	DeleteCRDs bool
	// KeepInstances retains the instances of the installation's own CRDs that the release no longer ships. Pruning
	// those blocks the plan, so this option is for runs in which nobody is present to accept the block.
	KeepInstances bool
}

// Past is what is known about the releases before this one.
type Past struct {
	// Base is the release that the cluster runs, or nil if that is unknown.
	Base *source.Release
	// Recorded reports that Base comes from a revision.
	Recorded bool
	// Applied reports that opgrade applied Base, and did not just find it in the cluster.
	Applied bool
	// Partial reports that Base has only the CRDs of the release that runs.
	Partial bool
	// Guessed reports that Base has only the running objects that the release lacks, as inferred from their field
	// managers.
	Guessed bool
	// Attempts holds the objects of each pending or failed revision since the base, oldest first.
	Attempts []map[kube.ID]*kube.Object
	// Unmirrored holds the base's objects with the image mirrors of their own revision, if the mirrors have changed
	// since.
	Unmirrored map[kube.ID]*kube.Object
	// Retained holds the last shipped forms of the objects that a release dropped but that were not deleted.
	Retained map[kube.ID]*kube.Object
	// Saved holds copies of the live objects that an unfinished revision was about to recreate.
	Saved map[kube.ID]*kube.Object
	// GuessedFields lists the fields of the base whose original value had to be inferred.
	GuessedFields []Mark
	// KnownEdits lists the edits that the revisions have recorded.
	KnownEdits []Mark
	// Agreed lists the fields that already had the new value before an unfinished revision tried to set it.
	Agreed []Mark
	// Admitted holds the result of the function Admitted from when the base was applied. It is nil if that is unknown.
	Admitted []string
	// Images are the container images of every revision that is still on record.
	Images []string
	// Mismatched reports that an unfinished revision found another release than the base in the cluster.
	Mismatched bool
	// Preexisting lists the objects that existed in the cluster before a release first shipped them.
	Preexisting []kube.ID
}

// Shipped returns every object of the base and of the unfinished revisions, each in its latest form.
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
