package catalogdriver

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"sync"
	"time"

	"opgrade.dev/opgrade/internal/controller/policy"
	"opgrade.dev/opgrade/internal/source/bundle"
	"opgrade.dev/opgrade/internal/source/catalog"
)

const (
	// quickRead is the unit for slowing down polls: one poll is skipped for each quickRead that reading a catalog
	// takes.
	quickRead = 250 * time.Millisecond
	// mostSkipped limits how many polls in a row are skipped for a slow catalog.
	mostSkipped = 40
	// cacheTTL is how long a cache entry lasts. Expiry frees the entries of deleted policies, and makes the driver
	// compare an installation with its policy again.
	cacheTTL = time.Hour
)

// policyCache caches the work of earlier passes for one generation of a policy. Losing it only costs time. It needs no
// lock, because passes over one policy never overlap.
type policyCache struct {
	generation string
	made       time.Time

	// listed is the package from the last read of the catalog.
	listed *catalog.Package
	// readErr is the error from the last read of the catalog, if any.
	readErr error
	// bundles holds the bundles that were loaded since that read, by CSV name.
	bundles map[string]loaded
	// read is when the catalog was last read.
	read time.Time
	// cost is how long it took to read the catalog and load the bundles.
	cost time.Duration

	// matched identifies the revision and watched namespaces that were last found to match the policy.
	matched string
}

type loaded struct {
	bundle *bundle.Bundle
	err    error
}

type policyCaches struct {
	mu  sync.Mutex
	all map[policy.Key]*policyCache
}

// of returns the policy's cache entry, which is new if the policy's spec has changed or the old entry has expired.
func (m *policyCaches) of(p *policy.Policy) *policyCache {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.all == nil {
		m.all = map[policy.Key]*policyCache{}
	}
	maps.DeleteFunc(m.all, func(_ policy.Key, old *policyCache) bool { return time.Since(old.made) > cacheTTL })
	if old := m.all[p.Key]; old == nil || old.generation != generation(p) {
		m.all[p.Key] = &policyCache{generation: generation(p), made: time.Now()}
	}
	return m.all[p.Key]
}

// generation returns a key that changes when the policy's spec changes, or when the policy is recreated.
func generation(p *policy.Policy) string {
	return fmt.Sprintf("%s/%s/%d", p.Key.Name, p.Object.GetUID(), p.Object.GetGeneration())
}

// channel returns the policy's channel. It reads the catalog again if enough time has passed since the last read, and
// waits longer for a catalog that is slow to read.
func (m *policyCache) channel(ctx context.Context, p *policy.Policy, poll time.Duration) (*catalog.Channel, error) {
	skipped := min(int(m.cost/quickRead), mostSkipped)
	if m.readErr != nil {
		// A read that timed out took long without doing much work, so retry soon.
		skipped = min(skipped, 2)
	}
	if time.Since(m.read) >= poll/2+poll*time.Duration(skipped) {
		ref := p.Spec.Catalog.URL
		if ref == "" {
			ref = "oci://" + strings.TrimPrefix(p.Spec.Catalog.Image, "oci://")
		}
		start := time.Now()
		m.listed, m.readErr = catalog.ReadPackage(ctx, ref, p.Package())
		m.bundles, m.read, m.cost = map[string]loaded{}, time.Now(), time.Since(start)
	}
	if m.readErr != nil {
		return nil, m.readErr
	}
	channel, err := m.listed.Channel(p.Spec.Subscription.Channel)
	if err != nil { // Channel also returns a broken channel, which must not be used.
		return nil, err
	}
	return channel, nil
}

// bundle loads a bundle, and caches the result until the catalog is read again.
func (m *policyCache) bundle(ctx context.Context, name string) (*bundle.Bundle, error) {
	l, known := m.bundles[name]
	if !known {
		start := time.Now()
		l.bundle, l.err = m.listed.Bundle(ctx, name)
		m.bundles[name], m.cost = l, m.cost+time.Since(start)
	}
	return l.bundle, l.err
}
