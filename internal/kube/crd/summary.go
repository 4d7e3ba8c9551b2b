package crd

import (
	"fmt"
	"slices"

	"opgrade.dev/opgrade/internal/kube"
)

// successor returns the version of after that replaces v, a version of before. That is the version of the same name if
// it is still served or is the storage version. Otherwise, if v was the storage version and neither CRD has a
// conversion webhook, it is the new storage version. In all other cases successor returns nil.
func successor(v *Version, before, after *Definition) *Version {
	if next := after.Version(v.Name); next != nil && (next.Served || next == after.Storage) {
		return next
	}
	if v == before.Storage && !before.Webhook && !after.Webhook {
		return after.Storage
	}
	return nil
}

// Changes returns the schema changes of all served or stored versions, without duplicates.
func Changes(before, after *Definition) []Change {
	var changes []Change
	seen := map[Change]bool{}
	for _, v := range before.Versions {
		next := successor(v, before, after)
		if next == nil || !v.Served && !before.Stores(v.Name) {
			continue
		}
		for _, change := range Compare(v, next).Changes {
			if !seen[change] {
				seen[change] = true
				changes = append(changes, change)
			}
		}
	}
	return changes
}

// Summary describes how a CRD changes: first its versions, then changes that can break clients, then added fields. The
// list is empty if only descriptions change or limits are loosened.
func Summary(before, after *kube.Object) ([]string, error) {
	return (*Cache)(nil).Summary(before, after)
}

// Summary is like the function of that name.
func (c *Cache) Summary(before, after *kube.Object) ([]string, error) {
	old, err := c.ParseFor(kube.Kubernetes{}, before)
	if err != nil {
		return nil, err
	}
	next, err := c.ParseFor(kube.Kubernetes{}, after)
	if err != nil {
		return nil, err
	}
	lines := versionChanges(old, next)
	var additions []string
	for _, change := range Changes(old, next) {
		if change.Kind == Added {
			additions = append(additions, change.String())
		} else {
			lines = append(lines, change.String())
		}
	}
	slices.SortStableFunc(additions, func(a, b string) int { return len(a) - len(b) }) // Top-level fields first.
	return append(lines, additions...), nil
}

func versionChanges(before, after *Definition) []string {
	var lines []string
	if before.Scope != after.Scope {
		lines = append(lines, fmt.Sprintf("scope changes from %s to %s", before.Scope, after.Scope))
	}
	for _, v := range before.Versions {
		if after.Version(v.Name) == nil {
			lines = append(lines, "version "+v.Name+" is removed")
		} else if v.Served && !after.Serves(v.Name) {
			lines = append(lines, "version "+v.Name+" is no longer served")
		}
	}
	for _, v := range after.Versions {
		if v.Served && !before.Serves(v.Name) {
			lines = append(lines, "version "+v.Name+" is now served")
		}
	}
	if before.Storage.Name != after.Storage.Name {
		lines = append(lines, fmt.Sprintf("storage moves from %s to %s", before.Storage.Name, after.Storage.Name))
	}
	if before.Webhook != after.Webhook {
		lines = append(lines, "a conversion webhook is "+either(after.Webhook, "added", "removed"))
	}
	return lines
}
