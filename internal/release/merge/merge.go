// Package merge decides, field by field, what an object becomes, given the release that the cluster
// runs (the base), the live object and the new release.
//
//	someone else changed it   the release changed it    result
//	no                        yes                       the release's value, removal included
//	yes, removal included     no                        kept, and listed
//	yes                       yes, to the same value    no edit any more
//	yes                       yes, differently          a conflict
//
// Server defaults, other spellings of the same value, and values that controllers fill in are not edits.
//
// Start reading at Merge, and then at mergeAtomic in walk.go, which implements the table. Infer guesses a base for an
// object that has none, and handover.go arranges managedFields so that server-side apply gives the merged result.
package merge

import (
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/owner"
)

// Outcome is what becomes of an edit.
type Outcome string

// These are the possible outcomes of an edit.
const (
	// Kept means that the live value stays.
	Kept Outcome = "kept"
	// Taken means that the release's value replaces the edit.
	Taken Outcome = "taken"
	// Conflict means that the user must decide. Until then, the merged object has the live value.
	Conflict Outcome = "conflict"
)

// Edit is a difference between the base and the live object that no release made. Base, Live and New are nil where the
// field is absent.
type Edit struct {
	Path            string
	Outcome         Outcome
	Base, Live, New any
	// Managers are the field managers that own the live value.
	Managers []string
	// Parts are the paths of the edited fields, if the release drops the whole value around them.
	Parts []string
	// Installed reports that only the tool that installed the object owns the live value.
	Installed bool
	// Image reports that keeping the edit would keep another image than the release's.
	Image bool
	// Enclosed reports that the live value is part of a list or map that can be written only as a whole.
	Enclosed bool
	// Doubtful reports that the base's value is unknown, so the live value may not be an edit at all.
	Doubtful bool
	// Origin says how the live value got there.
	Origin Origin
	// Known reports that a revision has recorded an edit at this path.
	Known bool
	// Retagged reports that the live value has an image with another tag or digest than the base's.
	Retagged bool
}

// Paths returns the path of each edit.
func Paths(edits []Edit) []string {
	var paths []string
	for _, edit := range edits {
		paths = append(paths, edit.Path)
	}
	return paths
}

// Input is one object as the base, the cluster and the new release have it, and what else is known about the object.
// Merge does not change its input.
type Input struct {
	Base, Live, New *kube.Object
	// Attempts has the object as each pending or failed revision since the base has it. A value that one of those
	// revisions wrote is not an edit.
	Attempts []*kube.Object
	// Agreed lists the paths that already had the new value before an unfinished revision tried to set it.
	Agreed []string
	// Definitions are the live and the new CRD of a custom resource.
	Definitions []*kube.Object
	// GuessedFields lists the paths at which the base's value had to be inferred. See Infer.
	GuessedFields []string
	// Recorded reports that opgrade applied the base. Any other value that only opgrade owns then comes from admission
	// control, unless it is in KnownEdits.
	Recorded bool
	// KnownEdits lists the paths of the edits that opgrade kept when it applied the base.
	KnownEdits []string
	// Autoscaled reports that an autoscaler targets the object.
	Autoscaled bool
	// ScalingIsEdit makes a replica count that an autoscaler has set count as an edit. It is for predicting a tool that
	// does not leave such a count alone.
	ScalingIsEdit bool
	// OwnerMarks lists the labels, annotations and owner UIDs that tie the object to its former owner. The merge
	// removes them.
	OwnerMarks []string
	// Installation is the name to put in the object's installation label.
	Installation string
	// ForHelm reports that the object is written on behalf of a Helm release. It then gets no installation label, and
	// Helm's field manager takes the place of opgrade's throughout this package.
	ForHelm bool
	// Renamed reports that New is a workload to be created in place of Live. Desired is then the release with all the
	// edits that are kept, and without anything that a controller or admission has put into Live.
	Renamed bool
	// Decide may change an edit's outcome. It can be nil.
	Decide func(Edit) Outcome
}

// Result is what the object becomes, and what must be sent to the API server for that.
type Result struct {
	// Current is the live object in normal form.
	Current *kube.Object
	// Merged is the object as it will be after the write.
	Merged *kube.Object
	// Desired is the object to apply. It leaves out the values that other managers own, so that they go on owning
	// them.
	Desired *kube.Object
	// Managers, unless nil, must replace the object's managedFields before Desired is applied.
	Managers []metav1.ManagedFieldsEntry
	// Adopting reports that the object does not belong to the installation yet.
	Adopting bool
	Edits    []Edit
	// Agreed lists the paths at which someone has already made the change that the release makes.
	Agreed []string
	// Diffs are the differences between Current and Merged.
	Diffs []Diff
}

// Merge merges one object. Base, Live and New must all be set.
func Merge(in Input) Result {
	current := normalized(in.Live)
	m := newMerger(in)
	root := m.root(current)
	out := m.merge(root)

	result := Result{
		Current:  current,
		Merged:   &kube.Object{Object: out.merged.(map[string]any)},
		Adopting: kube.InstallationOf(in.Live) != in.Installation || len(in.OwnerMarks) > 0,
		Edits:    m.edits,
		Agreed:   m.agreed,
	}
	result.Desired = &kube.Object{Object: out.desired.(map[string]any)}
	if in.ForHelm {
		release := owner.HelmRelease(in.New)
		result.Adopting = result.Adopting || release != "" && release != owner.HelmRelease(in.Live)
	} else {
		result.Desired = Labelled(result.Desired, in.Installation)
	}
	result.Diffs = diff(root.place, root.live, slot{value: out.merged})
	if !in.Renamed {
		result.Managers = m.handOver(result)
	}
	return result
}

// Labelled returns o with the installation's label. The result shares everything but its metadata with o.
func Labelled(o *kube.Object, installation string) *kube.Object {
	labels := map[string]any{}
	maps.Copy(labels, kube.Map(o.Object, "metadata", "labels"))
	labels[kube.InstallationLabel] = installation
	labelled := kube.WithOwnMetadata(o)
	kube.Map(labelled.Object, "metadata")["labels"] = labels
	return labelled
}

// labelled returns o with the installation's label, if the desired object has one.
func (r Result) labelled(o *kube.Object) *kube.Object {
	if _, found := r.Desired.GetLabels()[kube.InstallationLabel]; !found {
		return o
	}
	return Labelled(o, kube.InstallationOf(r.Desired))
}

// normalized returns a copy of a live object in normal form, without the installation's label.
func normalized(live *kube.Object) *kube.Object {
	current := live.DeepCopy()
	kube.Normalize(current)
	unstructured.RemoveNestedField(current.Object, "metadata", "labels", kube.InstallationLabel)
	return current
}

// withoutLabel drops the installation's label from a release that was dumped from a cluster.
func withoutLabel(o *kube.Object) *kube.Object {
	if kube.InstallationOf(o) == "" {
		return o
	}
	o = Labelled(o, "") // This copies the labels, which are shared.
	delete(kube.Map(o.Object, "metadata", "labels"), kube.InstallationLabel)
	return o
}

// root returns the node of the whole object. The base, the live object and the objects of unfinished revisions all get
// the new release's API version, because a different API version is never an edit.
func (m *merger) root(current *kube.Object) node {
	form := func(o *kube.Object) slot {
		if o == nil {
			return slot{}
		}
		fields := maps.Clone(withoutLabel(o).Object)
		fields["apiVersion"] = m.New.GetAPIVersion()
		return slot{value: fields}
	}
	n := node{
		place: place{shape: shapeOf(m.New, m.Definitions)}, base: form(m.Base), live: form(current), next: form(m.New),
	}
	for _, attempt := range m.Attempts {
		n.attempts = append(n.attempts, form(attempt))
	}
	return n
}
