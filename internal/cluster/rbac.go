package cluster

import (
	"cmp"
	"context"
	"slices"
	"sync"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/json"

	"opgrade.dev/opgrade/internal/release"
)

// RBAC returns the cluster's roles and bindings. With an error, it still returns those that it could read.
func (c *Client) RBAC(ctx context.Context) ([]*release.Object, error) {
	kinds := [...]struct{ kind, resource string }{
		{"ClusterRole", "clusterroles"}, {"ClusterRoleBinding", "clusterrolebindings"}, {"Role", "roles"}, {"RoleBinding", "rolebindings"},
	}
	var (
		lists [len(kinds)][]*release.Object
		errs  [len(kinds)]error
		group sync.WaitGroup
	)
	for i, k := range kinds {
		group.Go(func() { lists[i], errs[i] = c.listRBAC(ctx, k.kind, k.resource) })
	}
	group.Wait()
	return slices.Concat(lists[:]...), cmp.Or(errs[:]...)
}

func (c *Client) listRBAC(ctx context.Context, kind, resource string) ([]*release.Object, error) {
	var objects []*release.Object
	for item, err := range c.Instances(ctx, rbacv1.SchemeGroupVersion.WithResource(resource)) {
		o := &release.Object{}
		if err == nil {
			err = json.Unmarshal(item, &o.Object)
		}
		if err != nil {
			return objects, err
		}
		o.SetGroupVersionKind(rbacv1.SchemeGroupVersion.WithKind(kind)) // Lists of built-in kinds leave it out.
		o.SetManagedFields(nil)                                         // These two are most of the memory.
		o.SetAnnotations(nil)
		objects = append(objects, o)
	}
	return objects, nil
}
