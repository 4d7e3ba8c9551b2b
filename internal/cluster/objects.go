package cluster

import (
	"context"
	"iter"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"

	"opgrade.dev/opgrade/internal/release"
)

// Objects is Instances with each object decoded.
func (c *Client) Objects(ctx context.Context, resource schema.GroupVersionResource) iter.Seq2[*release.Object, error] {
	return func(yield func(*release.Object, error) bool) {
		for item, err := range c.Instances(ctx, resource) {
			o := &release.Object{}
			if err == nil {
				err = json.Unmarshal(item, &o.Object)
			}
			if !yield(o, err) || err != nil {
				return
			}
		}
	}
}
