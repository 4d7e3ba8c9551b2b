package upgrade

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/check/crd"
	"opgrade.dev/opgrade/internal/plan"
	"opgrade.dev/opgrade/internal/release"
	"opgrade.dev/opgrade/migration"
)

// forecast is what a migration or a restoration will do to the instances of one CRD. It is filled in as the
// checks read them, so that it costs no list of its own.
type forecast struct {
	live, next  *crd.Definition
	migration   plan.Migration
	restoration *plan.Restoration

	mutex sync.Mutex
	// due has a hash of the change to each instance that is to be rewritten.
	due map[release.ID][sha256.Size]byte
	// changed are those of them that someone has changed since they were migrated.
	changed []release.ID
	// bridged says that some instance cannot wait for the new CRD, and unfit that the live CRD cannot hold one afterwards.
	bridged, unfit bool
	// alters says that some instance gets more than a new version.
	alters bool
}

// foresee prepares a forecast for each kind that the request may rewrite and the cluster has.
func (p *planning) foresee(ctx context.Context) error {
	m, saved, err := p.rewrites(ctx)
	if err != nil {
		return err
	}
	kinds := slices.Concat(slices.Collect(maps.Keys(m.Migrators())), slices.Collect(maps.Keys(saved)))
	p.forecasts = map[schema.GroupKind]*forecast{}
	for _, kind := range kinds {
		f := &forecast{migration: m, due: map[release.ID][sha256.Size]byte{}}
		if f.live, f.next, err = p.definitions(ctx, kind); err != nil {
			return err
		} else if f.live == nil {
			continue
		}
		if saved[kind] != nil {
			f.restoration = plan.NewRestoration(saved[kind], append(p.pastForms(release.IDOf(f.live.Object)), f.live, f.next))
		}
		p.forecasts[kind] = f
	}
	return nil
}

// rewrites returns an upgrade's migration, or what the revisions that a rollback undoes have saved.
func (p *planning) rewrites(ctx context.Context) (m plan.Migration, saved map[schema.GroupKind][]plan.Saved, err error) {
	if p.request.Operation == plan.Upgrade {
		installed := release.Release{Version: p.draft.Version(), Objects: slices.Collect(maps.Values(p.input.Live))}
		m, err = newMigration(p.request.Rules, p.request.To, installed, release.Release{Version: p.target.Version, Objects: p.draft.After})
		return m, nil, err
	}
	saved = map[schema.GroupKind][]plan.Saved{}
	for _, r := range p.state.log {
		if p.request.Operation != plan.Rollback || r.Number <= p.target.restores || !r.Rewrites {
			continue
		}
		instances, err := p.History.Saved(ctx, r)
		if err != nil {
			return m, nil, err
		}
		for _, s := range instances {
			kind := release.IDOf(s.Before).GroupKind()
			saved[kind] = append(saved[kind], s)
		}
	}
	return m, saved, nil
}

// definitions returns a kind's CRD as it is and as it will be, or nil if it has no instances to reach.
func (p *planning) definitions(ctx context.Context, kind schema.GroupKind) (live, next *crd.Definition, err error) {
	api, served := p.apis.Kinds[kind]
	if !served {
		return nil, nil, nil
	}
	at := release.CRDAddress(api.Resource + "." + kind.Group)
	o := p.input.Live[at.ID]
	if o == nil {
		if o, err = p.Cluster.Get(ctx, at); o == nil {
			return nil, nil, err
		}
	}
	live, liveErr := crd.Parse(o)
	next, nextErr := crd.Parse(cmp.Or(release.Index(p.draft.After)[at.ID], o))
	if liveErr != nil || nextErr != nil || live.Preferred() == nil || next.Preferred() == nil {
		return nil, nil, nil // The checks report these.
	}
	return live, next, nil
}

func (p *planning) pastForms(id release.ID) []*crd.Definition {
	var forms []*crd.Definition
	for _, o := range p.pastObjects(id) {
		if form, err := crd.Parse(o); err == nil {
			forms = append(forms, form)
		}
	}
	return forms
}

// pastObjects returns an object as the base and each attempt have it, oldest first.
func (p *planning) pastObjects(id release.ID) []*release.Object {
	var forms []*release.Object
	if base := p.input.Past.Base; base != nil {
		forms = append(forms, release.Index(base.Objects)[id])
	}
	for _, attempt := range p.input.Past.Attempts {
		forms = append(forms, attempt[id])
	}
	return existing(forms)
}

func (p *planning) migrators(ctx context.Context) map[schema.GroupKind]check.Migrator {
	migrators := map[schema.GroupKind]check.Migrator{}
	for kind, f := range p.forecasts {
		migrators[kind] = func(o *release.Object) (*release.Object, string) { return f.rewrite(ctx, o) }
	}
	return migrators
}

func (f *forecast) rewrite(ctx context.Context, o *release.Object) (after *release.Object, leftBehind string) {
	changed := false
	if f.restoration != nil {
		after, changed = f.restoration.Restore(o, f.live)
	} else {
		after, leftBehind = f.migration.Migrate(o)
	}
	if after != nil && o.GroupVersionKind().Version == f.live.Preferred().Name {
		f.note(ctx, o, after, changed)
	}
	return after, leftBehind
}

func (f *forecast) note(ctx context.Context, before, after *release.Object, changed bool) {
	var bridged, unfit bool
	if f.restoration == nil {
		bridged = f.needsBridge(ctx, before, after)
	} else {
		unfit = !reflect.DeepEqual(f.live.Storage.Pruned(plan.Values(after)), plan.Values(after)) || mistyped(ctx, f.live.Storage, after)
	}
	from, _ := json.Marshal(plan.Values(before)) // Both came from JSON.
	to, _ := json.Marshal(plan.Values(after))
	change, _ := jsonpatch.CreateMergePatch(from, to)

	f.mutex.Lock()
	defer f.mutex.Unlock()
	id := release.IDOf(before)
	if _, again := f.due[id]; changed && !again {
		f.changed = append(f.changed, id)
	}
	f.due[id], f.bridged, f.unfit = sha256.Sum256(change), f.bridged || bridged, f.unfit || unfit
	f.alters = f.alters || string(change) != "{}" || !sameMarks(before, after)
}

// sameMarks compares the labels and annotations, apart from the version.
func sameMarks(a, b *release.Object) bool {
	first, second := a.GetAnnotations(), b.GetAnnotations()
	delete(first, migration.VersionAnnotation)
	delete(second, migration.VersionAnnotation)
	return maps.Equal(first, second) && maps.Equal(a.GetLabels(), b.GetLabels())
}

func (f *forecast) needsBridge(ctx context.Context, before, after *release.Object) bool {
	return slices.ContainsFunc(f.next.Versions, func(next *crd.Version) bool {
		// These would hold it until it is migrated. With a webhook, only that knows how it looks at another version.
		holds := next.Name == f.live.Preferred().Name || f.direct() && (next == f.next.Storage || next == f.next.Preferred())
		return holds && (f.migration.NeedsBridge(before, after, next) || mistyped(ctx, next, before) && !mistyped(ctx, next, after))
	})
}

func (f *forecast) direct() bool { return !f.live.Webhook && !f.next.Webhook }

// mistyped reports a value that a typed operator for this schema could not even decode.
func mistyped(ctx context.Context, version *crd.Version, o *release.Object) bool {
	return slices.ContainsFunc(version.Validate(ctx, version.Decoded(o.Object)), func(problem crd.Problem) bool {
		return !problem.Path.InStatus() && strings.Contains(problem.Reason, "must be of type")
	})
}

func (f *forecast) instances() []release.ID {
	return slices.SortedFunc(maps.Keys(f.due), release.ID.Compare)
}

func (f *forecast) digest() string {
	hash := sha256.New()
	for _, id := range f.instances() {
		fmt.Fprintln(hash, id, f.due[id])
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}
