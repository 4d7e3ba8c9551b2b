package migrate

import (
	"k8s.io/apimachinery/pkg/types"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/migration"
)

// Migration is a set of rules, and the version that they migrate instances to.
type Migration struct {
	Rules  migration.Set
	Target migration.Target
	// Behind gives the version of instances that an earlier upgrade did not migrate and that record no version
	// themselves, or "" if it is unknown. It takes precedence over Target.Unversioned.
	Behind map[types.UID]string
}

// Plan works out what becomes of one instance. It writes nothing, and does not change o.
func (m Migration) Plan(o *kube.Object) Item {
	if version, behind := m.Behind[o.GetUID()]; behind {
		m.Target.Unversioned = version
	}
	item := Item{Before: o, Decision: migration.Decide(o, m.Target)}
	rules := m.Rules.For(item.ID().GroupKind())
	switch d := item.Decision; {
	case rules == nil:
		return item.with(Skipped, "there are no rules for its kind")
	case d.Verdict == migration.Current:
		return item.with(Unchanged, "")
	case d.Verdict != migration.Due:
		return item.with(Skipped, d.Message)
	}
	result, err := rules.Migrate(o, item.Decision.Version, m.Target.Version, item.Decision.Strategy)
	if err != nil {
		return item.with(Failed, err.Error())
	}
	item.After, item.Steps, item.Warnings, item.moved = result.Object, result.Steps, result.Warnings, result.Moved
	return item.with(Pending, "")
}
