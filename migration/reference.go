package migration

import (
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

// resolve returns the paths that the reference leads to. A pattern gives the keys that match it, in
// sorted order; any other key need not exist.
func (ref reference) resolve(r *run) ([]Path, error) {
	paths := []Path{nil}
	for i, s := range ref.segments {
		if s.variable {
			paths = []Path{r.item(s.key)}
			continue
		}
		if computed := ref.keys[i]; computed != nil {
			key, err := computed.key(r)
			if err != nil {
				return nil, err
			}
			s = segment{key: key, quoted: true}
		}
		var longer []Path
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

// one resolves a reference that has no pattern, for writing.
func (ref reference) one(r *run) (Path, error) {
	paths, err := ref.resolve(r)
	if err != nil {
		return nil, err
	}
	return paths[0], paths[0].writable()
}

// existing resolves references to the fields that are there.
func existing(r *run, refs []reference) ([]Path, error) {
	var found []Path
	for _, ref := range refs {
		paths, err := ref.resolve(r)
		if err != nil {
			return nil, err
		}
		found = append(found, slices.DeleteFunc(paths, func(path Path) bool { return !r.has(path) })...)
	}
	return found, nil
}

func (s segment) keysAt(r *run, path Path) ([]string, error) {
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

// matches reports whether key fits pattern, in which * stands for any text. Unlike path.Match it takes
// the slash in otlp/edge for a character like any other.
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

// outline returns the path as far as it is known before any instance is seen, with * for the rest.
func (ref reference) outline(items []item) Path {
	var path Path
	known := &run{items: items}
	for _, s := range ref.segments {
		switch name, isKey := strings.CutSuffix(s.expression, keySuffix); {
		case s.variable:
			path = slices.Clone(known.item(s.key))
		case isKey && known.item(name) != nil:
			path = append(path, known.item(name).last())
		case s.expression != "":
			path = append(path, "*")
		default:
			path = append(path, s.key)
		}
	}
	return path
}

func (p Path) last() string { return p[len(p)-1] }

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
