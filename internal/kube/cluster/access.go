package cluster

import (
	"context"
	"fmt"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"opgrade.dev/opgrade/internal/kube"
)

// Permission is something that a user may be allowed to do. A subresource follows its resource after a slash.
type Permission struct {
	Verb string
	At   kube.Address
}

// String gives the verb, the resource and any name.
func (r Permission) String() string {
	return strings.TrimSpace(r.Verb + " " + r.At.Resource + " " + r.At.Name)
}

// MissingPermissions returns those of the rights that the user does not have. Every user may ask.
func (c *Client) MissingPermissions(ctx context.Context, rights ...Permission) ([]Permission, error) {
	var lacking []Permission
	for _, right := range rights {
		resource, subresource, _ := strings.Cut(right.At.Resource, "/")
		review := &authorizationv1.SelfSubjectAccessReview{}
		review.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{
			Verb: right.Verb, Group: right.At.Group, Resource: resource, Subresource: subresource,
			Namespace: right.At.Namespace, Name: right.At.Name,
		}
		answer, err := Ask(ctx, func() (*authorizationv1.SelfSubjectAccessReview, error) {
			return c.Typed.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
		})
		if err != nil {
			return nil, fmt.Errorf("asking for the right to %s: %w", right, err)
		}
		if !answer.Status.Allowed {
			lacking = append(lacking, right)
		}
	}
	return lacking, nil
}
