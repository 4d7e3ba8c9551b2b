package instance

import (
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// memo is what the wrapper remembers of one instance. It saves requests and feeds the metrics; nothing
// is lost with it. It needs no lock, as a controller never reconciles one instance twice at once.
type memo struct {
	// written is the wrapper's last write, until the cache has caught up with it.
	written *unstructured.Unstructured
	// reason is what the metrics count the instance under.
	reason string
	// sent is the last report. It is unstorable if the API server did not keep it.
	sent       reportID
	unstorable bool
	// sends counts how often sent has been written since the spec reached generation.
	sends      int
	generation int64
}

// newest returns the cached instance, or the wrapper's own later write.
func (m *memo) newest(cached *unstructured.Unstructured) *unstructured.Unstructured {
	if m.written != nil {
		order, err := resourceversion.CompareResourceVersion(cached.GetResourceVersion(), m.written.GetResourceVersion())
		if err == nil && order < 0 {
			return m.written
		}
	}
	m.written = nil
	return cached
}

// memos holds a memo for each instance in the cache.
type memos struct {
	mu     sync.Mutex
	byName map[types.NamespacedName]*memo
}

func (s *memos) of(o client.Object) *memo {
	s.mu.Lock()
	defer s.mu.Unlock()
	name := client.ObjectKeyFromObject(o)
	if s.byName[name] == nil {
		s.byName[name] = &memo{}
	}
	return s.byName[name]
}

// forget returns the reason that the instance was counted under, if any.
func (s *memos) forget(name types.NamespacedName) (reason string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if m := s.byName[name]; m != nil {
		reason = m.reason
	}
	delete(s.byName, name)
	return reason
}
