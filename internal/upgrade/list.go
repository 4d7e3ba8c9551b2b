package upgrade

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/cluster"
	"opgrade.dev/opgrade/internal/release"
)

const (
	pageItems = 50
	// countTimeout ends a list that waits on a conversion webhook which is down.
	countTimeout = 10 * time.Second
)

// list reads the objects in all namespaces. trim takes from each what is large and not needed, before the next page is read.
func (u *Upgrader) list(ctx context.Context, resource schema.GroupVersionResource, labels string, trim func(*release.Object)) ([]*release.Object, error) {
	var objects []*release.Object
	for options := (metav1.ListOptions{LabelSelector: labels, Limit: pageItems}); ; {
		err := cluster.Retry(ctx, func() error {
			page, err := u.Cluster.Dynamic.Resource(resource).List(ctx, options)
			if err != nil {
				return err
			}
			for _, o := range page.Items {
				trim(&o)
				objects = append(objects, &o)
			}
			options.Continue = page.GetContinue()
			return nil
		})
		if err != nil {
			return nil, fmt.Errorf("listing %s: %w", resource.GroupResource(), err)
		}
		if options.Continue == "" {
			return objects, nil
		}
	}
}

// count takes the server's word for how many objects follow the first page, and pages on only if it does not say.
func (u *Upgrader) count(ctx context.Context, resource schema.GroupVersionResource) (int, error) {
	total := 0
	for options := (metav1.ListOptions{Limit: pageItems}); ; {
		limited, cancel := context.WithTimeout(ctx, countTimeout)
		page, err := u.Cluster.Metadata.Resource(resource).List(limited, options)
		cancel()
		if err != nil {
			return 0, fmt.Errorf("listing %s: %w", resource.GroupResource(), err)
		}
		total += len(page.Items)
		if page.RemainingItemCount != nil {
			return total + int(*page.RemainingItemCount), nil
		}
		if options.Continue, options.Limit = page.Continue, 20*pageItems; options.Continue == "" {
			return total, nil
		}
	}
}
