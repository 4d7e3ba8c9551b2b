package plan

import (
	"slices"

	"opgrade.dev/opgrade/internal/kube"
)

// each returns the steps that of gives for the courses, in order.
func each(courses []CRDMigration, of func(CRDMigration) []Step) []Step {
	var steps []Step
	for _, c := range courses {
		steps = append(steps, of(c)...)
	}
	return steps
}

// saveSteps come before all else: a new CRD may prune an instance, and a new operator may migrate it itself.
func saveSteps(c CRDMigration) []Step {
	if c.Rewrite == nil || c.Rewrite.Restoration != nil {
		return nil
	}
	return []Step{c.step(StepSave, "Save "+c.CRD.Name+" for a rollback")}
}

// definitions returns the first writes, with a transitional CRD in place of each that needs one.
func (d *Draft) definitions(courses []CRDMigration) []*Change {
	changes := d.writes(kube.StageDefinitions)
	for _, course := range courses {
		if opening := d.Opening(course); opening != nil {
			changes[slices.IndexFunc(changes, func(c *Change) bool { return c.Object == course.CRD })] = opening
		}
	}
	return changes
}

// earlySteps rewrite storage while the old operator's conversion webhook is still there.
func earlySteps(c CRDMigration) []Step {
	if c.Storage == nil || !c.Storage.Early {
		return nil
	}
	storage := c.storage()
	for _, version := range kube.Versions(c.Storage.Serving) {
		name := kube.Field[string](version, "name")
		if c.Rewrite != nil && version["served"] == true && slices.Contains(storage.Dropped, name) {
			storage.Fallback = name
		}
	}
	return storage.Steps()[:1]
}

// stoppedSteps rewrite instances while no operator runs: a typed one erases the field that it does not know.
func (d *Draft) stoppedSteps(e Evidence) []Step {
	courses := slices.DeleteFunc(slices.Clone(e.CRDMigrations), func(c CRDMigration) bool { return !c.stopped() })
	stop := d.workloadStep(StepStop, "Stop the operator", e.Stop)
	verify := func(c CRDMigration) []Step {
		step := c.step(StepVerify, "Verify "+c.CRD.Name)
		step.Workloads = d.workloads(e.Stop)
		return []Step{step}
	}
	leaveBridge := func(c CRDMigration) []Step {
		switch {
		case c.Rewrite.Under == c.Rewrite.Final:
			return nil
		case c.Storage != nil:
			return d.defineStep("Apply the new schema of ", c, c.Storage.Serving)
		}
		return d.defineStep("Apply the final ", c, nil)
	}
	return slices.Concat(stop, each(courses, rewriteSteps), each(courses, verify), each(courses, leaveBridge))
}

// lateSteps come once the old operator is gone. One write of its at a dropped version would undo a storage migration.
func (d *Draft) lateSteps(c CRDMigration) []Step {
	var rewrite []Step
	if c.Rewrite != nil && !c.Rewrite.Stopped {
		rewrite = rewriteSteps(c)
	}
	if c.Storage == nil {
		return rewrite
	}
	retire := d.defineStep("Stop serving the dropped versions of ", c, c.Storage.Retired)
	store := slices.Concat(c.storage().Steps(), d.defineStep("Apply the final ", c, nil))
	// Until the final CRD, conversion is left to the old operator's webhook, which may be gone by now.
	if rewrite == nil || c.Storage.Early && c.Rewrite.Version != c.Storage.Target {
		return slices.Concat(retire, store, rewrite)
	}
	// The storage migration writes each instance as it is, which the new schema or a webhook of the new operator
	// may refuse until the rules have run.
	rewrite[0].Storage = c.storage()
	return slices.Concat(retire, rewrite, store)
}

// inDigestOrder moves each rewrite that precedes a storage migration behind it. Digests were defined on that order,
// and both orders have the same result, so approvals that name a digest stay valid.
func inDigestOrder(steps []Step) []Step {
	steps = slices.Clone(steps)
	for i := 0; i+1 < len(steps); i++ {
		rewrite, next := steps[i], steps[i+1]
		if rewrite.Rewrite != nil && rewrite.Storage != nil && slices.Equal(rewrite.Objects, next.Objects) {
			steps[i], steps[i+1] = next, rewrite
		}
	}
	return steps
}

func rewriteSteps(c CRDMigration) []Step {
	if c.Rewrite.Restoration != nil {
		return []Step{c.step(StepRestore, "Restore the saved "+c.CRD.Name)}
	}
	return []Step{c.step(StepMigrate, "Migrate "+c.CRD.Name+" to "+c.Rewrite.Migration.To)}
}

func (c CRDMigration) step(kind StepKind, title string) Step {
	return Step{Kind: kind, Title: title, Objects: []kube.ID{c.CRD}, Rewrite: c.Rewrite}
}

func (d *Draft) defineStep(title string, c CRDMigration, form *kube.Object) []Step {
	steps := WriteStep(title+c.CRD.Name, d.transition(c, form))
	for i := range steps {
		steps[i].Kind = StepDefine
	}
	return steps
}

// stoppedAlready returns the workloads that an earlier run has left stopped.
func (d *Draft) stoppedAlready() []kube.ID {
	var ids []kube.ID
	for id, o := range d.in.Live {
		if _, stopped := kube.StoppedReplicas(o); stopped && id.Type().IsWorkload() {
			ids = append(ids, id)
		}
	}
	return ids
}

// toStart leaves out what the release lacks, even if it is retained, so that another version's operator never runs again.
func (d *Draft) toStart(stop []kube.ID) []kube.ID {
	ids, after := slices.Concat(stop, d.stoppedAlready()), kube.Index(d.After)
	slices.SortFunc(ids, kube.ID.Compare)
	return slices.DeleteFunc(slices.Compact(ids), func(id kube.ID) bool { return after[id] == nil })
}

func (d *Draft) workloadStep(kind StepKind, title string, ids []kube.ID) []Step {
	if len(ids) == 0 {
		return nil
	}
	return []Step{{Kind: kind, Title: title, Objects: ids, Workloads: d.workloads(ids)}}
}

func (d *Draft) workloads(ids []kube.ID) []Workload {
	after := kube.Index(d.After)
	var workloads []Workload
	for _, id := range ids {
		at, _ := d.in.APIs.Locate(id, "")
		workloads = append(workloads, Workload{At: at, StaysDown: after[id] != nil && kube.Map(after[id].Object, "spec")["replicas"] == int64(0)})
	}
	return workloads
}
