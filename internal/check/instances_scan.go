package check

import (
	"context"
	"fmt"
	"runtime"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/json"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/crd"
)

// progressEvery is the number of instances between two reports of progress.
const progressEvery = 500

// survey judges every instance that the change can touch.
func (c *change) survey(ctx context.Context) *violationSet {
	seen := newLedger(c.before.Kind)
	if c.in.List == nil {
		c.surveyFiles(ctx, seen)
		return seen
	}
	read := 0
	for _, r := range c.routes {
		if !c.matters(r) {
			continue
		}
		count, err := c.surveyVersion(ctx, r.from.Name, seen, read, func(ctx context.Context, live instance) []violation {
			return c.judge(ctx, r, live)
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

// surveyVersion lists the instances at one version. It decodes and judges on all cores, and keeps no instance longer
// than that takes.
func (c *change) surveyVersion(
	ctx context.Context, version string, seen *violationSet, already int, judge func(context.Context, instance) []violation,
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
				seen.add(o, judge(ctx, newInstance(o)))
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

func (c *change) report(read int) {
	if c.in.Progress != nil {
		c.in.Progress(c.before.Name(), read)
	}
}

// surveyFiles judges each file's instance as the old CRD would have stored it.
func (c *change) surveyFiles(ctx context.Context, seen *violationSet) {
	defer seen.close()
	routes := map[*crd.Version]route{}
	for _, o := range c.in.Files {
		if kube.IDOf(o).GroupKind() != c.before.Kind || ctx.Err() != nil {
			continue
		}
		seen.total++
		written := c.before.Version(o.GroupVersionKind().Version)
		if written == nil {
			seen.add(o, []violation{{cause: cause{check: Unchecked, severity: Warn, variant: o.GroupVersionKind().Version}}})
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
		seen.add(o, c.judge(ctx, routes[from], i))
	}
}
