package upgrade

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/check/rbac"
	"opgrade.dev/opgrade/internal/cluster"
	"opgrade.dev/opgrade/internal/release"
)

// HarmRequest describes an upgrade to Harm, whichever tool will perform it.
type HarmRequest struct {
	// Objects are the release's objects as they will be, each in its namespace. Unchanged ones belong here too.
	Objects []*release.Object
	// Pruned are the objects that the upgrade deletes.
	Pruned []release.ID

	// APIs and Live save requests if the caller has them. Live must then hold every one of Objects and
	// Pruned that exists, CRDs with their status.
	APIs *release.APIs
	Live map[release.ID]*release.Object

	// FirstInstall makes permissions information. So does a cluster that has none of the operator's
	// workloads, accounts, roles or bindings.
	FirstInstall bool
	// SkipPermissions is for a caller that compares them itself, with check.Access.
	SkipPermissions bool

	// These are as in check.Instances.
	Unmerged          bool
	Migrators         map[schema.GroupKind]check.Migrator
	CanMigrateStorage bool
	Progress          func(crd string, read int)
}

// Harm runs the checks on requirements, instances, schemas and permissions against a cluster. It only
// reads, and needs no state. What it may not read becomes an unchecked finding.
func Harm(ctx context.Context, client *cluster.Client, request HarmRequest) (check.Result, error) {
	if request.APIs == nil {
		apis, err := client.APIs(ctx)
		if err != nil {
			return check.Result{}, err
		}
		request.APIs = &apis
	}
	h := harm{HarmRequest: request, client: client}
	var (
		permissions []check.Finding
		background  sync.WaitGroup
	)
	background.Go(func() { permissions = h.permissions(ctx) })
	result, err := h.instances(ctx)
	background.Wait()
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return check.Result{}, err
	}
	result.Findings = slices.Concat(result.Findings, permissions, check.MissingAPIs(request.Objects, *request.APIs))
	return result, nil
}

type harm struct {
	HarmRequest
	client *cluster.Client
}

func (h harm) instances(ctx context.Context) (check.Result, error) {
	ids := h.idsWhere(func(t release.Type) bool { return t == release.CRD })
	crds, errs := h.read(ctx, ids)
	for kind := range h.Migrators {
		if api, served := h.APIs.Kinds[kind]; served && release.Definitions(h.Objects)[kind] == nil {
			at := release.CRDAddress(api.Resource + "." + kind.Group)
			o, err := h.client.Get(ctx, at)
			ids, crds, errs = append(ids, at.ID), append(crds, o), append(errs, err)
		}
	}
	result, err := check.Instances{
		Before: existing(crds), After: h.Objects, Unmerged: h.Unmerged, Pruned: h.Pruned, List: h.client.Instances,
		Migrators: h.Migrators, CanMigrateStorage: h.CanMigrateStorage, Progress: h.Progress,
	}.Check(ctx)
	for i, unread := range errs {
		if unread != nil {
			result.Findings = append(result.Findings, check.Unreadable(ids[i], unread))
			result.Impacts = append(result.Impacts, check.Impact{CRD: ids[i], Harmful: true})
		}
	}
	return result, err
}

func (h harm) permissions(ctx context.Context) []check.Finding {
	if h.SkipPermissions || len(h.idsWhere(rbac.Concerns)) == 0 && len(rbac.Accounts(h.Objects)) == 0 {
		return nil
	}
	ids := h.idsWhere(func(t release.Type) bool { return rbac.Concerns(t) || t == release.ServiceAccount || t.IsWorkload() })
	for _, id := range h.Pruned {
		if rbac.Concerns(id.Type()) {
			ids = append(ids, id)
		}
	}
	own, errs := h.read(ctx, ids)
	for i, err := range errs {
		if err != nil && rbac.Concerns(ids[i].Type()) { // With nothing to compare to, everything would look new.
			return []check.Finding{check.PermissionsUnchecked(err)}
		}
	}
	others, err := h.client.RBAC(ctx)
	access := check.Access{Before: existing(own), After: h.Objects, Others: others}
	access.FirstInstall = h.FirstInstall || len(access.Before) == 0 && !rbac.Bound(rbac.Accounts(h.Objects), others)
	findings := access.Growth()
	if err != nil {
		findings = append(findings, check.PermissionsUnchecked(err))
	}
	return findings
}

func (h harm) idsWhere(wanted func(release.Type) bool) []release.ID {
	var ids []release.ID
	for _, o := range h.Objects {
		if id := release.IDOf(o); wanted(id.Type()) {
			ids = append(ids, id)
		}
	}
	return ids
}

// read returns the live object, nil or an error for each ID.
func (h harm) read(ctx context.Context, ids []release.ID) ([]*release.Object, []error) {
	objects, errs := make([]*release.Object, len(ids)), make([]error, len(ids))
	var group errgroup.Group
	group.SetLimit(cluster.Parallel)
	for i, id := range ids {
		if h.Live != nil {
			objects[i] = h.Live[id]
		} else if at, served := h.APIs.Locate(id, ""); served {
			group.Go(func() error {
				objects[i], errs[i] = h.get(ctx, at)
				return nil
			})
		}
	}
	_ = group.Wait() // Each error is kept with its object.
	return objects, errs
}

// get falls back on a list of one for a workload, since the reader role may list those and not get them.
func (h harm) get(ctx context.Context, at release.Address) (*release.Object, error) {
	o, err := h.client.Get(ctx, at)
	if !apierrors.IsForbidden(err) || !at.Type().IsWorkload() {
		return o, err
	}
	resource := h.client.Dynamic.Resource(schema.GroupVersionResource{Group: at.Group, Version: at.Version, Resource: at.Resource})
	options := metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector(metav1.ObjectNameField, at.Name).String()}
	list, err := resource.Namespace(at.Namespace).List(ctx, options)
	if err != nil || len(list.Items) == 0 {
		return nil, err
	}
	return &list.Items[0], nil
}

func existing(objects []*release.Object) []*release.Object {
	return slices.DeleteFunc(slices.Clone(objects), func(o *release.Object) bool { return o == nil })
}
