// Package merge decides, field by field, what an object becomes, given the release that the cluster
// runs (the base), the live object and the new release.
//
//	someone else changed it   the release changed it    result
//	no                        yes                       the release's value, removal included
//	yes, removal included     no                        kept, and listed
//	yes                       yes, to the same value    no edit any more
//	yes                       yes, differently          a conflict
//
// Server defaults, respellings and what controllers fill in are not edits.
package merge

import (
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"opgrade.dev/opgrade/internal/kube"
)

// Outcome is what becomes of an edit.
type Outcome string

// The outcomes. Until a conflict is decided, the merged object has the live value.
const (
	Kept     Outcome = "kept"
	Taken    Outcome = "taken"
	Conflict Outcome = "conflict"
)

// Edit is a difference between the base and the live object that someone else made. A nil value is an absent one.
type Edit struct {
	Path            string
	Outcome         Outcome
	Base, Live, New any
	// Managers are the field managers that hold the live value.
	Managers []string
	// Parts are the paths of what was edited, if the release drops the whole value.
	Parts []string
	// Installed says that nobody but the installer holds the live value.
	Installed bool
	// Image says that keeping the edit would keep an old image running.
	Image bool
	// Doubtful says that the base's value is unknown.
	Doubtful bool
	// Origin says how the live value got there.
	Origin Origin
	// Known says that a revision has recorded an edit here.
	Known bool
	// Retagged says that the live value has an image with another tag or digest than the base's.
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

// Input is one object in its three forms, and what else is known about it. Nothing in it is changed.
type Input struct {
	Base, Live, New *kube.Object
	// Attempts are the object's forms in pending and failed revisions. A value that they wrote is no edit.
	Attempts []*kube.Object
	// Agreed are the paths at which someone had set an attempt's value before it, so that the attempt did not write it.
	Agreed []string
	// Definitions are the live and the new CRD of a custom resource.
	Definitions []*kube.Object
	// GuessedFields are the paths at which the base is only a guess. See Infer.
	GuessedFields []string
	// Recorded says that opgrade applied the base, and Carried lists the paths of the edits that it knew then.
	// They tell an edit that opgrade carried over from a value that an admission webhook changed in passing.
	Recorded   bool
	KnownEdits []string
	// Autoscaled says that an autoscaler targets the object.
	Autoscaled bool
	// OwnerMarks lists the labels, annotations and owner UIDs by which a former owner knows the object.
	OwnerMarks []string
	// Installation goes into the object's label.
	Installation string
	// Decide may change an edit's outcome. It can be nil.
	Decide func(Edit) Outcome
}

// Result is what the object becomes, and how to get it there.
type Result struct {
	// Current is the live object in normal form, and Merged is what it will be.
	Current, Merged *kube.Object
	// Desired is what to apply. It leaves out what other managers hold, so that they go on holding it.
	Desired *kube.Object
	// Managers, unless nil, must replace the object's managedFields before Desired is applied.
	Managers []metav1.ManagedFieldsEntry
	// Adopting says that the object does not belong to the installation yet.
	Adopting bool
	Edits    []Edit
	// Agreed are the paths at which someone has made the release's own change already.
	Agreed []string
	// Diffs lead from Current to Merged.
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
	result.Desired = Labelled(&kube.Object{Object: out.desired.(map[string]any)}, in.Installation)
	result.Diffs = diff(root.place, root.live, slot{value: out.merged})
	result.Managers = m.handOver(result)
	return result
}

// Labelled returns o with the installation's label. Only its metadata is a copy.
func Labelled(o *kube.Object, installation string) *kube.Object {
	labels := map[string]any{}
	maps.Copy(labels, kube.Map(o.Object, "metadata", "labels"))
	labels[kube.InstallationLabel] = installation
	labelled := kube.WithOwnMetadata(o)
	kube.Map(labelled.Object, "metadata")["labels"] = labels
	return labelled
}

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

// root lines the forms up under the new API version, which is never an edit.
func (m *merger) root(current *kube.Object) node {
	form := func(o *kube.Object) slot {
		if o == nil {
			return slot{}
		}
		fields := maps.Clone(withoutLabel(o).Object)
		fields["apiVersion"] = m.New.GetAPIVersion()
		return slot{value: fields}
	}
	n := node{place: place{shape: shapeOf(m.New, m.Definitions)}, base: form(m.Base), live: form(current), next: form(m.New)}
	for _, attempt := range m.Attempts {
		n.attempts = append(n.attempts, form(attempt))
	}
	return n
}
