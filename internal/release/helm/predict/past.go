package predict

import (
	"context"
	"slices"

	"helm.sh/helm/v4/pkg/release/common"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/kube/owner"
	"opgrade.dev/opgrade/internal/release/helm"
)

// Past is what Helm knows about a release before it upgrades it.
type Past struct {
	// New is true if the release is not installed.
	New bool
	// Last is the newest record's entry.
	Last helm.Entry
	// LastServerSide is true if the newest revision was applied server-side.
	LastServerSide bool
	// Current is the record that Helm upgrades from. It is nil if the release is new or the records are unreadable.
	Current *helm.Record
	// Stored holds the objects of Current's manifest. Without the record, it holds the metadata of the CRDs, Namespaces
	// and volumes that carry the release's marks.
	Stored []*kube.Object
	// Attempts holds the objects of each revision after Current, whose values may be live without being edits.
	Attempts []map[kube.ID]*kube.Object
	// Unreadable is why the records could not be read, or nil.
	Unreadable error
}

// ReadPast reads a release's records. Like Helm, it starts from the newest deployed revision, or else from the newest.
func ReadPast(ctx context.Context, store helm.Store, name string, scope kube.Scope) (Past, error) {
	history, err := store.History(ctx, name)
	if err != nil {
		return Past{}, err
	}
	past := Past{New: !history.Installed(), Last: history.Last()}
	if past.New {
		return past, nil
	}
	current := len(history) - 1
	for i, e := range history {
		if e.Status == common.StatusDeployed {
			current = i
		}
	}
	for _, e := range history[current:] {
		record, err := store.Get(ctx, name, e.Revision)
		if err != nil {
			return Past{}, err
		}
		placed, err := record.AsWritten(scope)
		if err != nil {
			return Past{}, err
		}
		past.Add(record, placed.Objects)
	}
	return past, nil
}

// Add adds a record with its objects as written. The first record is Current, and the later ones are attempts.
func (p *Past) Add(record *helm.Record, objects []*kube.Object) {
	if p.LastServerSide = record.ServerSide(); p.Current == nil {
		p.Current, p.Stored = record, objects
	} else {
		p.Attempts = append(p.Attempts, kube.Index(objects))
	}
}

// InferPast stands in for ReadPast when the records cannot be read, for the reason given. It goes by the marks and the
// field managers of live objects. members are objects of the release, from which it tells the apply method.
func InferPast(
	ctx context.Context, client *cluster.Client, apis kube.APIs, release owner.Owner, members []*kube.Object, why error,
) (Past, error) {
	wrote := func(operation metav1.ManagedFieldsOperationType) bool {
		return slices.ContainsFunc(members, func(o *kube.Object) bool {
			return slices.ContainsFunc(o.GetManagedFields(), func(e metav1.ManagedFieldsEntry) bool {
				return e.Manager == owner.HelmManager && e.Operation == operation
			})
		})
	}
	past := Past{
		Unreadable:     why,
		LastServerSide: wrote(metav1.ManagedFieldsOperationApply) && !wrote(metav1.ManagedFieldsOperationUpdate),
	}
	for _, t := range []kube.Type{kube.CRD, kube.Namespace, kube.PersistentVolumeClaim, kube.PersistentVolume} {
		kind := schema.ParseGroupKind(string(t))
		at, _ := apis.Locate(kube.ID{Group: kind.Group, Kind: kind.Kind}, "")
		found, err := client.ListMetadata(ctx, at)
		if err != nil && !apierrors.IsForbidden(err) { // The finding about the records says that deletions may be missed.
			return Past{}, err
		}
		for _, o := range found {
			if release.HasHelmMarks(o) {
				o.SetGroupVersionKind(kind.WithVersion(at.Version))
				past.Stored = append(past.Stored, o)
			}
		}
	}
	return past, nil
}
