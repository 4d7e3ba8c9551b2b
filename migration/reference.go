package migration

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// reference is a path in a rule, with its computed keys compiled.
type reference struct {
	segments []segment
	keys     map[int]*expression
}

// resolve returns the paths that the reference expands to. A wildcard expands to the existing keys that match it, in
// sorted order. Other keys need not exist.
func (ref reference) resolve(r *run) ([]fieldPath, error) {
	paths := []fieldPath{nil}
	for i, s := range ref.segments {
		if s.variable {
			paths = []fieldPath{r.item(s.key)}
			continue
		}
		if computed := ref.keys[i]; computed != nil {
			key, err := computed.key(r)
			if err != nil {
				return nil, err
			}
			s = segment{key: key, quoted: true}
		}
		var longer []fieldPath
		for _, path := range paths {
			keys, err := s.keysAt(r, path)
			if err != nil {
				return nil, err
			}
			for _, key := range keys {
				longer = append(longer, append(slices.Clip(path), key))
			}
		}
		paths = longer
	}
	return paths, nil
}

// one resolves a reference without wildcards to a single path, and checks that the path is writable.
func (ref reference) one(r *run) (fieldPath, error) {
	paths, err := ref.resolve(r)
	if err != nil {
		return nil, err
	}
	return paths[0], paths[0].writable()
}

// existing resolves references, and returns only the paths that exist in the instance.
func existing(r *run, refs []reference) ([]fieldPath, error) {
	var found []fieldPath
	for _, ref := range refs {
		paths, err := ref.resolve(r)
		// A lookup that finds nothing has a cost too, so that the cost limit also ends loops of such lookups.
		if err := cmp.Or(err, r.spend(1)); err != nil {
			return nil, err
		}
		found = append(found, slices.DeleteFunc(paths, func(path fieldPath) bool { return !r.has(path) })...)
	}
	return found, nil
}

func (s segment) keysAt(r *run, path fieldPath) ([]string, error) {
	if err := r.readable(path); err != nil || !s.isPattern() {
		return []string{s.key}, err
	}
	var keys []string
	switch parent, _ := lookup(r.Object, path); parent := parent.(type) {
	case map[string]any:
		keys = slices.Sorted(maps.Keys(parent))
	case []any:
		for i := range parent {
			keys = append(keys, strconv.Itoa(i))
		}
	}
	err := r.spend(uint64(len(keys)))
	return slices.DeleteFunc(keys, func(key string) bool { return !matches(s.key, key) }), err
}

// matches reports whether key matches pattern, in which * stands for any text. Unlike in path.Match, * also matches a
// slash, as in the key otlp/edge.
func matches(pattern, key string) bool {
	parts := strings.Split(pattern, "*")
	if len(parts) == 1 {
		return pattern == key
	}
	rest, fits := strings.CutPrefix(key, parts[0])
	for _, part := range parts[1 : len(parts)-1] {
		var found bool
		_, rest, found = strings.Cut(rest, part)
		fits = fits && found
	}
	return fits && strings.HasSuffix(rest, parts[len(parts)-1])
}

func (e *expression) key(r *run) (string, error) {
	value, err := e.evaluate(r, nil)
	switch value.(type) {
	case string, int64:
		return fmt.Sprint(value), nil
	}
	if err == nil {
		err = fmt.Errorf("%s: a key must be a string or an integer", e.place)
	}
	return "", err
}
