package preview

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/crd"
	"opgrade.dev/opgrade/migration"
)

// Preview is what a migration or a restoration will do to the instances of one CRD. It is filled in as the
// checks read them, so that it costs no list of its own.
type Preview struct {
	// Live and Next are the CRD as it is and as it will be.
	Live, Next *crd.Definition
	// Migration is used unless there is a Restoration.
	Migration   Migration
	Restoration *Restoration

	// Changed are the instances to restore that someone has changed since they were migrated.
	Changed []kube.ID
	// Bridged says that some instance cannot wait for the new CRD, and Unfit that the live CRD cannot hold one afterwards.
	Bridged, Unfit bool
	// Alters says that some instance gets more than a new version.
	Alters bool

	mutex sync.Mutex
	// due has a hash of the change to each instance that is to be rewritten.
	due map[kube.ID][sha256.Size]byte
}

// Rewrite is a check.Migrator that also notes what it finds. It is safe for concurrent use.
func (f *Preview) Rewrite(ctx context.Context, o *kube.Object) (after *kube.Object, leftBehind string) {
	changed := false
	if f.Restoration != nil {
		after, changed = f.Restoration.Restore(o, f.Live)
	} else {
		after, leftBehind = f.Migration.Migrate(o)
	}
	if after != nil && o.GroupVersionKind().Version == f.Live.Preferred().Name {
		f.note(ctx, o, after, changed)
	}
	return after, leftBehind
}

func (f *Preview) note(ctx context.Context, before, after *kube.Object, changed bool) {
	var bridged, unfit bool
	if f.Restoration == nil {
		bridged = f.needsBridge(ctx, before, after)
	} else {
		unfit = !reflect.DeepEqual(f.Live.Storage.Pruned(Values(after)), Values(after)) || mistyped(ctx, f.Live.Storage, after)
	}
	change := kube.MergePatch(Values(before), Values(after))

	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.due == nil {
		f.due = map[kube.ID][sha256.Size]byte{}
	}
	id := kube.IDOf(before)
	if _, again := f.due[id]; changed && !again {
		f.Changed = append(f.Changed, id)
	}
	f.due[id], f.Bridged, f.Unfit = sha256.Sum256(change), f.Bridged || bridged, f.Unfit || unfit
	f.Alters = f.Alters || string(change) != "{}" || !sameMarks(before, after)
}

// sameMarks compares the labels and annotations, apart from the version.
func sameMarks(a, b *kube.Object) bool {
	first, second := a.GetAnnotations(), b.GetAnnotations()
	delete(first, migration.VersionAnnotation)
	delete(second, migration.VersionAnnotation)
	return maps.Equal(first, second) && maps.Equal(a.GetLabels(), b.GetLabels())
}

func (f *Preview) needsBridge(ctx context.Context, before, after *kube.Object) bool {
	return slices.ContainsFunc(f.Next.Versions, func(next *crd.Version) bool {
		// These would hold it until it is migrated. With a webhook, only that knows how it looks at another version.
		holds := next.Name == f.Live.Preferred().Name || f.Direct() && (next == f.Next.Storage || next == f.Next.Preferred())
		return holds && (f.Migration.needsBridge(before, after, next) || mistyped(ctx, next, before) && !mistyped(ctx, next, after))
	})
}

// Direct reports whether no conversion webhook comes between the versions.
func (f *Preview) Direct() bool { return !f.Live.Webhook && !f.Next.Webhook }

// mistyped reports a value that a typed operator for this schema could not even decode.
func mistyped(ctx context.Context, version *crd.Version, o *kube.Object) bool {
	return slices.ContainsFunc(version.Validate(ctx, version.Decoded(o.Object)), func(problem crd.Problem) bool {
		return !problem.Path.InStatus() && strings.Contains(problem.Reason, "must be of type")
	})
}

// Count returns how many instances are to be rewritten.
func (f *Preview) Count() int { return len(f.due) }

// Instances returns those that are to be rewritten, in order.
func (f *Preview) Instances() []kube.ID {
	return slices.SortedFunc(maps.Keys(f.due), kube.ID.Compare)
}

// Digest stands for what becomes of which instance.
func (f *Preview) Digest() string {
	hash := sha256.New()
	for _, id := range f.Instances() {
		fmt.Fprintln(hash, id, f.due[id])
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

// Resource returns the instances' resource.
func (f *Preview) Resource() schema.GroupResource { return f.Live.Resource("").GroupResource() }
