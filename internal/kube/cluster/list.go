package cluster

import (
	"context"
	"fmt"
	"iter"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"

	"opgrade.dev/opgrade/internal/kube"
)

// Instances yields every object of a resource, across all namespaces, exactly once as JSON. It reads page by page, so
// memory use stays small. If listing fails, the last item yielded is the error.
func (c *Client) Instances(ctx context.Context, resource schema.GroupVersionResource) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		(&pager{client: c, at: kube.ListOf(resource, "")}).items(ctx)(yield)
	}
}

// Objects is Instances with each object decoded.
func (c *Client) Objects(ctx context.Context, resource schema.GroupVersionResource) iter.Seq2[*kube.Object, error] {
	return decoded(c.Instances(ctx, resource))
}

// List returns the objects at an address that match a label selector. On an error, it also returns the objects read so
// far. If trim is not nil, List calls it on each object as it arrives, so that the caller can drop large fields.
func (c *Client) List(
	ctx context.Context, at kube.Address, labels string, trim func(*kube.Object),
) ([]*kube.Object, error) {
	var objects []*kube.Object
	for o, err := range decoded((&pager{client: c, at: at, labels: labels}).items(ctx)) {
		if err != nil {
			return objects, err
		}
		o.SetGroupVersionKind(at.GroupKind().WithVersion(at.Version)) // Built-in list items have no kind.
		if trim != nil {
			trim(o)
		}
		objects = append(objects, o)
	}
	return objects, nil
}

// ListMetadata returns a collection's objects with only their metadata. With an error, it returns
// those that it could read.
func (c *Client) ListMetadata(ctx context.Context, at kube.Address) ([]*kube.Object, error) {
	var objects []*kube.Object
	for o, err := range decoded((&pager{client: c, at: at, metadataOnly: true}).items(ctx)) {
		if err != nil {
			return objects, err
		}
		o.SetGroupVersionKind(at.GroupKind().WithVersion(at.Version))
		kube.DropServerMetadata(o)
		objects = append(objects, o)
	}
	return objects, nil
}

func decoded(items iter.Seq2[[]byte, error]) iter.Seq2[*kube.Object, error] {
	return func(yield func(*kube.Object, error) bool) {
		for item, err := range items {
			o := &kube.Object{}
			if err == nil {
				err = json.Unmarshal(item, &o.Object)
			}
			if !yield(o, err) || err != nil {
				return
			}
		}
	}
}

// countTimeout limits one list request, which would otherwise hang while a conversion webhook is down.
const countTimeout = 10 * time.Second

// Count returns the number of objects of a resource. It uses the first page's remainingItemCount, and reads further
// pages only if the server does not report that.
func (c *Client) Count(ctx context.Context, resource schema.GroupVersionResource) (int, error) {
	total := 0
	for options := (metav1.ListOptions{Limit: firstPageItems}); ; {
		page, err := c.countPage(ctx, resource, options)
		if err != nil {
			return 0, fmt.Errorf("listing %s: %w", resource.GroupResource(), err)
		}
		total += len(page.Items)
		if page.RemainingItemCount != nil {
			return total + int(*page.RemainingItemCount), nil
		}
		if options.Continue, options.Limit = page.Continue, maxPageItems; options.Continue == "" {
			return total, nil
		}
	}
}

// countPage lists the metadata of one page. It retries transient errors, unless the attempt hit countTimeout.
func (c *Client) countPage(
	ctx context.Context, resource schema.GroupVersionResource, options metav1.ListOptions,
) (page *metav1.PartialObjectMetadataList, err error) {
	timedOut := false
	err = retryIf(ctx, func(err error) bool { return Transient(err) && !timedOut }, func() error {
		limited, cancel := context.WithTimeout(ctx, countTimeout)
		defer cancel()
		page, err = c.Metadata.Resource(resource).List(limited, options)
		timedOut = limited.Err() != nil
		return err
	})
	return page, err
}
