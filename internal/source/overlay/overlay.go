// Package overlay patches objects of a release and leaves others out, for the sources that have no values to set.
// Start with Overlay.Apply. ParsePatches and ParseTarget read what the user wrote.
package overlay

import (
	"fmt"
	"reflect"
	"slices"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source"
)

// Overlay is the user's changes to every release of an installation. Revisions store its JSON form.
type Overlay struct {
	// Patches are applied in order.
	Patches []Patch `json:"patches,omitempty"`
	// Skip selects the objects to leave out.
	Skip []Target `json:"skip,omitempty"`
}

// Or returns o with the remembered list in place of each list that is nil. A list that is empty but not nil therefore
// forgets the remembered one.
func (o Overlay) Or(remembered Overlay) Overlay {
	if o.Patches == nil {
		o.Patches = remembered.Patches
	}
	if o.Skip == nil {
		o.Skip = remembered.Skip
	}
	return o
}

// IsZero reports whether the overlay changes nothing.
func (o Overlay) IsZero() bool { return len(o.Patches) == 0 && len(o.Skip) == 0 }

// Equal reports whether two overlays make the same changes in the same order.
func (o Overlay) Equal(other Overlay) bool {
	samePatch := func(a, b Patch) bool { return reflect.DeepEqual(a, b) }
	return slices.Equal(o.Skip, other.Skip) && slices.EqualFunc(o.Patches, other.Patches, samePatch)
}

// Result is a release with an overlay applied.
type Result struct {
	Release source.Release
	// Patched and Skipped list the objects that the overlay matched.
	Patched, Skipped []kube.ID
	// UnmatchedPatches and UnmatchedSkips list the targets that select no object of the release.
	UnmatchedPatches, UnmatchedSkips []Target
}

// Apply returns the release with the overlay applied, and leaves the given release unchanged.
func (o Overlay) Apply(release source.Release) (Result, error) {
	var result Result
	for _, target := range o.Skip {
		if !slices.ContainsFunc(release.Objects, target.Selects) {
			result.UnmatchedSkips = append(result.UnmatchedSkips, target)
		}
	}
	for _, p := range o.Patches {
		if !slices.ContainsFunc(release.Objects, p.Target.Selects) && !slices.Contains(result.UnmatchedPatches, p.Target) {
			result.UnmatchedPatches = append(result.UnmatchedPatches, p.Target)
		}
	}
	result.Release = release
	result.Release.Objects = nil
	for _, shipped := range release.Objects {
		if slices.ContainsFunc(o.Skip, func(t Target) bool { return t.Selects(shipped) }) {
			result.Skipped = append(result.Skipped, kube.IDOf(shipped))
			continue
		}
		patched, err := o.patch(shipped)
		if err != nil {
			return Result{}, err
		}
		if patched != shipped {
			result.Patched = append(result.Patched, kube.IDOf(shipped))
		}
		result.Release.Objects = append(result.Release.Objects, patched)
	}
	return result, nil
}

// patch returns a patched copy of the object, or the object itself if no patch selects it.
func (o Overlay) patch(object *kube.Object) (*kube.Object, error) {
	for i, p := range o.Patches {
		if !p.Target.Selects(object) {
			continue
		}
		patched, err := p.apply(object)
		if err != nil {
			return nil, fmt.Errorf("patch %d does not fit %s: %w", i+1, kube.IDOf(object), err)
		}
		object = patched
	}
	return object, nil
}
