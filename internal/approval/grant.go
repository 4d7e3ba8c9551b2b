package approval

import (
	"slices"

	"opgrade.dev/opgrade/internal/check"
)

// Granted returns the rules for an offer that a person has approved, accepting the findings with these IDs.
// Versions, windows and denied checks do not bind a person. Any other block still holds the offer.
func (r Rules) Granted(accepted []string) Rules {
	r.Manual, r.Versions, r.Windows = false, Versions{}, nil
	r.Overrides = check.Overrides{Accept: slices.Concat(r.Overrides.Accept, accepted)}
	return r
}
