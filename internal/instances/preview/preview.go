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

// Preview is what a migration or a restoration will do to the instances of one CRD. It is filled in as the checks
// read the instances, so it needs no list request of its own.
type Preview struct {
	// Live is the CRD as it is now.
	Live *crd.Definition
	// Next is the CRD as it will be.
	Next *crd.Definition
	// Migration is used unless there is a Restoration.
	Migration Migration
	// Restoration is set for a rollback of a migration.
	Restoration *Restoration

	// Changed are the instances to restore that someone has changed since they were migrated.
	Changed []kube.ID
	// NeedsTransitionalCRD says that some instance must be migrated before the new CRD is applied.
	NeedsTransitionalCRD bool
	// NeedsOlderCRD says that the live CRD would prune or reject a value of some restored instance.
	NeedsOlderCRD bool
	// ChangesContent says that the rewrite changes more in some instance than its recorded version.
	ChangesContent bool

	mutex sync.Mutex
	// due has a hash of the change to each instance that is to be rewritten.
	due map[kube.ID][sha256.Size]byte
}

// Rewrite returns an instance as it will be after the migration or restoration, and records the change in the preview.
// If the instance stays at an older version, leftBehind says why. Rewrite is safe for concurrent use.
func (p *Preview) Rewrite(ctx context.Context, o *kube.Object) (after *kube.Object, leftBehind string) {
	changed := false
	if p.Restoration != nil {
		after, changed = p.Restoration.Restore(o, p.Live)
	} else {
		after, leftBehind = p.Migration.Migrate(o)
	}
	if after != nil && o.GroupVersionKind().Version == p.Live.Preferred().Name {
		p.note(ctx, o, after, changed)
	}
	return after, leftBehind
}

// note records the rewrite of one instance.
func (p *Preview) note(ctx context.Context, before, after *kube.Object, changed bool) {
	var transitional, unfit bool
	if p.Restoration == nil {
		transitional = p.needsTransitionalCRD(ctx, before, after)
	} else {
		unfit = !reflect.DeepEqual(p.Live.Storage.Pruned(Values(after)), Values(after)) || mistyped(ctx, p.Live.Storage, after)
	}
	change := kube.MergePatch(Values(before), Values(after))

	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.due == nil {
		p.due = map[kube.ID][sha256.Size]byte{}
	}
	id := kube.IDOf(before)
	if _, again := p.due[id]; changed && !again {
		p.Changed = append(p.Changed, id)
	}
	p.due[id], p.NeedsTransitionalCRD, p.NeedsOlderCRD = sha256.Sum256(change), p.NeedsTransitionalCRD || transitional, p.NeedsOlderCRD || unfit
	p.ChangesContent = p.ChangesContent || string(change) != "{}" || !sameLabelsAndAnnotations(before, after)
}

// sameLabelsAndAnnotations compares the labels and annotations of two objects, apart from the version annotation.
func sameLabelsAndAnnotations(a, b *kube.Object) bool {
	first, second := a.GetAnnotations(), b.GetAnnotations()
	delete(first, migration.VersionAnnotation)
	delete(second, migration.VersionAnnotation)
	return maps.Equal(first, second) && maps.Equal(a.GetLabels(), b.GetLabels())
}

func (p *Preview) needsTransitionalCRD(ctx context.Context, before, after *kube.Object) bool {
	return slices.ContainsFunc(p.Next.Versions, func(next *crd.Version) bool {
		// Until it is migrated, the instance is read and stored at the live preferred version, and at the next CRD's
		// storage and preferred versions. With a conversion webhook, only the webhook knows how the instance looks at
		// another version, so only the live preferred version is checked.
		holds := next.Name == p.Live.Preferred().Name ||
			p.NoConversionWebhook() && (next == p.Next.Storage || next == p.Next.Preferred())
		return holds && (p.Migration.needsTransitionalCRD(before, after, next) || mistyped(ctx, next, before) && !mistyped(ctx, next, after))
	})
}

// NoConversionWebhook reports whether neither the live nor the next CRD has a conversion webhook.
func (p *Preview) NoConversionWebhook() bool { return !p.Live.Webhook && !p.Next.Webhook }

// mistyped reports whether o has a value of the wrong type for a version's schema. An operator with Go types for that
// schema could not decode o at all.
func mistyped(ctx context.Context, version *crd.Version, o *kube.Object) bool {
	return slices.ContainsFunc(version.Validate(ctx, version.Decoded(o.Object)), func(problem crd.Problem) bool {
		return !problem.Path.InStatus() && strings.Contains(problem.Reason, "must be of type")
	})
}

// Count returns how many instances are to be rewritten.
func (p *Preview) Count() int { return len(p.due) }

// Instances returns the instances that are to be rewritten, sorted by ID.
func (p *Preview) Instances() []kube.ID {
	return slices.SortedFunc(maps.Keys(p.due), kube.ID.Compare)
}

// Digest returns a hash of which instances are rewritten, and of the change to each.
func (p *Preview) Digest() string {
	hash := sha256.New()
	for _, id := range p.Instances() {
		fmt.Fprintln(hash, id, p.due[id])
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

// Resource returns the instances' resource.
func (p *Preview) Resource() schema.GroupResource { return p.Live.Resource("").GroupResource() }
