package catalogdriver

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"opgrade.dev/opgrade/internal/controller/policy"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source/bundle"
	"opgrade.dev/opgrade/internal/source/catalog"
	"opgrade.dev/opgrade/internal/source/oci"
)

// cacheTTL is how long a cache entry lasts. Expiry frees the entries of deleted policies, and makes the driver compare
// an installation with its policy and its bundle again.
const cacheTTL = time.Hour

// policyCache caches the work of earlier passes for one generation of a policy. Losing it only costs time. It needs no
// lock, because passes over one policy never overlap.
type policyCache struct {
	generation string
	// installs is the result of installDigest for that generation.
	installs string
	made     time.Time

	// listed is the policy's package in the last poll of the catalog, or nil if that poll failed.
	listed *catalog.Package
	// content is the digest of the package when it was last listed.
	content string
	// bundles holds the bundles that were loaded from that content, by CSV name.
	bundles map[string]loaded

	// matched identifies the revision, watched namespaces and bundle that were last found to match the policy.
	matched string
	// idle identifies the content, revision and watched namespaces for which there was last nothing to do.
	idle string
}

type loaded struct {
	bundle  *bundle.Bundle
	failure failure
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
		fresh := &policyCache{generation: generation(p), installs: installDigest(p), made: time.Now()}
		if old != nil && old.installs == fresh.installs {
			fresh.matched, fresh.made = old.matched, old.made // This saves a plan before the approval.
		}
		m.all[p.Key] = fresh
	}
	return m.all[p.Key]
}

// installDigest returns a digest of a policy without the fields that only say which upgrades to approve, and when.
// A change to those cannot make the installed release differ from the policy.
func installDigest(p *policy.Policy) string {
	spec := p.Spec
	spec.UpgradeApproval, spec.Versions, spec.Upgrades, spec.MinAge, spec.Windows = "", nil, "", nil, nil
	return digest([]any{p.Object.GetUID(), spec})
}

// generation returns a key that changes when the policy's spec changes, or when the policy is recreated.
func generation(p *policy.Policy) string {
	return fmt.Sprintf("%s/%s/%d", p.Key.Name, p.Object.GetUID(), p.Object.GetGeneration())
}

// catalogRef returns the policy's catalog as --catalog takes it.
func (s *state) catalogRef() string {
	return cmp.Or(s.policy.Spec.Catalog.URL, oci.Scheme+strings.TrimPrefix(s.policy.Spec.Catalog.Image, oci.Scheme))
}

// readChannel returns the policy's channel from the catalog's last poll, and polls the catalog first if that is due.
func (s *state) readChannel(ctx context.Context) (*catalog.Channel, error) {
	key := catalogKey{ref: s.catalogRef()}
	if image, isImage := oci.Name(key.ref); isImage {
		key.mirrored = s.settings.mirrors.Image(image)
	}
	shared, wanted := s.catalogs.of(key, s.policy.Package())
	polled := shared.current(ctx, pollOptions{
		reader: catalog.Reader{Puller: oci.Puller{Connection: s.Registries, Mirrors: s.settings.mirrors}},
		wanted: wanted, interval: s.Poll,
		// Whoever has just changed the policy may have changed the catalog too.
		urgent: s.policyChanged(),
	})
	if s.cache.listed = nil; polled.err != nil {
		return nil, polled.err
	}
	listed, content, err := polled.snapshot.Package(s.policy.Package())
	if err != nil {
		return nil, err
	}
	if s.cache.listed = listed.WithMirrors(s.settings.mirrors); content != s.cache.content {
		s.cache.content, s.cache.bundles = content, map[string]loaded{}
	}
	channel, err := listed.Channel(s.policy.Spec.Subscription.Channel)
	if err != nil { // Channel also returns a broken channel, which must not be used.
		return nil, err
	}
	return channel, nil
}

// bundle loads a bundle, and caches it until the catalog's entries for the package change.
func (s *state) bundle(ctx context.Context, name string) (*bundle.Bundle, error) {
	l := s.cache.bundles[name]
	if l.bundle == nil && !l.failure.recent(s.Poll) {
		if b, err := s.cache.listed.Bundle(ctx, name); err != nil {
			l.failure = l.failure.repeated(err)
		} else {
			l = loaded{bundle: b}
		}
		s.cache.bundles[name] = l
	}
	return l.bundle, l.failure.err
}

// situation identifies what a pass depends on when it finds that there is nothing to do.
func (s *state) situation() string {
	last := s.history.Log.Last()
	return fmt.Sprint(s.cache.content, last.Number, last.Status, last.Time.UnixNano(), s.watched)
}

// knownIdle reports whether an earlier pass has found nothing to do in the same situation.
func (s *state) knownIdle() bool { return s.cache.idle == s.situation() && !s.status.CertificateDue }

// markIdle notes that there is nothing to do, and frees the bundles, which are most of a policy's memory.
func (s *state) markIdle() {
	if s.cache.idle != s.situation() {
		s.cache.idle = s.situation()
		clear(s.cache.bundles)
	}
}

type discovery struct {
	apis kube.APIs
	at   time.Time
}

// apis returns the cluster's APIs for reading the installation's health. Discovery grows with the number of operators,
// so policies share one for each poll interval, unless it lacks a kind that a policy with work to do has applied.
func (s *state) apis(ctx context.Context) (kube.APIs, error) {
	last := s.discovered.Load()
	unserved := func(o *kube.Object) bool { return !last.apis.Serves(o.GroupVersionKind()) }
	if last != nil && time.Since(last.at) < s.Poll &&
		(s.cache.idle == s.situation() || !slices.ContainsFunc(s.history.Latest().Objects, unserved)) {
		return last.apis, nil
	}
	apis, err := s.Upgrader.Cluster.APIs(ctx)
	if err == nil {
		s.discovered.Store(&discovery{apis: apis, at: time.Now()})
	}
	return apis, err
}
