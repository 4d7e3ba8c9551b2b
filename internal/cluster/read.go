package cluster

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/json"

	"opgrade.dev/opgrade/internal/release"
)

// Get returns the live object, or nil if there is none.
func (c *Client) Get(ctx context.Context, at release.Address) (*release.Object, error) {
	var body []byte
	err := Retry(ctx, func() error {
		result := c.REST.Get().AbsPath(at.Collection(), at.Name).Do(ctx)
		body, _ = result.Raw()
		return result.Error()
	})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	live := &release.Object{}
	if err == nil {
		err = json.Unmarshal(body, &live.Object)
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", at.ID, err)
	}
	return live, nil
}

// GetAll reads objects in parallel. The result lacks those that do not exist.
func (c *Client) GetAll(ctx context.Context, addresses []release.Address) (map[release.ID]*release.Object, error) {
	found := make([]*release.Object, len(addresses))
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
	live := map[release.ID]*release.Object{}
	for i, o := range found {
		if o != nil {
			live[addresses[i].ID] = o
		}
	}
	return live, nil
}
