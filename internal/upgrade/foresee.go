package upgrade

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/instances/preview"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/crd"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/source"
)

// foresee prepares a forecast for each kind that the request may rewrite and the cluster has.
func (p *planning) foresee(ctx context.Context) error {
	m, saved, err := p.rewrites(ctx)
	if err != nil {
		return err
	}
	m.Behind = p.state.Latest().Behind
	kinds := slices.Concat(slices.Collect(maps.Keys(m.Migrators())), slices.Collect(maps.Keys(saved)))
	p.migration, p.forecasts = m, map[schema.GroupKind]*preview.Preview{}
	for _, kind := range kinds {
		f := &preview.Preview{Migration: m}
		if f.Live, f.Next, err = p.definitions(ctx, kind); err != nil {
			return err
		} else if f.Live == nil {
			continue
		}
		if saved[kind] != nil {
			f.Restoration = preview.NewRestoration(saved[kind], append(p.pastForms(kube.IDOf(f.Live.Object)), f.Live, f.Next))
		}
		p.forecasts[kind] = f
	}
	return nil
}

// rewrites returns an upgrade's migration, or what the revisions that a rollback undoes have saved.
func (p *planning) rewrites(ctx context.Context) (m preview.Migration, saved map[schema.GroupKind][]preview.Saved, err error) {
	if p.request.Operation == plan.Upgrade {
		installed := source.Release{Version: p.draft.Version(), Objects: slices.Collect(maps.Values(p.input.Live))}
		m, err = preview.NewMigration(p.request.Rules, p.request.To, installed, source.Release{Version: p.target.Version, Objects: p.draft.After})
		return m, nil, err
	}
	saved = map[schema.GroupKind][]preview.Saved{}
	for _, r := range p.state.Log {
		if p.request.Operation != plan.Rollback || r.Number <= p.target.restores || !r.Rewrites {
			continue
		}
		instances, err := p.History.Saved(ctx, r)
		if err != nil {
			return m, nil, err
		}
		for _, s := range instances {
			kind := kube.IDOf(s.Before).GroupKind()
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
	at := kube.CRDAddress(api.Resource + "." + kind.Group)
	o := p.input.Live[at.ID]
	if o == nil {
		if o, err = p.Cluster.Get(ctx, at); o == nil {
			return nil, nil, err
		}
	}
	live, liveErr := crd.Parse(o)
	next, nextErr := crd.Parse(cmp.Or(kube.Index(p.draft.After)[at.ID], o))
	if liveErr != nil || nextErr != nil || live.Preferred() == nil || next.Preferred() == nil {
		return nil, nil, nil // The checks report these.
	}
	return live, next, nil
}

func (p *planning) pastForms(id kube.ID) []*crd.Definition {
	var forms []*crd.Definition
	for _, o := range p.pastObjects(id) {
		if form, err := crd.Parse(o); err == nil {
			forms = append(forms, form)
		}
	}
	return forms
}

// pastObjects returns an object as the base and each attempt have it, oldest first.
func (p *planning) pastObjects(id kube.ID) []*kube.Object {
	var forms []*kube.Object
	if base := p.input.Past.Base; base != nil {
		forms = append(forms, kube.Index(base.Objects)[id])
	}
	for _, attempt := range p.input.Past.Attempts {
		forms = append(forms, attempt[id])
	}
	return slices.DeleteFunc(forms, func(o *kube.Object) bool { return o == nil })
}

func (p *planning) migrators(ctx context.Context) map[schema.GroupKind]check.Migrator {
	migrators := map[schema.GroupKind]check.Migrator{}
	for kind, f := range p.forecasts {
		migrators[kind] = func(o *kube.Object) (*kube.Object, string) { return f.Rewrite(ctx, o) }
	}
	return migrators
}
