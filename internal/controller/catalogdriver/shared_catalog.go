package catalogdriver

import (
	"context"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"opgrade.dev/opgrade/internal/source/catalog"
	"opgrade.dev/opgrade/internal/source/oci"
)

const (
	// quickRead is the unit for slowing down polls: one poll is skipped for each quickRead that reading a catalog
	// takes.
	quickRead = 250 * time.Millisecond
	// mostSkipped limits how many polls in a row are skipped for a slow catalog or a failing download.
	mostSkipped = 40
)

// sharedCatalogs holds the catalogs that policies use, so that policies with the same catalog read it once.
type sharedCatalogs struct {
	mu  sync.Mutex
	all map[catalogKey]*sharedCatalog
}

// catalogKey is a catalog's URL or image. mirrored tells apart the policies that pull one image from different mirrors.
type catalogKey struct{ ref, mirrored string }

// of returns a catalog, and notes that a policy uses one of its packages. It frees the catalogs that are out of use.
func (s *sharedCatalogs) of(key catalogKey, pkg string) (_ *sharedCatalog, wanted map[string]bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.all == nil {
		s.all = map[catalogKey]*sharedCatalog{}
	}
	maps.DeleteFunc(s.all, func(_ catalogKey, c *sharedCatalog) bool { return time.Since(c.used) > cacheTTL })
	c := s.all[key]
	if c == nil {
		c = &sharedCatalog{ref: key.ref, wanted: map[string]bool{}}
		s.all[key] = c
	}
	c.used, c.wanted[pkg] = time.Now(), true
	return c, maps.Clone(c.wanted)
}

// sharedCatalog is one catalog and the result of its last poll.
type sharedCatalog struct {
	ref string
	// used and wanted are guarded by the lock of sharedCatalogs.
	used   time.Time
	wanted map[string]bool

	// polling is held by the pass that polls the catalog.
	polling sync.Mutex
	last    atomic.Pointer[poll]
}

// poll is the result of one look at a catalog. It is not changed once it has been stored.
type poll struct {
	started time.Time
	took    time.Duration
	// err says why the catalog cannot be used.
	err error
	// snapshot is the last successful download, and image is the reference by digest that it came from, if any.
	snapshot *catalog.Snapshot
	image    string
	// failure is the last failed download, and failedImage is the reference by digest that it tried.
	failure     failure
	failedImage string
}

// pollOptions say how one policy wants its catalog to be polled.
type pollOptions struct {
	reader catalog.Reader
	// wanted names the packages that policies use.
	wanted   map[string]bool
	interval time.Duration
	// urgent polls even a slow catalog after one interval.
	urgent bool
}

// current returns the last poll, after making a new one if that is due. While another pass polls, it returns the
// earlier result if there is one, so that a slow server does not hold up every policy.
func (c *sharedCatalog) current(ctx context.Context, options pollOptions) *poll {
	if last := c.last.Load(); last == nil || options.urgent && last.due(options) {
		c.polling.Lock()
	} else if !c.polling.TryLock() {
		return last
	}
	defer c.polling.Unlock()
	last := c.last.Load()
	if last != nil && !last.due(options) {
		return last
	}
	var next poll
	if last != nil {
		next = *last
	}
	next.started = time.Now()
	next.err = next.refresh(ctx, c.ref, options)
	next.took = time.Since(next.started)
	c.last.Store(&next)
	return &next
}

// due reports whether it is time for the next poll, which comes later for a catalog that is slow to read.
func (p *poll) due(options pollOptions) bool {
	skipped := min(int(p.took/quickRead), mostSkipped)
	switch {
	case options.urgent:
		skipped = 0
	case p.err != nil:
		// A read that timed out took long without doing much work, so retry soon.
		skipped = min(skipped, 2)
	}
	return time.Since(p.started) >= p.took+options.interval*time.Duration(skipped+1)
}

// refresh downloads the catalog, unless it is an image whose digest has not changed.
func (p *poll) refresh(ctx context.Context, ref string, options pollOptions) error {
	image := ""
	if oci.IsRef(ref) {
		// If the HEAD request fails, the download says why. Some registries also answer only a GET.
		if resolved, err := options.reader.Puller.Resolve(ctx, ref); err == nil {
			ref, image = resolved, resolved
		}
	}
	switch {
	case image != "" && image == p.image:
		return nil
	case image == "" || image != p.failedImage:
		p.failure = failure{}
	case p.failure.recent(options.interval):
		return p.failure.err
	}
	snapshot, err := options.reader.Snapshot(ctx, ref, options.wanted)
	if err != nil {
		p.failure, p.failedImage = p.failure.repeated(err), image
		return err
	}
	p.snapshot, p.image, p.failure = snapshot, image, failure{}
	return nil
}

// failure is a download that has failed some number of times in a row. Registries count each attempt as a pull, so the
// time between attempts doubles.
type failure struct {
	err error
	at  time.Time
	// wait is the number of poll intervals before the next attempt.
	wait int
}

func (f failure) repeated(err error) failure {
	return failure{err: err, at: time.Now(), wait: min(max(2*f.wait, 1), mostSkipped)}
}

// recent reports whether it is too early for another attempt.
func (f failure) recent(interval time.Duration) bool {
	return f.err != nil && time.Since(f.at) < interval*time.Duration(f.wait)
}
