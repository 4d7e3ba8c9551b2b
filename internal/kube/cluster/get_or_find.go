package cluster

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"opgrade.dev/opgrade/internal/kube"
)

// GetOrFind is Get, and falls back to Find because the default reader role may list every kind but get only some.
func (c *Client) GetOrFind(ctx context.Context, at kube.Address) (*kube.Object, error) {
	o, err := c.Get(ctx, at)
	if apierrors.IsForbidden(err) {
		if found, listErr := c.Find(ctx, at); listErr == nil {
			return found, nil
		}
	}
	return o, err
}
