package inventory

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"

	"opgrade.dev/opgrade/internal/cluster"
	"opgrade.dev/opgrade/internal/release"
)

// survey is one search for operators.
type survey struct {
	client   *cluster.Client
	apis     release.APIs
	warnings []string
}

// Operators finds, from their CRDs, the operators that are none of the installations. What cannot be read
// gives a warning, and hides nothing else.
func Operators(ctx context.Context, client *cluster.Client, apis release.APIs, installations []string) (_ []Operator, warnings []string) {
	s := &survey{client: client, apis: apis}
	crds := s.list(ctx, release.CRDAddress(""), withoutSchemas)
	crds = slices.DeleteFunc(crds, func(o *release.Object) bool { return slices.Contains(installations, release.InstallationOf(o)) })
	if len(crds) == 0 {
		return []Operator{}, s.warnings
	}
	operators := s.traces(ctx).operators(crds)
	s.countInstances(ctx, operators, release.Index(crds))
	return operators, s.warnings
}

func (s *survey) warn(errs ...error) {
	for _, err := range errs {
		if err != nil {
			s.warnings = append(s.warnings, err.Error())
		}
	}
}

func (s *survey) list(ctx context.Context, at release.Address, trim func(*release.Object)) []*release.Object {
	objects, err := s.client.List(ctx, at, "", trim)
	s.warn(err)
	return objects
}

func withoutSchemas(crd *release.Object) {
	for _, version := range release.Versions(crd) {
		delete(version, "schema")
	}
}

func withoutFieldSets(o *release.Object) {
	for _, entry := range release.Maps(o.Object, "metadata", "managedFields") {
		delete(entry, "fieldsV1")
	}
}

func (s *survey) traces(ctx context.Context) traces {
	deployments := s.list(ctx, release.ListOf(appsv1.SchemeGroupVersion.WithResource("deployments"), "Deployment"), withoutFieldSets)
	csvs, csvsErr := listCSVs(ctx, s.client, s.apis)
	access, accessErr := s.client.RBAC(ctx)
	s.warn(csvsErr, accessErr)
	return newTraces(csvs, deployments, access)
}

func (s *survey) countInstances(ctx context.Context, operators []Operator, crds map[release.ID]*release.Object) {
	errs := make([][]error, len(operators))
	var group errgroup.Group
	group.SetLimit(cluster.Parallel)
	for i, operator := range operators {
		errs[i] = make([]error, len(operator.CRDs))
		for j, definition := range operator.CRDs {
			group.Go(func() error {
				operator.CRDs[j].Instances, errs[i][j] = s.countOf(ctx, crds[release.CRDAddress(definition.Name).ID])
				return nil
			})
		}
	}
	_ = group.Wait() // Each error is kept with its CRD.
	for i := range operators {
		operators[i].Instances = sum(operators[i].CRDs)
		s.warn(errs[i]...)
	}
}

// countOf prefers the storage version, which is the likeliest to need no conversion. It returns nil if no version is served.
func (s *survey) countOf(ctx context.Context, crd *release.Object) (*int, error) {
	kind := release.DefinedKind(crd)
	at, served := s.apis.Locate(release.ID{Group: kind.Group, Kind: kind.Kind}, release.StorageVersion(crd))
	if !served {
		return nil, nil
	}
	count, err := s.client.Count(ctx, kind.WithVersion(at.Version).GroupVersion().WithResource(at.Resource))
	if err != nil {
		return nil, err
	}
	return &count, nil
}

func sum(definitions []Definition) *int {
	total := 0
	for _, d := range definitions {
		if d.Instances == nil {
			return nil
		}
		total += *d.Instances
	}
	return &total
}
