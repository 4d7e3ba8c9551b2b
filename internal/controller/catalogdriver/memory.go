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
	// A catalog that takes longer than quickRead is polled less often in proportion, down to one poll in mostSkipped.
	quickRead   = 250 * time.Millisecond
	mostSkipped = 40
	// memoryLife is how long the memory of a deleted policy stays, and how long a release counts as matching its policy.
	memoryLife = time.Hour
)

// memory spares one generation of a policy the work of its last pass. Losing it costs only time.
// Passes over one policy never overlap, so it needs no lock.
type memory struct {
	generation string
	made       time.Time

	// The last reading of the catalog: the package or the error, the bundles loaded since, when it was, and how long all that took.
	listed  *catalog.Package
	unread  error
	bundles map[string]loaded
	read    time.Time
	cost    time.Duration

	// matched describes the last state in which the release was as the policy wants it.
	matched string
}

type loaded struct {
	bundle *bundle.Bundle
	err    error
}

type memories struct {
	mu  sync.Mutex
	all map[policy.Key]*memory
}

func (m *memories) of(p *policy.Policy) *memory {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.all == nil {
		m.all = map[policy.Key]*memory{}
	}
	maps.DeleteFunc(m.all, func(_ policy.Key, old *memory) bool { return time.Since(old.made) > memoryLife })
	if old := m.all[p.Key]; old == nil || old.generation != generation(p) {
		m.all[p.Key] = &memory{generation: generation(p), made: time.Now()}
	}
	return m.all[p.Key]
}

// generation changes with the policy's spec, and when the policy is made anew.
func generation(p *policy.Policy) string {
	return fmt.Sprintf("%s/%s/%d", p.Key.Name, p.Object.GetUID(), p.Object.GetGeneration())
}

// channel returns the policy's channel, and reads the catalog again if that is due.
func (m *memory) channel(ctx context.Context, p *policy.Policy, poll time.Duration) (*catalog.Channel, error) {
	skipped := min(int(m.cost/quickRead), mostSkipped)
	if m.unread != nil {
		skipped = min(skipped, 2) // A read that timed out was slow without being costly, so try again soon.
	}
	if time.Since(m.read) >= poll/2+poll*time.Duration(skipped) {
		ref := p.Spec.Catalog.URL
		if ref == "" {
			ref = "oci://" + strings.TrimPrefix(p.Spec.Catalog.Image, "oci://")
		}
		start := time.Now()
		m.listed, m.unread = catalog.ReadPackage(ctx, ref, p.Package())
		m.bundles, m.read, m.cost = map[string]loaded{}, time.Now(), time.Since(start)
	}
	if m.unread != nil {
		return nil, m.unread
	}
	channel, err := m.listed.Channel(p.Spec.Subscription.Channel)
	if err != nil { // A broken channel comes with its error.
		return nil, err
	}
	return channel, nil
}

// bundle loads a bundle once for each reading of the catalog.
func (m *memory) bundle(ctx context.Context, name string) (*bundle.Bundle, error) {
	l, known := m.bundles[name]
	if !known {
		start := time.Now()
		l.bundle, l.err = m.listed.Bundle(ctx, name)
		m.bundles[name], m.cost = l, m.cost+time.Since(start)
	}
	return l.bundle, l.err
}
