package inventory

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
)

// survey holds the state of one search for operators.
type survey struct {
	client   *cluster.Client
	apis     kube.APIs
	warnings []string
}

// Operators finds the operators that are not among the given installations, starting from their CRDs. If something
// cannot be read, Operators returns a warning and still returns everything else.
func Operators(
	ctx context.Context, client *cluster.Client, apis kube.APIs, installations []string,
) (_ []Operator, warnings []string) {
	s := &survey{client: client, apis: apis}
	crds := s.list(ctx, kube.CRDAddress(""), withoutSchemas)
	crds = slices.DeleteFunc(crds, func(o *kube.Object) bool {
		return slices.Contains(installations, kube.InstallationOf(o))
	})
	if len(crds) == 0 {
		return []Operator{}, s.warnings
	}
	operators := s.readClues(ctx).operators(crds)
	s.countInstances(ctx, operators, kube.Index(crds))
	return operators, s.warnings
}

func (s *survey) warn(errs ...error) {
	for _, err := range errs {
		if err != nil {
			s.warnings = append(s.warnings, err.Error())
		}
	}
}

func (s *survey) list(ctx context.Context, at kube.Address, trim func(*kube.Object)) []*kube.Object {
	objects, err := s.client.List(ctx, at, "", trim)
	s.warn(err)
	return objects
}

func withoutSchemas(crd *kube.Object) {
	for _, version := range kube.Versions(crd) {
		delete(version, "schema")
	}
}

func withoutFieldSets(o *kube.Object) {
	for _, entry := range kube.Maps(o.Object, "metadata", "managedFields") {
		delete(entry, "fieldsV1")
	}
}

func (s *survey) readClues(ctx context.Context) clues {
	deployments := s.list(ctx, kube.ListOf(appsv1.SchemeGroupVersion.WithResource("deployments"), "Deployment"), withoutFieldSets)
	csvs, csvsErr := listCSVs(ctx, s.client, s.apis)
	access, accessErr := s.client.RBAC(ctx)
	s.warn(csvsErr, accessErr)
	return newClues(csvs, deployments, access)
}

// countInstances fills in the number of instances of each operator and of each of its CRDs.
func (s *survey) countInstances(ctx context.Context, operators []Operator, crds map[kube.ID]*kube.Object) {
	errs := make([][]error, len(operators))
	var group errgroup.Group
	group.SetLimit(cluster.Parallel)
	for i, operator := range operators {
		errs[i] = make([]error, len(operator.CRDs))
		for j, definition := range operator.CRDs {
			group.Go(func() error {
				operator.CRDs[j].Instances, errs[i][j] = s.countOf(ctx, crds[kube.CRDAddress(definition.Name).ID])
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

// countOf counts a CRD's instances, or returns nil if no version is served. It prefers the storage version, which is
// the least likely to need a conversion webhook.
func (s *survey) countOf(ctx context.Context, crd *kube.Object) (*int, error) {
	kind := kube.DefinedKind(crd)
	at, served := s.apis.Locate(kube.ID{Group: kind.Group, Kind: kind.Kind}, kube.StorageVersion(crd))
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
