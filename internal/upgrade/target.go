package upgrade

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"opgrade.dev/opgrade/internal/plan"
	"opgrade.dev/opgrade/internal/release"
)

// target is the release that a request comes to, as shipped and in its namespace.
type target struct {
	release.Release
	// base is the request's, unless there are revisions.
	base      *release.Release
	namespace string
	mirrors   release.Mirrors
	// restores and doubts are those of the revision that a rollback returns to.
	restores int
	doubts   []plan.Mark
	notes    []string
}

func (p *planning) findTarget(ctx context.Context) (target, error) {
	request, latest := p.request, p.state.latest()
	t := target{
		namespace: cmp.Or(request.Namespace, latest.Namespace, request.DefaultNamespace, metav1.NamespaceDefault),
		mirrors:   latest.Mirrors.With(request.Mirrors),
	}
	switch {
	case request.Operation == plan.Upgrade:
		return t, p.placeRelease(&t)
	case len(p.state.log) == 0:
		return t, p.notInstalled(request.Installation)
	case request.Operation == plan.Rollback:
		revision, err := rollbackTarget(p.state.log, request.Revision)
		if err != nil {
			return t, err
		}
		content, err := p.History.Content(ctx, revision)
		t.Release = release.Release{Version: revision.Version, Source: revision.Source, Objects: content.Objects}
		t.restores, t.doubts, t.namespace = revision.Number, content.Doubts, content.Namespace
		t.notes = []string{fmt.Sprintf("This returns to revision %d.", revision.Number)}
		return t, err
	}
	return t, nil
}

func (p *planning) placeRelease(t *target) (err error) {
	request := p.request
	if t.Release, err = request.Release.InNamespace(t.namespace, p.apis.Scope); err != nil {
		return err
	}
	if request.CRDsOnly {
		t.Release = t.Only(isCRD)
	}
	if len(t.Objects) == 0 {
		return fmt.Errorf("%s has nothing to apply; to remove an installation, use `opgrade uninstall`", request.Release.Source)
	}
	switch {
	case request.Base == nil:
	case p.state.base != nil:
		t.notes = append(t.notes, fmt.Sprintf("The base is revision %d, so --base is not needed.", p.state.base.Number))
	default:
		base, err := request.Base.InNamespace(t.namespace, p.apis.Scope)
		if request.CRDsOnly {
			base = base.Only(isCRD)
		}
		t.base = &base
		return err
	}
	return nil
}

func isCRD(o *release.Object) bool { return release.TypeOf(o) == release.CRD }

// shipped returns the release to record. With CRDsOnly, the installation's other objects stay in it.
func (p *planning) shipped() release.Release {
	shipped := p.target.Release
	if p.request.CRDsOnly && p.state.base != nil {
		if rest := slices.DeleteFunc(slices.Clone(p.state.base.content.Objects), isCRD); len(rest) > 0 {
			shipped.Objects, shipped.Version = append(rest, shipped.Objects...), p.state.base.Version
		}
	}
	return shipped
}
