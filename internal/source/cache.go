package source

import (
	"reflect"
	"sync"
)

// Cache remembers what has been read, so that a command for many clusters fetches each source once and gives them all
// the same content. The zero value is ready to use, and a nil Cache remembers nothing. It is safe for concurrent use.
type Cache struct{ reads sync.Map }

type cacheKey struct {
	result reflect.Type
	name   string
}

// Cached returns the result of the first read with this name and type. Callers share that result, and must not
// change it.
func Cached[T any](c *Cache, name string, read func() (T, error)) (T, error) {
	if c == nil {
		return read()
	}
	first, _ := c.reads.LoadOrStore(cacheKey{reflect.TypeFor[T](), name}, sync.OnceValues(read))
	once, _ := first.(func() (T, error)) // The key holds the type.
	return once()
}
