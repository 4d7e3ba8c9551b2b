package cluster

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/rest"

	"opgrade.dev/opgrade/internal/kube"
)

// Get returns the live object, or nil if there is none.
func (c *Client) Get(ctx context.Context, at kube.Address) (*kube.Object, error) {
	live := &kube.Object{}
	switch err := read(ctx, c.REST.Get().AbsPath(at.Collection(), at.Name), &live.Object); {
	case apierrors.IsNotFound(err):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("reading %s: %w", at.ID, err)
	}
	return live, nil
}

// Find is like Get but uses a list request, for users who have the list permission and not get.
func (c *Client) Find(ctx context.Context, at kube.Address) (*kube.Object, error) {
	found, err := c.List(ctx, at, "", nil)
	if len(found) == 0 {
		return nil, err
	}
	return found[0], nil
}

func read(ctx context.Context, request *rest.Request, into any) error {
	result, err := do(ctx, request.SetHeader("Accept", "application/json"))
	if err != nil {
		return err
	}
	body, _ := result.Raw()
	return json.Unmarshal(body, into)
}

// GetAll reads objects in parallel. Objects that do not exist are left out of the result.
func (c *Client) GetAll(ctx context.Context, addresses []kube.Address) (map[kube.ID]*kube.Object, error) {
	found := make([]*kube.Object, len(addresses))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(Parallel)
	for i, at := range addresses {
		group.Go(func() (err error) {
			found[i], err = c.Get(ctx, at)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	live := map[kube.ID]*kube.Object{}
	for i, o := range found {
		if o != nil {
			live[addresses[i].ID] = o
		}
	}
	return live, nil
}
