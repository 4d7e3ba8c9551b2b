package cluster

import (
	"cmp"
	"context"
	"slices"
	"sync"

	rbacv1 "k8s.io/api/rbac/v1"

	"opgrade.dev/opgrade/internal/kube"
)

// RBAC returns the cluster's roles and bindings. With an error, it still returns those that it could read.
func (c *Client) RBAC(ctx context.Context) ([]*kube.Object, error) {
	kinds := [...]struct{ kind, resource string }{
		{"ClusterRole", "clusterroles"}, {"ClusterRoleBinding", "clusterrolebindings"},
		{"Role", "roles"}, {"RoleBinding", "rolebindings"},
	}
	var (
		lists [len(kinds)][]*kube.Object
		errs  [len(kinds)]error
		group sync.WaitGroup
	)
	for i, k := range kinds {
		at := kube.ListOf(rbacv1.SchemeGroupVersion.WithResource(k.resource), k.kind)
		group.Go(func() {
			lists[i], errs[i] = c.List(ctx, at, "", func(o *kube.Object) {
				o.SetManagedFields(nil) // Managed fields and annotations take most of the memory.
				o.SetAnnotations(nil)
			})
		})
	}
	group.Wait()
	return slices.Concat(lists[:]...), cmp.Or(errs[:]...)
}
