package preview

import (
	"errors"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/crd"
	"opgrade.dev/opgrade/migration"
)

// Migration has the rules of an upgrade, and says which instances they run on. The zero Migration migrates nothing.
type Migration struct {
	Rules migration.Set
	// Origin says where the rules came from.
	Origin RulesOrigin
	// From is the version assumed for an instance that records none. If it is empty, such an instance is not migrated.
	From string
	// To is the version that instances are migrated to.
	To string
	// Owners are the names under which the operator may own instances, as they appear in the owner label.
	Owners []string
	// Behind lists the instances that an earlier upgrade did not migrate and that record no version themselves. Each
	// value is the version that the instance was left at, or "" if that is unknown. It takes precedence over From.
	Behind map[types.UID]string

	tally *tally
}

// Target returns the migration target for the instances that have this owner, which may be empty.
func (m Migration) Target(owner string) migration.Target {
	target := migration.Target{Version: m.To, Unversioned: m.From}
	if slices.Contains(m.Owners, owner) {
		target.Owner = owner
	}
	return target
}

// Migrators returns the functions through which the checks see instances as they will be after the migration.
func (m Migration) Migrators() map[schema.GroupKind]check.Migrator {
	migrators := map[schema.GroupKind]check.Migrator{}
	for _, rules := range m.Rules {
		migrators[rules.Kind] = m.Migrate
	}
	return migrators
}

// Migrate returns a migrated copy of an instance, or nil if the instance needs no migration or cannot have one. If the
// instance stays at an older version, leftBehind says why. The checks call Migrate as a check.Migrator.
func (m Migration) Migrate(o *kube.Object) (migrated *kube.Object, leftBehind string) {
	version, wasBehind := m.Behind[o.GetUID()]
	if wasBehind {
		m.From = version
	}
	d := migration.Decide(o, m.Target(migration.OwnerOf(o, "")))
	switch d.Verdict {
	case migration.LeftBehind:
		leftBehind = d.Message
	case migration.Due:
		switch result, err := m.Rules.For(kube.IDOf(o).GroupKind()).MigrateLive(o, d.Version, m.To, d.Strategy); {
		case errors.Is(err, migration.ErrNewKind):
			if o.GetUID() != "" { // An instance without a UID is in a file, where it can be converted.
				m.tally.note(func(t *tally) { t.newKind[kube.IDOf(o)] = true })
			}
		case err != nil:
			leftBehind = "the rules fail at " + err.Error()
		default:
			migrated = result.Object
			m.tally.note(func(t *tally) { t.warn(kube.IDOf(o), result.Warnings) })
		}
	default:
	}
	if unversioned := d.Assumed || d.Version == ""; unversioned && leftBehind != "" {
		m.tally.note(func(t *tally) { t.behind[o.GetUID()] = d.Version })
	} else if !unversioned && wasBehind {
		m.tally.note(func(t *tally) { t.caughtUp[o.GetUID()] = true })
	}
	return migrated, leftBehind
}

// needsTransitionalCRD reports whether migrating an instance would give a wrong result if the new CRD were applied
// first. That happens if the new CRD erases a value that the rules read, or sets a default where they write.
func (m Migration) needsTransitionalCRD(live, migrated *kube.Object, next *crd.Version) bool {
	pruned := &kube.Object{Object: next.Decoded(live.Object)}
	if reflect.DeepEqual(Values(pruned), Values(live)) {
		return false
	}
	m.tally = nil // This trial migration is never written, so its warnings must not be collected.
	late, _ := m.Migrate(pruned)
	return late == nil || !reflect.DeepEqual(next.Decoded(Values(late)), next.Decoded(Values(migrated)))
}
