package migration

import (
	"fmt"
	"slices"
	"strconv"

	"opgrade.dev/opgrade/migration/internal/yamltext"
)

// An instance has the same limits as the YAML that it may come from.
const (
	maxSize  = yamltext.MaxSize
	maxDepth = yamltext.MaxDepth
)

// lookup returns the value at path, and whether it exists. A null exists and is returned as nil.
func lookup(value any, path fieldPath) (any, bool) {
	for _, key := range path {
		var found bool
		if value, found = child(value, key); !found {
			return nil, false
		}
	}
	return value, true
}

func child(parent any, key string) (any, bool) {
	switch parent := parent.(type) {
	case map[string]any:
		value, found := parent[key]
		return value, found
	case []any:
		if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(parent) {
			return parent[i], true
		}
	}
	return nil, false
}

// store sets the value at path, creating any missing parent maps. A null parent is treated as an empty map.
func store(root map[string]any, path fieldPath, value any) error {
	var parent any = root
	for i, key := range path {
		next, found := child(parent, key)
		if i == len(path)-1 {
			next = value
		} else if next == nil {
			next = map[string]any{}
		}
		switch holder := parent.(type) {
		case map[string]any:
			holder[key] = next
		case []any:
			if !found {
				return fmt.Errorf("cannot set %s: the list %s has no item %q", path, path[:i], key)
			}
			index, _ := strconv.Atoi(key)
			holder[index] = next
		default:
			return fmt.Errorf("cannot set %s: %s is not a map", path, path[:i])
		}
		parent = next
	}
	return nil
}

// erase removes the field or list item at path, if there is one.
func erase(root map[string]any, path fieldPath) {
	parentPath, key := path[:len(path)-1], path[len(path)-1]
	parent, _ := lookup(root, parentPath)
	if _, found := child(parent, key); !found {
		return
	}
	switch holder := parent.(type) {
	case map[string]any:
		delete(holder, key)
	case []any:
		index, _ := strconv.Atoi(key)
		_ = store(root, parentPath, slices.Delete(holder, index, index+1)) // The list was just found there.
	}
}

// isEmpty reports whether value is null, "", or an empty map or list, which a typed client writes for an unset field.
// False and 0 are not empty, because a user may have chosen them.
func isEmpty(value any) bool {
	return value == nil || value == "" || size(value) == 0
}

// size returns the number of entries in a map or a list, or else -1.
func size(value any) int {
	switch v := value.(type) {
	case map[string]any:
		return len(v)
	case []any:
		return len(v)
	}
	return -1
}

// hasNeighbours reports whether the value at path[:depth] contains anything besides the field at path.
func hasNeighbours(root map[string]any, path fieldPath, depth int) bool {
	for ; depth < len(path); depth++ {
		if holder, _ := lookup(root, path[:depth]); size(holder) > 1 {
			return true
		}
	}
	return false
}

// tooDeep reports whether value nests more than limit levels.
func tooDeep(value any, limit int) bool {
	switch v := value.(type) {
	case map[string]any:
		for _, item := range v {
			if limit == 0 || tooDeep(item, limit-1) {
				return true
			}
		}
	case []any:
		return slices.ContainsFunc(v, func(item any) bool { return limit == 0 || tooDeep(item, limit-1) })
	}
	return false
}
