package plan

import (
	"slices"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/merge"
)

// Schedule is what another layer adds to the steps that write a release. Draft.steps shows where each part goes.
// The zero Schedule adds nothing.
type Schedule struct {
	// TransitionalCRDs are written in place of the draft's changes to the same CRDs. A later step of the schedule
	// must then write the release's own CRD.
	TransitionalCRDs []*Change
	// First are the steps that run before anything is written.
	First []Step
	// AfterCRDs are the steps that run once the CRDs are established, before the rest of the release is written.
	AfterCRDs []Step
	// AfterWorkloads are the steps that run once the workloads are written, before the plan waits for them.
	AfterWorkloads []Step
	// Last are the steps that run after the release has been written and pruned.
	Last []Step
	// Started are the workloads that the schedule's steps start. The plan waits for them even if it does not write them.
	Started []kube.ID
	// Notes are shown ahead of the draft's notes about single objects.
	Notes []string
}

// Input returns what the draft was made from. The caller must not change its maps or objects.
func (d *Draft) Input() Input { return d.in }

// Deleted returns the objects that the draft deletes.
func (d *Draft) Deleted() []kube.ID {
	var ids []kube.ID
	for _, c := range d.Changes {
		if c.Action == Delete {
			ids = append(ids, c.Object)
		}
	}
	return ids
}

// WithShipped returns the update as it would be if the release had shipped o. Edits are merged in as before.
func (c *Change) WithShipped(o *kube.Object) *Change {
	other := *c
	other.input.New = o
	other.Result = merge.Merge(other.input)
	return &other
}

// definitions returns the writes of Namespaces and CRDs, with the schedule's transitional CRDs put in.
func (d *Draft) definitions(s Schedule) []*Change {
	changes := d.writes(kube.StageDefinitions)
	for _, transitional := range s.TransitionalCRDs {
		changes[slices.IndexFunc(changes, func(c *Change) bool { return c.Object == transitional.Object })] = transitional
	}
	return changes
}
