package preview

import (
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/crd"
	"opgrade.dev/opgrade/migration"
)

// Migration is the rules of an upgrade, and which instances they are run on. The zero one migrates nothing.
type Migration struct {
	Rules migration.Set
	// From is the version that an instance without one counts as. If it is empty, such an instance is left behind.
	From, To string
	// Owners are the identities that the operator may have, as they appear in a label.
	Owners []string
	// Behind has the version at which earlier upgrades left the instances that record none, or "" if
	// that is unknown. It comes before From.
	Behind map[types.UID]string

	tally *tally
}

// Target returns the target for the instances that have this owner, which may be none.
func (m Migration) Target(owner string) migration.Target {
	target := migration.Target{Version: m.To, Unversioned: m.From}
	if slices.Contains(m.Owners, owner) {
		target.Owner = owner
	}
	return target
}

// Migrators lets the checks judge instances as they will be after the migration.
func (m Migration) Migrators() map[schema.GroupKind]check.Migrator {
	migrators := map[schema.GroupKind]check.Migrator{}
	for _, rules := range m.Rules {
		migrators[rules.Kind] = m.Migrate
	}
	return migrators
}

// Migrate is the check.Migrator for every kind that there are rules for.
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
		if result, err := m.Rules.For(kube.IDOf(o).GroupKind()).Migrate(o, d.Version, m.To, d.Strategy); err != nil {
			leftBehind = "the rules fail at " + err.Error()
		} else {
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

// needsBridge reports whether the migration of an instance would go wrong if the new CRD came first: because
// that erases a value which the rules read, or puts a default in their way.
func (m Migration) needsBridge(live, migrated *kube.Object, next *crd.Version) bool {
	pruned := &kube.Object{Object: next.Decoded(live.Object)}
	if reflect.DeepEqual(Values(pruned), Values(live)) {
		return false
	}
	m.tally = nil // That migration is never run.
	late, _ := m.Migrate(pruned)
	return late == nil || !reflect.DeepEqual(next.Decoded(Values(late)), next.Decoded(Values(migrated)))
}
