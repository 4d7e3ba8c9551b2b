package cluster

import (
	"context"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"opgrade.dev/opgrade/internal/kube"
)

// Permission is one action that RBAC can allow. For a subresource, At.Resource has the form resource/subresource.
type Permission struct {
	Verb string
	At   kube.Address
}

// String returns the verb, the resource and, if there is one, the object's name.
func (r Permission) String() string {
	return strings.TrimSpace(r.Verb + " " + r.At.Resource + " " + r.At.Name)
}

// MissingPermissions returns the permissions that the current user lacks. It uses SelfSubjectAccessReviews, which every
// authenticated user may create.
func (c *Client) MissingPermissions(ctx context.Context, permissions ...Permission) ([]Permission, error) {
	allowed := make([]bool, len(permissions))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(Parallel)
	for i, permission := range permissions {
		group.Go(func() (err error) {
			allowed[i], err = c.allows(ctx, permission)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	var lacking []Permission
	for i, permission := range permissions {
		if !allowed[i] {
			lacking = append(lacking, permission)
		}
	}
	return lacking, nil
}

func (c *Client) allows(ctx context.Context, permission Permission) (bool, error) {
	resource, subresource, _ := strings.Cut(permission.At.Resource, "/")
	review := &authorizationv1.SelfSubjectAccessReview{}
	review.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{
		Verb: permission.Verb, Group: permission.At.Group, Resource: resource, Subresource: subresource,
		Namespace: permission.At.Namespace, Name: permission.At.Name,
	}
	answer, err := Ask(ctx, func() (*authorizationv1.SelfSubjectAccessReview, error) {
		return c.Typed.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
	})
	if err != nil {
		return false, fmt.Errorf("checking the permission to %s: %w", permission, err)
	}
	return answer.Status.Allowed, nil
}
