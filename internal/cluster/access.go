package cluster

import (
	"context"
	"fmt"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"opgrade.dev/opgrade/internal/release"
)

// May asks whether the user has the right to do verb to the object. Every user may ask.
func (c *Client) May(ctx context.Context, verb string, at release.Address) (allowed bool, err error) {
	review := &authorizationv1.SelfSubjectAccessReview{}
	review.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{
		Verb: verb, Group: at.Group, Resource: at.Resource, Namespace: at.Namespace, Name: at.Name,
	}
	err = Retry(ctx, func() error {
		answer, err := c.Typed.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
		allowed = err == nil && answer.Status.Allowed
		return err
	})
	if err != nil {
		return false, fmt.Errorf("asking for the right to %s %s: %w", verb, at.ID, err)
	}
	return allowed, nil
}
