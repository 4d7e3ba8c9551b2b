package upgrade

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"opgrade.dev/opgrade/internal/cluster"
	"opgrade.dev/opgrade/internal/history"
	"opgrade.dev/opgrade/internal/release"
)

// Overview finds the installations, and the operators that opgrade did not install. What cannot
// be read is part of the result, and hides nothing else.
func (u *Upgrader) Overview(ctx context.Context) (history.Overview, error) {
	overview := history.Overview{Installations: []history.Standing{}}
	apis, err := u.Cluster.APIs(ctx)
	if err != nil {
		return overview, err
	}
	warn := func(err error) {
		if err != nil {
			overview.Warnings = append(overview.Warnings, err.Error())
		}
	}
	names, err := u.Installations(ctx)
	warn(err)
	for _, name := range names {
		if standing, err := u.Status(ctx, name); err != nil {
			overview.Damaged = append(overview.Damaged, history.Damage{Installation: name, Error: err.Error()})
		} else {
			overview.Installations = append(overview.Installations, standing)
		}
	}
	crds, err := u.list(ctx, apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions"), "", withoutSchemas)
	warn(err)
	crds = slices.DeleteFunc(crds, func(o *release.Object) bool { return slices.Contains(names, o.GetLabels()[release.InstallationLabel]) })
	var seen traces
	if len(crds) > 0 {
		seen = u.readTraces(ctx, apis, warn)
	}
	overview.Operators = seen.operators(crds)
	u.countInstances(ctx, overview.Operators, apis, release.Index(crds), warn)
	return overview, ctx.Err()
}

func withoutSchemas(crd *release.Object) {
	for _, version := range release.Maps(crd.Object, "spec", "versions") {
		delete(version, "schema")
	}
}

func (u *Upgrader) readTraces(ctx context.Context, apis release.APIs, warn func(error)) traces {
	csvs, err := u.csvs(ctx, apis)
	warn(err)
	deployments, err := u.list(ctx, appsv1.SchemeGroupVersion.WithResource("deployments"), "", func(o *release.Object) {
		for _, entry := range release.Maps(o.Object, "metadata", "managedFields") {
			delete(entry, "fieldsV1")
		}
	})
	warn(err)
	access, err := u.Cluster.RBAC(ctx)
	warn(err)
	return newTraces(csvs, deployments, access)
}

func (u *Upgrader) countInstances(ctx context.Context, operators []history.Operator, apis release.APIs, crds map[release.ID]*release.Object, warn func(error)) {
	errs := make([][]error, len(operators))
	var group errgroup.Group
	group.SetLimit(cluster.Parallel)
	for i, operator := range operators {
		errs[i] = make([]error, len(operator.CRDs))
		for j, definition := range operator.CRDs {
			group.Go(func() error {
				operator.CRDs[j].Instances, errs[i][j] = u.countOf(ctx, apis, crds[release.CRDAddress(definition.Name).ID])
				return nil
			})
		}
	}
	_ = group.Wait() // Each error is kept with its CRD.
	for i := range operators {
		operators[i].Instances = sum(operators[i].CRDs)
		for _, err := range errs[i] {
			warn(err)
		}
	}
}

// countOf prefers the storage version, which is the likeliest to need no conversion. It returns nil if no version is served.
func (u *Upgrader) countOf(ctx context.Context, apis release.APIs, crd *release.Object) (*int, error) {
	kind := release.DefinedKind(crd)
	at, served := apis.Locate(release.ID{Group: kind.Group, Kind: kind.Kind}, storageVersion(crd))
	if !served {
		return nil, nil
	}
	count, err := u.count(ctx, kind.WithVersion(at.Version).GroupVersion().WithResource(at.Resource))
	if err != nil {
		return nil, err
	}
	return &count, nil
}

func sum(definitions []history.Definition) *int {
	total := 0
	for _, d := range definitions {
		if d.Instances == nil {
			return nil
		}
		total += *d.Instances
	}
	return &total
}
