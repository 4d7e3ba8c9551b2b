package instance

import (
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// memo is the wrapper's in-memory state for one instance. It saves requests and feeds the metrics, and losing it in a
// restart is harmless. It needs no lock, because a controller never reconciles one instance concurrently.
type memo struct {
	// written is the result of the wrapper's last write. It is kept until the cache has caught up.
	written *unstructured.Unstructured
	// reason is the label under which the metrics currently count the instance.
	reason string
	// sent identifies the last report written to the status. unstorable is true if the API server did not keep it.
	sent       reportID
	unstorable bool
	// sends counts how often that report has been written while the instance's metadata.generation has had the value in
	// the field generation.
	sends      int
	generation int64
}

// newest returns the cached instance, or the result of the wrapper's last write if that is newer.
func (m *memo) newest(cached *unstructured.Unstructured) *unstructured.Unstructured {
	if m.written != nil {
		order, err := resourceversion.CompareResourceVersion(cached.GetResourceVersion(),
			m.written.GetResourceVersion())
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

// forget deletes an instance's memo, and returns the reason under which the metrics counted the instance, if any.
func (s *memos) forget(name types.NamespacedName) (reason string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if m := s.byName[name]; m != nil {
		reason = m.reason
	}
	delete(s.byName, name)
	return reason
}
