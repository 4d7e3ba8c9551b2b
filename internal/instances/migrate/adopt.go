package migrate

import (
	"context"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/migration"
)

// Adoption hands instances to another owner.
type Adoption struct {
	// Owner is the name of the operator that takes the instances over.
	Owner string
	// From, if set, limits the adoption to the instances of this owner.
	From string
	// Label, if set, is the owner label to use in place of migration.OwnerLabel.
	Label string
}

func (a Adoption) plan(o *kube.Object) Item {
	item := Item{Before: o, Decision: migration.Decision{Owner: migration.OwnerOf(o, a.Label)}}
	switch owner := item.Decision.Owner; {
	case owner == migration.OwnerValue(a.Owner):
		return item.with(Unchanged, "")
	case a.From != "" && owner == "":
		return item.with(Skipped, "it has no owner")
	case a.From != "" && owner != migration.OwnerValue(a.From):
		return item.with(Skipped, "it is owned by "+owner)
	}
	item.After = o.DeepCopy()
	migration.SetOwner(item.After, a.Label, a.Owner)
	return item.with(Pending, "")
}

// PlanAdoption lists the instances and works out the adoption of each. It writes nothing.
func (s Selection) PlanAdoption(ctx context.Context, a Adoption) (Items, error) {
	instances, err := s.List(ctx)
	items := make(Items, len(instances))
	for i, o := range instances {
		items[i] = a.plan(o)
	}
	return items, err
}

// Adopt writes the pending items in parallel, and continues after a failure. It skips an instance whose owner has
// changed since the plan, because nobody has agreed to take it from the new owner.
func (s Selection) Adopt(ctx context.Context, a Adoption, plan Items) Items {
	return s.carryOut(ctx, plan, func(planned Item) Item {
		replan := func(o *kube.Object) Item {
			item := a.plan(o)
			if item.Outcome == Pending && item.Decision.Owner != planned.Decision.Owner {
				return item.with(Skipped, "its owner has changed meanwhile")
			}
			return item
		}
		item, _ := s.writeLocked(ctx, planned, replan, func(item Item) (metadata, error) {
			return s.patchMetadata(ctx, item.Before, metadata{ResourceVersion: item.Before.GetResourceVersion(), Labels: item.After.GetLabels()})
		})
		return item
	})
}
