package source

import (
	"reflect"

	"opgrade.dev/opgrade/internal/memo"
)

// Cache remembers what has been read, so that a command for many clusters fetches each source once and gives them all
// the same content. The zero value is ready to use, and a nil Cache remembers nothing. It is safe for concurrent use.
type Cache struct{ reads memo.Map[cacheKey, any] }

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
	first, err := c.reads.Get(cacheKey{reflect.TypeFor[T](), name}, func() (any, error) { return read() })
	result, _ := first.(T) // The key holds the type, so this fails only for a nil interface.
	return result, err
}
