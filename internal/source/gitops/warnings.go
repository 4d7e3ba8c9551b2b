package gitops

import (
	"slices"

	"opgrade.dev/opgrade/internal/kube"
)

// limitWarnings records that the unit's warnings, from the index first on, are about only one of its objects.
func (u *Unit) limitWarnings(first int, object kube.ID) {
	for i := first; i < len(u.Warnings); i++ {
		if u.warnedOf == nil {
			u.warnedOf = map[int]kube.ID{}
		}
		u.warnedOf[i] = object
	}
}

// WarningsAbout returns the warnings about the unit as a whole, and about those of its objects that matter. The IDs are
// as the objects are written, so one of a cluster-scoped object may have a namespace.
func (u *Unit) WarningsAbout(matters func(kube.ID) bool) []string {
	var warnings []string
	for i, warning := range u.Warnings {
		if object, isLimited := u.warnedOf[i]; !isLimited || matters(object) {
			warnings = append(warnings, warning)
		}
	}
	return warnings
}

// MayChangeUnseen reports whether an object of the unit could differ from before although it renders alike. That is so
// if the declaration changes, or an input whose values may be encrypted.
func (u *Unit) MayChangeUnseen(before *Unit) bool {
	return !slices.Equal(u.opaqueInputs(), before.opaqueInputs())
}

// opaqueInputs returns a digest of each input that is not a ConfigMap in plain text.
func (u *Unit) opaqueInputs() []string {
	var digests []string
	for _, e := range u.inputs {
		if kube.IDOf(e.object).Kind != "ConfigMap" || len(e.unknown) > 0 || containsAny(toJSON(e.object.Object), sopsMark) {
			digests = append(digests, digestOf(e.object.Object))
		}
	}
	return digests
}
