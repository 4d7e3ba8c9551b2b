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

// Instances yields every object of a resource in all namespaces once, as JSON, in little memory.
// If the list fails, the last thing yielded is the error.
func (c *Client) Instances(ctx context.Context, resource schema.GroupVersionResource) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		(&pager{client: c, at: kube.ListOf(resource, "")}).items(ctx)(yield)
	}
}

// Objects is Instances with each object decoded.
func (c *Client) Objects(ctx context.Context, resource schema.GroupVersionResource) iter.Seq2[*kube.Object, error] {
	return decoded(c.Instances(ctx, resource))
}

// List returns the objects at an address that match a label selector, and with an error those read before it.
// trim, unless nil, takes from each what is large and not needed, before more are read.
func (c *Client) List(ctx context.Context, at kube.Address, labels string, trim func(*kube.Object)) ([]*kube.Object, error) {
	var objects []*kube.Object
	for o, err := range decoded((&pager{client: c, at: at, labels: labels}).items(ctx)) {
		if err != nil {
			return objects, err
		}
		o.SetGroupVersionKind(at.GroupKind().WithVersion(at.Version)) // Lists of built-in kinds leave it out.
		if trim != nil {
			trim(o)
		}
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

// countTimeout ends a list that waits on a conversion webhook which is down.
const countTimeout = 10 * time.Second

// Count takes the server's word for how many objects follow the first page, and pages on only if it does not say.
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
		if options.Continue, options.Limit = page.Continue, mostPageItems; options.Continue == "" {
			return total, nil
		}
	}
}

// countPage has the usual retries, except for an attempt that has used up countTimeout.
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
