package migrate

import (
	"errors"

	"k8s.io/apimachinery/pkg/types"

	"opgrade.dev/opgrade/internal/instances/preview"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/migration"
)

// Migration is a set of rules, and the version that they migrate instances to.
type Migration struct {
	Rules  migration.Set
	Target migration.Target
	// Origin says where the rules came from.
	Origin preview.RulesOrigin
	// NoStamp leaves an instance in a file as it is if the migration would only record the new version.
	NoStamp bool
	// Behind gives the version of instances that an earlier upgrade did not migrate and that record no version
	// themselves, or "" if it is unknown. It takes precedence over Target.Unversioned.
	Behind map[types.UID]string
}

// migrateFunc runs rules on an instance. Files and live instances differ in which conversions they allow.
type migrateFunc func(o *kube.Object, from, to string, strategy migration.Strategy) (migration.Result, error)

// plan works out what becomes of one instance of a kind that the rules are for. It does not change o.
func (m Migration) plan(o *kube.Object, migrate migrateFunc) Item {
	if version, behind := m.Behind[o.GetUID()]; behind {
		m.Target.Unversioned = version
	}
	item := Item{Before: o, Decision: migration.Decide(o, m.Target)}
	switch d := item.Decision; {
	case d.Verdict == migration.Current:
		return item.with(Unchanged, "")
	case d.Verdict != migration.Due:
		return item.with(Skipped, d.Message)
	}
	result, err := migrate(o, item.Decision.Version, m.Target.Version, item.Decision.Strategy)
	if err != nil {
		item.newKind = errors.Is(err, migration.ErrNewKind)
		return item.with(Failed, err.Error())
	}
	item.After, item.Steps, item.Warnings, item.moved = result.Object, result.Steps, result.Warnings, result.Moved
	return item.with(Pending, "")
}
