package e2e

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/retry"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/release/history"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
)

// editField has one of several field managers set, change or remove a field.
func (w *randomWalk) editField() {
	fields := slices.DeleteFunc(walkFields(), func(f walkField) bool { return f.immutable })
	f := pick(w.random, fields...)
	n := 1000 + len(w.steps) // No release has this value.
	manager := pick(w.random, "kubectl-edit", "kubectl-patch", "Terraform", "kubectl-replace", applyingManager)
	if !f.required && w.random.IntN(3) == 0 {
		n = 0
	}
	w.setField(f, n, manager)
}

// applyingManager is the field manager that makes its edits by server-side apply where it can.
const applyingManager = "platform-team"

func (w *randomWalk) setField(f walkField, n int, manager string) {
	live := w.admin.get(f.object)
	if live == nil {
		return
	}
	before := objectSet{f.object: live}.values()[f.fieldRef]
	resource := w.admin.resources[f.object]
	w.admin.must(retry.RetryOnConflict(retry.DefaultBackoff, func() (err error) {
		if live = w.admin.get(f.object); manager == applyingManager && n != 0 && !f.atomic {
			// Each field gets its own manager, because a second apply would remove what the first had set.
			options := metav1.ApplyOptions{FieldManager: manager + " " + f.path, Force: true}
			live = nameOnly(live)
			f.set(live.Object, n)
			live, err = resource.Apply(w.t.Context(), live.GetName(), live, options)
			return err
		}
		f.set(live.Object, n)
		live, err = resource.Update(w.t.Context(), live, metav1.UpdateOptions{FieldManager: manager})
		return err
	}))
	if value := (objectSet{f.object: live}).values()[f.fieldRef]; value != before {
		w.note("%s sets %s = %s", manager, f.fieldRef, value)
		w.recordEdit(f.fieldRef, value)
	}
}

// recordEdit notes a value that opgrade must keep. A value is not an edit if a release in opgrade's revisions has it
// too, because the administrator has then only undone something. The same goes for an absent field. If there are no
// revisions, opgrade cannot know that a field was removed, so a removal is not an edit either.
func (w *randomWalk) recordEdit(f fieldRef, value string) {
	delete(w.edits, f)
	released := slices.ContainsFunc(w.recorded, func(shipped fieldValues) bool { return shipped[f] == value })
	if !released && (value != "" || len(w.recorded) > 0) {
		w.edits[f] = value
	}
}

func (w *randomWalk) deleteObject() {
	name := pick(w.random, "ConfigMap/settings", "ConfigMap/extras", "Service/operator", walkInstance)
	if w.admin.get(name) == nil {
		return
	}
	w.note("an administrator deletes %s", name)
	w.admin.remove(name)
	maps.DeleteFunc(w.edits, func(f fieldRef, _ string) bool { return f.object == name })
	w.recordEdit(fieldRef{object: name}, "")
}

// walkBackup is a copy of the cluster, and of what the test knew about its edits and releases at that time.
type walkBackup struct {
	objects  objectSet
	state    []kube.Object
	edits    fieldValues
	recorded []fieldValues
}

func (w *randomWalk) backUp() {
	w.note("backup %d is taken", len(w.backups))
	w.backups = append(w.backups, walkBackup{
		objects: w.admin.objects(), state: w.admin.storedState(), edits: maps.Clone(w.edits), recorded: slices.Clone(w.recorded),
	})
}

// restoredManagers says what becomes of managedFields in a restore.
type restoredManagers string

const (
	managersKept     restoredManagers = "their managedFields"
	managersReplaced restoredManagers = "the backup tool as their only manager"
	managersNone     restoredManagers = "no managedFields"
)

// restore puts back the objects, opgrade's state or both, from a new backup or an older one. All get new UIDs.
func (w *randomWalk) restore() {
	if len(w.backups) == 0 || w.random.IntN(2) == 0 {
		w.backUp()
	}
	number := len(w.backups) - 1
	backup := w.backups[number]
	managers := pick(w.random, managersKept, managersReplaced, managersNone)
	scope := pick(w.random, "objects", "state", "objects and state", "objects and state")
	w.note("backup %d is restored: its %s, with %s", number, scope, managers)
	if strings.Contains(scope, "objects") {
		w.admin.replaceObjects(backup.objects, managers)
		w.edits = maps.Clone(backup.edits)
	}
	if strings.Contains(scope, "state") {
		w.admin.replaceState(backup.state, managers)
		w.recorded = slices.Clone(backup.recorded)
	}
	if scope != "objects and state" {
		w.reviewEdits()
	}
}

func (w *randomWalk) loseState() {
	w.note("the state is lost")
	w.admin.replaceState(nil, managersKept)
	w.recorded = nil
	w.reviewEdits()
}

// reviewEdits forgets the values that opgrade can no longer recognise as edits, now that its revisions have changed.
func (w *randomWalk) reviewEdits() {
	for f, value := range maps.Clone(w.edits) {
		w.recordEdit(f, value)
	}
}

// administrator reads and writes the walk's objects without opgrade.
type administrator struct {
	*world
	cluster *cluster.Client
	// resources has a client for each name in walkObjects, and secrets one for the state namespace.
	resources map[string]dynamic.ResourceInterface
	secrets   dynamic.ResourceInterface
}

func newAdministrator(w *world) administrator {
	a := administrator{world: w, cluster: w.client(), resources: map[string]dynamic.ResourceInterface{}}
	for _, o := range walkObjects() {
		resource := o.render(w).GroupVersionKind().GroupVersion().WithResource(o.resource)
		a.resources[o.name] = a.cluster.Dynamic.Resource(resource).Namespace(o.render(w).GetNamespace())
	}
	a.secrets = a.cluster.Dynamic.Resource(schema.GroupVersionResource{Version: "v1", Resource: "secrets"}).Namespace(w.state)
	// The CRD is deleted, because each one that is left makes discovery slower for later tests.
	w.t.Cleanup(func() {
		_ = a.resources[walkCRD].Delete(context.WithoutCancel(w.t.Context()), a.nameOf(walkCRD), metav1.DeleteOptions{})
	})
	return a
}

func (a administrator) must(err error) {
	a.t.Helper()
	if err != nil {
		a.t.Fatal(err)
	}
}

func (a administrator) nameOf(object string) string {
	_, name, _ := strings.Cut(a.expand(object), "/")
	return name
}

// get returns a live object, or nil.
func (a administrator) get(object string) *kube.Object {
	live, err := a.resources[object].Get(a.t.Context(), a.nameOf(object), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	a.must(err)
	return live
}

func (a administrator) objects() objectSet {
	objects := objectSet{}
	for name := range a.resources {
		if live := a.get(name); live != nil {
			objects[name] = live
		}
	}
	return objects
}

func (a administrator) remove(object string) {
	if err := a.resources[object].Delete(a.t.Context(), a.nameOf(object), metav1.DeleteOptions{}); !apierrors.IsNotFound(err) {
		a.must(err)
	}
	sandboxtest.Eventually(a.t, func() error {
		if a.get(object) != nil {
			return fmt.Errorf("%s is still there", object)
		}
		return nil
	})
}

func (a administrator) storedState() []kube.Object {
	list, err := a.secrets.List(a.t.Context(), metav1.ListOptions{})
	a.must(err)
	return list.Items
}

func (a administrator) log() history.Log {
	log, err := history.Store{Cluster: a.cluster, Namespace: a.state}.Log(a.t.Context(), "op")
	a.must(err)
	return log
}

// returnsToAdoption reports whether a rollback to this revision may return to the objects that opgrade found when it
// adopted the operator, instead of to a release that the test generated.
func (a administrator) returnsToAdoption(number string) bool {
	for _, r := range slices.Backward(a.log()) {
		switch {
		case strconv.Itoa(r.Number) != number:
		case r.Restores == 0:
			return r.Operation == plan.Adopt
		default:
			number = strconv.Itoa(r.Restores)
		}
	}
	return true // The revision is no longer kept.
}

func (a administrator) replaceObjects(objects objectSet, managers restoredManagers) {
	for _, o := range slices.Backward(walkObjects()) {
		a.remove(o.name)
	}
	for _, o := range walkObjects() {
		if saved := objects[o.name]; saved != nil {
			a.recreate(a.resources[o.name], saved, managers)
		}
	}
	sandboxtest.Eventually(a.t, func() error {
		apis, err := a.cluster.APIs(a.t.Context())
		if err == nil && !apis.Serves(schema.GroupVersionKind{Group: a.ns + ".example.com", Version: "v1", Kind: "Gadget"}) {
			err = fmt.Errorf("%s is not served", walkCRD)
		}
		return err
	})
}

func (a administrator) replaceState(secrets []kube.Object, managers restoredManagers) {
	a.must(a.secrets.DeleteCollection(a.t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
	for _, secret := range secrets {
		a.recreate(a.secrets, &secret, managers)
	}
}

// recreate restores an object as backup tools do: it creates the object, and then patches its managedFields.
func (a administrator) recreate(resource dynamic.ResourceInterface, saved *kube.Object, managers restoredManagers) {
	o := saved.DeepCopy()
	kube.DropServerMetadata(o)
	delete(o.Object, "status")
	unstructured.RemoveNestedField(o.Object, "spec", "clusterIP")
	unstructured.RemoveNestedField(o.Object, "spec", "clusterIPs")
	sandboxtest.Eventually(a.t, func() error { // An instance has to wait for its CRD.
		_, err := resource.Create(a.t.Context(), o, metav1.CreateOptions{FieldManager: "backup-tool"})
		return err
	})
	if managers == managersReplaced {
		return
	}
	entries := saved.GetManagedFields()
	if managers == managersNone || len(entries) == 0 {
		entries = []metav1.ManagedFieldsEntry{{}} // One empty entry tells the server to clear the list.
	}
	patch := jsonOf(map[string]any{"metadata": map[string]any{"managedFields": entries}})
	_, err := resource.Patch(a.t.Context(), o.GetName(), types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	a.must(err)
}
