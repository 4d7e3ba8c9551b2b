package upgrade

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/history"
	"opgrade.dev/opgrade/internal/source"
)

var errNoBundle = errors.New("--watch-namespace applies only to a bundle, and no source is one")

// withRendered returns the target with the request's release, and with what a bundle says about itself.
func (u *Upgrader) withRendered(ctx context.Context, t target) (target, error) {
	rendered, err := t.request.Release.Render(ctx, source.Environment{
		Namespace: t.namespace, WatchNamespaces: t.watched, Config: t.config, Mirrors: t.mirrors,
		Secret: u.secretReader(ctx), Installed: t.state.Past(nil, nil).Shipped(), Taken: u.takenNames(ctx, t),
	})
	if err != nil {
		return t, err
	}
	t.release, t.requirements, t.edges = rendered.Release, rendered.Requirements, rendered.Edges
	t = t.withNotes(rendered.Notes...)
	if rendered.Package == nil {
		t.watched, t.config = nil, nil
		return t, t.request.checkWatchNamespaces(rendered)
	}
	t.pkg, t.csv = rendered.Package.Name, rendered.Package.CSV
	t.requires = rendered.Requirements.Dependencies()
	t.release, err = u.withNamespace(ctx, rendered.Release, t.namespace, t.state)
	return t.withNotes(t.configNotes()...), err
}

// secretReader returns a function that reads a live Secret, so that a bundle's certificates can be reused.
func (u *Upgrader) secretReader(ctx context.Context) func(kube.ID) (*kube.Object, error) {
	return func(id kube.ID) (*kube.Object, error) {
		return u.Cluster.Get(ctx, kube.Address{ID: id, Version: "v1", Resource: "secrets"})
	}
}

// configNotes explains which subscription.config the bundle gets when the policy that manages the installation could
// not be read.
func (t target) configNotes() []string {
	last := t.state.Log.Last()
	switch {
	case !t.request.KeepConfig:
	case t.state.Latest().Config != nil:
		return []string{fmt.Sprintf(
			"No enforced policy could be read, so the subscription.config of revision %d is kept.", last.Number)}
	case last.Cause.Policy != "" && last.CSV == "": // Revisions that record no CSV record no config either.
		return []string{fmt.Sprintf("A policy made revision %d, and no enforced policy could be read. "+
			"If it has a subscription.config, this plan leaves that out.", last.Number)}
	}
	return nil
}

// withNamespace adds a bundle's Namespace to its release if the Namespace is missing, or was missing when the
// installation began. A Namespace that existed before does not belong to the installation, and others can share it.
func (u *Upgrader) withNamespace(ctx context.Context, r source.Release, name string, state history.State) (source.Release, error) {
	at := kube.NamespaceAddress(name)
	if kube.Index(r.Objects)[at.ID] != nil {
		return r, nil
	}
	if kube.Index(state.Latest().Objects)[at.ID] == nil {
		if live, err := u.Cluster.Get(ctx, at); live != nil || err != nil {
			return r, err
		}
	}
	namespace := &kube.Object{Object: map[string]any{"apiVersion": "v1", "kind": at.Kind, "metadata": map[string]any{"name": name}}}
	r.Objects = slices.Concat([]*kube.Object{namespace}, r.Objects)
	return r, nil
}
