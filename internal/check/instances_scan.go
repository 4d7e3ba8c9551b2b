package check

import (
	"context"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/json"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/crd"
)

// progressEvery is the number of instances that are read between two progress reports.
const progressEvery = 500

// scan checks every instance that the CRD's upgrade can affect.
func (c *crdUpgrade) scan(ctx context.Context) *violationSet {
	seen := newViolationSet(c.before.Kind)
	seen.locations = c.in.Locations
	if c.in.List == nil {
		c.scanFiles(ctx, seen)
		return seen
	}
	read := 0
	for _, r := range c.routes {
		if !c.mustRead(r) {
			read += c.scanNotices(ctx, r, seen, read)
			continue
		}
		count, err := c.scanVersion(ctx, r.from.Name, seen, read, func(ctx context.Context, live instance) []violation {
			return c.checkInstance(ctx, r, live)
		})
		read += count
		seen.total = max(seen.total, count)
		if err != nil {
			seen.failure = err
			break
		}
	}
	seen.close()
	return seen
}

// scanNotices reads the instances at an API version whose schema change cannot erase or invalidate anything, if a
// field's description newly announces a deprecation or another default. It returns how many instances it read. Neither
// that number nor a failure has any bearing on the other checks.
func (c *crdUpgrade) scanNotices(ctx context.Context, r route, seen *violationSet, already int) int {
	if !r.hasNotices() || seen.noticeFailure != nil {
		return 0
	}
	count, err := c.scanVersion(ctx, r.from.Name, seen, already, func(ctx context.Context, live instance) []violation {
		return slices.DeleteFunc(c.checkInstance(ctx, r, live), func(h violation) bool { return h.check != RetiredField })
	})
	seen.noticeFailure = err
	return count
}

// scanVersion lists the instances at one API version and passes each to check. It decodes and checks on all cores,
// and keeps an instance in memory only for that time. already is the number read at other versions, for progress
// reports.
func (c *crdUpgrade) scanVersion(
	ctx context.Context, version string, seen *violationSet, already int, check func(context.Context, instance) []violation,
) (count int, _ error) {
	queue := make(chan []byte, 4*runtime.GOMAXPROCS(0))
	group, ctx := errgroup.WithContext(ctx)
	for range runtime.GOMAXPROCS(0) {
		group.Go(func() error {
			for item := range queue {
				o := &kube.Object{}
				if err := json.Unmarshal(item, &o.Object); err != nil {
					return fmt.Errorf("decoding an instance: %w", err)
				}
				seen.add(o, check(ctx, newInstance(o)))
			}
			return nil
		})
	}
	group.Go(func() error {
		defer close(queue)
		for item, err := range c.in.List(ctx, c.before.Resource(version)) {
			if err != nil {
				return err
			}
			select {
			case queue <- item:
			case <-ctx.Done():
				return ctx.Err()
			}
			if count++; count%progressEvery == 0 {
				c.report(already + count)
			}
		}
		if count%progressEvery != 0 {
			c.report(already + count)
		}
		return nil
	})
	err := group.Wait()
	return count, err
}

func (c *crdUpgrade) report(read int) {
	if c.in.Progress != nil {
		c.in.Progress(c.before.Name(), read)
	}
}

// scanFiles checks the instances that came from files, each as the old CRD would have stored it.
func (c *crdUpgrade) scanFiles(ctx context.Context, seen *violationSet) {
	defer seen.close()
	routes := map[*crd.Version]route{}
	for _, o := range c.in.Files {
		if kube.IDOf(o).GroupKind() != c.before.Kind || ctx.Err() != nil {
			continue
		}
		seen.total++
		written := c.before.Version(o.GroupVersionKind().Version)
		if written == nil {
			unknownVersion := cause{check: Unchecked, severity: Warn, variant: o.GroupVersionKind().Version}
			seen.add(o, []violation{{cause: unknownVersion}})
			continue
		}
		from := written
		if !c.before.Webhook {
			from = c.before.Storage
		}
		i := newInstance(&kube.Object{Object: from.Decoded(written.Decoded(o.Object))})
		i.SetAPIVersion(c.before.Resource(from.Name).GroupVersion().String())
		i.written = written.Name
		if o.GetUID() == "" {
			i.manifest = o
		}
		if _, ok := routes[from]; !ok {
			routes[from] = c.route(from, []*crd.Version{from})
		}
		seen.add(o, c.checkInstance(ctx, routes[from], i))
	}
}
