package migrate

import (
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/migration"
)

// Survey compares the version of each instance with the given version or, if that is empty, with the highest one
// among the instances. The items that it returns have no outcome.
func Survey(instances []*kube.Object, version, ownerLabel string) Items {
	target := migration.Target{Version: version, AnyOwner: true, OwnerLabel: ownerLabel}
	if version == "" {
		target.Version = "0.0.0"
		for _, o := range instances {
			if d := migration.Decide(o, target); d.Verdict == migration.Newer {
				target.Version = d.Version
			}
		}
	}
	items := make(Items, len(instances))
	for i, o := range instances {
		d := migration.Decide(o, target)
		items[i] = Item{Before: o, Decision: d, Message: d.Message}
		if d.Verdict == migration.Due && d.Owner == "" {
			items[i].Message = "it is behind " + target.Version + ", and has no owner to migrate it"
		} else if d.Verdict == migration.Due {
			items[i].Message = "its owner has not migrated it to " + target.Version
		}
	}
	return items
}
