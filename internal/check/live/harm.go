// Package live runs the checks against a live cluster, for an upgrade by any tool.
package live

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/kube/rbac"
)

// Request describes an upgrade, whichever tool will perform it.
type Request struct {
	// Objects are the release's objects as they will be, each in its namespace. Unchanged ones belong here too.
	Objects []*kube.Object
	// Pruned are the objects that the upgrade deletes.
	Pruned []kube.ID

	// APIs and Live save requests if the caller has them. Live must then hold every one of Objects and
	// Pruned that exists, CRDs with their status.
	APIs *kube.APIs
	Live map[kube.ID]*kube.Object

	// FirstInstall makes permissions information. So does a cluster that has none of the operator's
	// workloads, accounts, roles or bindings.
	FirstInstall bool
	// SkipPermissions is for a caller that compares them itself, with check.Access.
	SkipPermissions bool

	// These are as in check.Instances.
	Unmerged          bool
	Migrators         map[schema.GroupKind]check.Migrator
	CanMigrateStorage bool
	OLM               map[string]*kube.Object
	Progress          func(crd string, read int)
}

// Find runs the checks on requirements, instances, schemas and permissions against a cluster. It only
// reads, and needs no state. What it may not read becomes an unchecked finding.
func Find(ctx context.Context, client *cluster.Client, request Request) (check.Result, error) {
	if request.APIs == nil {
		apis, err := client.APIs(ctx)
		if err != nil {
			return check.Result{}, err
		}
		request.APIs = &apis
	}
	s := search{Request: request, client: client}
	var (
		permissions []check.Finding
		background  sync.WaitGroup
	)
	background.Go(func() { permissions = s.permissions(ctx) })
	result, err := s.instances(ctx)
	background.Wait()
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return check.Result{}, err
	}
	result.Findings = slices.Concat(result.Findings, permissions,
		check.MissingAPIs(request.Objects, *request.APIs), check.Unsupported(request.APIs.Kubernetes))
	return result, nil
}

type search struct {
	Request
	client *cluster.Client
}

func (s search) instances(ctx context.Context) (check.Result, error) {
	ids := s.idsWhere(func(t kube.Type) bool { return t == kube.CRD })
	crds, errs := s.read(ctx, ids)
	for kind := range s.Migrators {
		if api, served := s.APIs.Kinds[kind]; served && kube.Definitions(s.Objects)[kind] == nil {
			at := kube.CRDAddress(api.Resource + "." + kind.Group)
			o, err := s.client.Get(ctx, at)
			ids, crds, errs = append(ids, at.ID), append(crds, o), append(errs, err)
		}
	}
	result, err := check.Instances{
		Before: existing(crds), After: s.Objects, Unmerged: s.Unmerged, Pruned: s.Pruned, List: s.client.Instances,
		Migrators: s.Migrators, CanMigrateStorage: s.CanMigrateStorage, Progress: s.Progress,
		Kubernetes: s.APIs.Kubernetes, OLM: s.OLM,
	}.Check(ctx)
	for i, unread := range errs {
		if unread != nil {
			result.Findings = append(result.Findings, check.Unreadable(ids[i], unread))
			result.Impacts = append(result.Impacts, check.Impact{CRD: ids[i], Harmful: true})
		}
	}
	return result, err
}

func (s search) permissions(ctx context.Context) []check.Finding {
	if s.SkipPermissions || len(s.idsWhere(rbac.GrantsPermissions)) == 0 && len(rbac.Accounts(s.Objects)) == 0 {
		return nil
	}
	ids := s.idsWhere(func(t kube.Type) bool { return rbac.GrantsPermissions(t) || t == kube.ServiceAccount || t.IsWorkload() })
	for _, id := range s.Pruned {
		if rbac.GrantsPermissions(id.Type()) {
			ids = append(ids, id)
		}
	}
	own, errs := s.read(ctx, ids)
	var workloadErr error
	for i, err := range errs {
		if err != nil && rbac.GrantsPermissions(ids[i].Type()) { // With nothing to compare to, everything would look new.
			return []check.Finding{check.PermissionsUnchecked(err)}
		}
		if ids[i].Type().IsWorkload() { // An unread workload may be moving to a more powerful account.
			workloadErr = cmp.Or(workloadErr, err)
		}
	}
	others, err := s.client.RBAC(ctx)
	access := check.Access{Before: existing(own), After: s.Objects, Others: others}
	access.FirstInstall = s.FirstInstall || len(access.Before) == 0 && !rbac.Bound(rbac.Accounts(s.Objects), others)
	findings := access.Growth()
	if err := cmp.Or(err, workloadErr); err != nil {
		findings = append(findings, check.PermissionsUnchecked(err))
	}
	return findings
}

func (s search) idsWhere(wanted func(kube.Type) bool) []kube.ID {
	var ids []kube.ID
	for _, o := range s.Objects {
		if id := kube.IDOf(o); wanted(id.Type()) {
			ids = append(ids, id)
		}
	}
	return ids
}

// read returns the live object, nil or an error for each ID.
func (s search) read(ctx context.Context, ids []kube.ID) ([]*kube.Object, []error) {
	objects, errs := make([]*kube.Object, len(ids)), make([]error, len(ids))
	var group errgroup.Group
	group.SetLimit(cluster.Parallel)
	for i, id := range ids {
		if s.Live != nil {
			objects[i] = s.Live[id]
		} else if at, served := s.APIs.Locate(id, ""); served {
			group.Go(func() error {
				objects[i], errs[i] = s.get(ctx, at)
				return nil
			})
		}
	}
	_ = group.Wait() // Each error is kept with its object.
	return objects, errs
}

// get falls back on a list of one for a workload, since the reader role may list those and not get them.
func (s search) get(ctx context.Context, at kube.Address) (*kube.Object, error) {
	o, err := s.client.Get(ctx, at)
	if apierrors.IsForbidden(err) && at.Type().IsWorkload() {
		return s.client.Find(ctx, at)
	}
	return o, err
}

func existing(objects []*kube.Object) []*kube.Object {
	return slices.DeleteFunc(slices.Clone(objects), func(o *kube.Object) bool { return o == nil })
}
