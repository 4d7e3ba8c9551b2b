package upgrade

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/instances/backup"
	"opgrade.dev/opgrade/internal/instances/preview"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/crd"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/source"
)

// previews has one preview for each CRD whose instances may be rewritten, in the order of the CRDs' names.
type previews []*preview.Preview

// previewMigrations returns the upgrade's migration, and an empty preview for each kind that the cluster has and that
// the request may migrate or restore.
func (u *Upgrader) previewMigrations(ctx context.Context, t target, draft *plan.Draft) (preview.Migration, previews, error) {
	m, err := migrationOf(t, draft)
	if err != nil {
		return m, nil, err
	}
	saved, err := u.savedSince(ctx, t)
	if err != nil {
		return m, nil, err
	}
	var all previews
	for _, kind := range slices.AppendSeq(slices.Collect(maps.Keys(m.Migrators())), maps.Keys(saved)) {
		p := &preview.Preview{Migration: m}
		if p.Live, p.Next, err = u.definitions(ctx, draft, kind); err != nil {
			return m, nil, err
		} else if p.Live == nil {
			continue
		}
		if saved[kind] != nil {
			past := pastDefinitions(draft.Input().Past, kube.IDOf(p.Live.Object))
			p.Restoration = preview.NewRestoration(saved[kind], append(past, p.Live, p.Next))
		}
		all = append(all, p)
	}
	slices.SortFunc(all, func(a, b *preview.Preview) int { return cmp.Compare(a.Live.Name(), b.Live.Name()) })
	return m, all, nil
}

// migrationOf returns the migration that an upgrade runs. For any other operation, the result has no rules.
func migrationOf(t target, draft *plan.Draft) (m preview.Migration, err error) {
	if t.request.Operation == plan.Upgrade {
		installed := source.Release{Version: draft.Version(), Objects: slices.Collect(maps.Values(draft.Input().Live))}
		next := source.Release{Version: t.release.Version, Objects: draft.After}
		m, err = preview.NewMigration(t.request.Rules, t.request.To, installed, next)
	}
	m.Behind, m.Origin = t.state.Latest().Behind, t.request.RulesOrigin
	return m, err
}

// savedSince returns, by kind, the instances that were rewritten by the revisions which a rollback undoes.
func (u *Upgrader) savedSince(ctx context.Context, t target) (map[schema.GroupKind][]preview.Saved, error) {
	saved := map[schema.GroupKind][]preview.Saved{}
	for _, r := range t.state.Log {
		if t.request.Operation != plan.Rollback || r.Number <= t.restores || !r.Rewrites {
			continue
		}
		store, _ := u.backend(t.request).store()
		instances, err := backup.Rewritten(ctx, store, r)
		if err != nil {
			return nil, err
		}
		for _, s := range instances {
			kind := kube.IDOf(s.Before).GroupKind()
			saved[kind] = append(saved[kind], s)
		}
	}
	return saved, nil
}

// definitions returns a kind's CRD as it is and as it will be. Both are nil if the kind's instances cannot be read.
func (u *Upgrader) definitions(ctx context.Context, draft *plan.Draft, kind schema.GroupKind) (live, next *crd.Definition, err error) {
	api, served := draft.Input().APIs.Kinds[kind]
	if !served {
		return nil, nil, nil
	}
	at := kube.CRDAddress(api.Resource + "." + kind.Group)
	o := draft.Input().Live[at.ID]
	if o == nil {
		if o, err = u.Cluster.Get(ctx, at); o == nil {
			return nil, nil, err
		}
	}
	live, liveErr := crd.Parse(o)
	next, nextErr := crd.Parse(cmp.Or(kube.Index(draft.After)[at.ID], o))
	if liveErr != nil || nextErr != nil || live.Preferred() == nil || next.Preferred() == nil {
		return nil, nil, nil // The checks report a CRD that does not parse or serves no version.
	}
	return live, next, nil
}

// pastDefinitions returns a CRD as the base and each attempt have it, oldest first, without those that do not parse.
func pastDefinitions(past plan.Past, id kube.ID) []*crd.Definition {
	var definitions []*crd.Definition
	for _, o := range pastObjects(past, id) {
		if definition, err := crd.Parse(o); err == nil {
			definitions = append(definitions, definition)
		}
	}
	return definitions
}

// pastObjects returns an object as the base and each attempt have it, oldest first.
func pastObjects(past plan.Past, id kube.ID) []*kube.Object {
	var objects []*kube.Object
	if past.Base != nil {
		objects = append(objects, kube.Index(past.Base.Objects)[id])
	}
	for _, attempt := range past.Attempts {
		objects = append(objects, attempt[id])
	}
	return slices.DeleteFunc(objects, func(o *kube.Object) bool { return o == nil })
}

// migrators returns the functions through which the checks see each instance as it will be. Calling them fills in the
// previews.
func (all previews) migrators(ctx context.Context) map[schema.GroupKind]check.Migrator {
	migrators := map[schema.GroupKind]check.Migrator{}
	for _, p := range all {
		migrators[p.Live.Kind] = func(o *kube.Object) (*kube.Object, string) { return p.Rewrite(ctx, o) }
	}
	return migrators
}

// emptied returns previews of the same migrations that have seen no instance yet.
func (all previews) emptied() previews {
	var empty previews
	for _, p := range all {
		empty = append(empty, &preview.Preview{Live: p.Live, Next: p.Next, Migration: p.Migration, Restoration: p.Restoration})
	}
	return empty
}
