// Package memo remembers the results of slow reads and computations that several goroutines may need. It imports
// nothing else from this project.
package memo

import "sync"

// Map holds one result for each key. The zero value is ready to use, and it is safe for concurrent use.
type Map[K comparable, V any] struct{ results sync.Map }

// Get calls compute if it is the first to ask for the key. Later callers wait for that result and share it, even if it
// is an error. A slow key does not delay the others.
func (m *Map[K, V]) Get(key K, compute func() (V, error)) (V, error) {
	result, known := m.results.Load(key)
	if !known {
		result, _ = m.results.LoadOrStore(key, sync.OnceValues(compute))
	}
	return result.(func() (V, error))()
}
