package approval

import (
	"time"

	"github.com/blang/semver/v4"

	"opgrade.dev/opgrade/api/v1alpha1"
)

func (r Rules) limitsUpgrades() bool { return r.Upgrades != "" && r.Upgrades != v1alpha1.UpgradesAny }

// WithinLimit reports whether spec.upgrades lets an automatic upgrade go from one version to another. Under a limit,
// an upgrade from or to an unknown version is left to a person.
func (r Rules) WithinLimit(from, to string) bool {
	if !r.limitsUpgrades() {
		return true
	}
	a, errFrom := semver.ParseTolerant(from)
	b, errTo := semver.ParseTolerant(to)
	return errFrom == nil && errTo == nil && a.Major == b.Major &&
		(r.Upgrades == v1alpha1.UpgradesMinor || a.Minor == b.Minor)
}

// FirstSeen returns when a CSV was first seen on offer, which is now if there is no record of it. The result is in
// whole seconds, as a policy's status stores it.
func (r Rules) FirstSeen(csv string, now time.Time) time.Time {
	for _, offered := range r.Offered {
		if offered.CSV == csv {
			return offered.FirstSeen.UTC()
		}
	}
	return now.UTC().Truncate(time.Second)
}

// OldEnoughAt returns the earliest time, from now on, at which an upgrade to the CSV has waited for spec.minAge.
func (r Rules) OldEnoughAt(csv string, now time.Time) time.Time {
	if end := r.FirstSeen(csv, now).Add(r.MinAge); r.MinAge > 0 && end.After(now) {
		return end
	}
	return now
}
