// Package predict works out what a plain `helm upgrade` would do, and writes nothing. Start with Upgrade.Predict. It
// builds each request as Helm builds it and sends it as a dry run, so that the API server answers wherever it can.
package predict

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/kube/owner"
	"opgrade.dev/opgrade/internal/release/helm"
	"opgrade.dev/opgrade/internal/source/chart"
)

// Flags are the flags of `helm upgrade` that decide what it writes, and how.
type Flags struct {
	// ServerSide is nil for auto, which follows the release's newest record.
	ServerSide                                  *bool
	ForceConflicts, ForceReplace, TakeOwnership bool
	Install, CreateNamespace, NoHooks, SkipCRDs bool
}

// Upgrade is one run of `helm upgrade`. Its objects are in their namespaces, and are otherwise as the chart wrote them.
// They are not normalised, because Helm also sends what opgrade would leave out, such as a placeholder for a CA bundle.
type Upgrade struct {
	Flags
	chart.Parts
	Release owner.Owner
	Past    Past
	APIs    kube.APIs
}

// Prediction is what an Upgrade would do.
type Prediction struct {
	Findings []check.Finding
	// Deleted lists the objects that Helm deletes.
	Deleted []kube.ID
	// Kept lists the objects that leave the release and stay in the cluster, because of their resource policy.
	Kept []kube.ID
}

// outcome is what is predicted for one object.
type outcome struct {
	findings []check.Finding
	// unchecked, if set, is why the server could not answer.
	unchecked     string
	deleted, kept bool
}

// predictor holds what the predictions for all objects share.
type predictor struct {
	Upgrade
	cluster *cluster.Client
	stored  map[kube.ID]*kube.Object
	// live has a nil entry for an object that does not exist, and no entry for one that may not be read.
	live map[kube.ID]*kube.Object
}

// Predict reads the live objects, and sends Helm's writes as dry runs.
func (u Upgrade) Predict(ctx context.Context, client *cluster.Client) (Prediction, error) {
	templated := kube.Index(u.Templates)
	isTemplated := func(o *kube.Object) bool { return templated[kube.IDOf(o)] != nil }
	dropped := slices.DeleteFunc(slices.Clone(u.Past.Stored), isTemplated)
	u.CRDs = slices.DeleteFunc(slices.Clone(u.CRDs), isTemplated)
	p := &predictor{Upgrade: u, cluster: client, stored: kube.Index(u.Past.Stored)}
	hooks := slices.DeleteFunc(slices.Clone(u.Hooks), func(o *kube.Object) bool { return !helm.HookDeletesData(o) })
	if err := p.readLive(ctx, slices.Concat(u.Templates, dropped, u.CRDs, hooks)); err != nil {
		return Prediction{}, err
	}
	objects := slices.Concat(u.Templates, dropped)
	outcomes, err := forEach(ctx, objects, func(ctx context.Context, o *kube.Object) (outcome, error) {
		if isTemplated(o) {
			return p.write(ctx, o)
		}
		return p.remove(ctx, o)
	})
	if err != nil {
		return Prediction{}, err
	}
	var all Prediction
	unchecked := map[string][]kube.ID{}
	for i, o := range outcomes {
		id := kube.IDOf(objects[i])
		all.Findings = append(all.Findings, o.findings...)
		if o.unchecked != "" {
			unchecked[o.unchecked] = append(unchecked[o.unchecked], id)
		}
		if o.deleted {
			all.Deleted = append(all.Deleted, id)
		} else if o.kept {
			all.Kept = append(all.Kept, id)
		}
	}
	all.Findings = slices.Concat(p.recordFindings(), p.flagFindings(), p.unservedKinds(), all.Findings,
		p.staleCRDs(all.Deleted), p.hookFindings(), uncheckedFindings(unchecked))
	return all, nil
}

// AppliesServerSide reports whether Helm would use server-side apply.
func (u Upgrade) AppliesServerSide() bool {
	if u.ServerSide != nil {
		return *u.ServerSide
	}
	return u.Past.New || u.Past.LastServerSide
}

func (p *predictor) readLive(ctx context.Context, objects []*kube.Object) error {
	type answer struct {
		live      *kube.Object
		forbidden bool
	}
	answers, err := forEach(ctx, objects, func(ctx context.Context, o *kube.Object) (answer, error) {
		at, served := p.APIs.Locate(kube.IDOf(o), o.GroupVersionKind().Version)
		if !served {
			return answer{}, nil
		}
		live, err := p.cluster.GetOrFind(ctx, at)
		if apierrors.IsForbidden(err) {
			return answer{forbidden: true}, nil
		}
		return answer{live: live}, err
	})
	p.live = map[kube.ID]*kube.Object{}
	for i, a := range answers {
		if !a.forbidden {
			p.live[kube.IDOf(objects[i])] = a.live
		}
	}
	return err
}

// forEach calls f concurrently, and returns its results in the order of the objects.
func forEach[T any](
	ctx context.Context, objects []*kube.Object, f func(context.Context, *kube.Object) (T, error),
) ([]T, error) {
	results := make([]T, len(objects))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(cluster.Parallel)
	for i, o := range objects {
		group.Go(func() (err error) {
			results[i], err = f(ctx, o)
			return err
		})
	}
	return results, group.Wait()
}
