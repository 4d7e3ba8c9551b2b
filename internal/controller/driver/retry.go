package driver

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"opgrade.dev/opgrade/internal/kube/cluster"
)

// Retrying wraps a controller-runtime reader so that it retries transient errors, like opgrade's other reads.
type Retrying struct{ Reader client.Reader }

// Get reads one object.
func (r Retrying) Get(
	ctx context.Context, key client.ObjectKey, into client.Object, options ...client.GetOption,
) error {
	return cluster.Retry(ctx, func() error { return r.Reader.Get(ctx, key, into, options...) })
}

// List reads a list of objects.
func (r Retrying) List(ctx context.Context, into client.ObjectList, options ...client.ListOption) error {
	return cluster.Retry(ctx, func() error { return r.Reader.List(ctx, into, options...) })
}
