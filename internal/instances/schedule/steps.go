package schedule

import (
	"slices"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/plan"
)

// The kinds of step that a Schedule adds to a plan.
const (
	// StepStop scales workloads to zero, and waits until their pods are gone.
	StepStop plan.StepKind = "stop"
	// StepStart gives stopped workloads their replicas back.
	StepStart plan.StepKind = "start"
	// StepSave stores the instances that will be migrated beside the revision, for a rollback.
	StepSave plan.StepKind = "save"
	// StepMigrate saves each instance that needs migrating, and runs the rules on it.
	StepMigrate plan.StepKind = "migrate"
	// StepRestore saves each migrated instance, and gives it the values that it had before the migration.
	StepRestore plan.StepKind = "restore"
	// StepVerify fails if the release's CRD would erase a value that the plan did not show, or if the operator runs.
	StepVerify plan.StepKind = "verify"
	// StepStore rewrites every instance in the storage version.
	StepStore plan.StepKind = "store"
	// StepTrim removes all other versions from the CRD's status.storedVersions.
	StepTrim plan.StepKind = "trim"
)

// Payload is what the steps of a Schedule carry for their handlers.
type Payload struct {
	// Rewrite is set for save, migrate, restore and verify steps.
	Rewrite *Rewrite
	// Storage is set for store and trim steps, and for a migrate or restore step in the middle of a storage migration.
	Storage *Storage
	// Workloads is set for stop, start and verify steps.
	Workloads []Workload
}

// PayloadOf returns a step's payload, which is zero for a step that only writes or waits.
func PayloadOf(step plan.Step) Payload {
	payload, _ := step.Payload.(Payload)
	return payload
}

// steps puts the steps of all migrations at their positions in the plan.
func steps(d *plan.Draft, migrations []CRDMigration, stop []kube.ID) plan.Schedule {
	s := plan.Schedule{Started: toStart(d, stop), Notes: stoppedNotes(d, stop)}
	for _, m := range migrations {
		if crds := m.TransitionalCRDs(); len(crds) > 0 {
			s.TransitionalCRDs = append(s.TransitionalCRDs, m.update(d, crds[0])...)
		}
		// Instances are saved first because a new CRD may prune them, and a new operator may migrate them itself.
		if m.Rewrite != nil && m.Rewrite.Restoration == nil {
			s.First = append(s.First, m.step(StepSave, "Save "+m.CRD.Name+" for a rollback", Payload{}))
		}
		s.AfterCRDs = append(s.AfterCRDs, m.earlyStorageSteps()...)
		s.Last = append(s.Last, m.lastSteps(d)...)
	}
	s.AfterCRDs = append(s.AfterCRDs, stoppedSteps(d, migrations, stop)...)
	// The operator starts after its workloads have been written, so that the new version is the one that starts.
	s.AfterWorkloads = workloadStep(d, StepStart, "Start the operator", s.Started)
	return s
}

// earlyStorageSteps store the instances at the new version while the old operator's conversion webhook still runs.
func (m CRDMigration) earlyStorageSteps() []plan.Step {
	if m.Storage == nil || !m.Storage.Early {
		return nil
	}
	storage := m.storage()
	for _, version := range kube.Versions(m.Storage.Serving) {
		name := kube.Field[string](version, "name")
		if m.Rewrite != nil && version["served"] == true && slices.Contains(storage.Dropped, name) {
			storage.Fallback = name
		}
	}
	return storage.Steps()[:1]
}

// stoppedSteps stop the operator, rewrite and verify the instances, and then replace the transitional CRDs.
func stoppedSteps(d *plan.Draft, migrations []CRDMigration, stop []kube.ID) []plan.Step {
	var rewrite, verify, define []plan.Step
	for _, m := range migrations {
		if !m.stopped() {
			continue
		}
		rewrite = append(rewrite, m.rewriteStep(nil))
		verify = append(verify, m.step(StepVerify, "Verify "+m.CRD.Name, Payload{Workloads: workloads(d, stop)}))
		switch {
		case !m.Rewrite.Transitional():
		case m.Storage != nil:
			define = append(define, m.defineStep(d, "Apply the new schema of ", m.Storage.Serving)...)
		default:
			define = append(define, m.defineStep(d, "Apply the final ", nil)...)
		}
	}
	return slices.Concat(workloadStep(d, StepStop, "Stop the operator", stop), rewrite, verify, define)
}

// lastSteps returns the steps that run once the old operator is gone. If the old operator wrote even one instance at a
// dropped API version, that would undo a storage migration.
func (m CRDMigration) lastSteps(d *plan.Draft) []plan.Step {
	var rewrite []plan.Step
	if m.Rewrite != nil && !m.Rewrite.Stopped {
		rewrite = []plan.Step{m.rewriteStep(nil)}
	}
	if m.Storage == nil {
		return rewrite
	}
	retire := m.defineStep(d, "Stop serving the dropped versions of ", m.Storage.Retired)
	store := slices.Concat(m.storage().Steps(), m.defineStep(d, "Apply the final ", nil))
	// Until the final CRD is written, conversion is left to the old operator's webhook, which may be gone by now.
	if rewrite == nil || m.Storage.Early && m.Rewrite.Version != m.Storage.Target {
		return slices.Concat(retire, store, rewrite)
	}
	// The storage migration writes each instance as it is, which the new schema or a webhook of the new operator
	// may refuse until the rules have run.
	return slices.Concat(retire, []plan.Step{m.rewriteStep(m.storage())}, store)
}

// rewriteStep returns the migrate or restore step. The storage migration that follows the step may be nil.
func (m CRDMigration) rewriteStep(following *Storage) plan.Step {
	kind, title := StepMigrate, "Migrate "+m.CRD.Name+" to "+m.Rewrite.Migration.To
	if m.Rewrite.Restoration != nil {
		kind, title = StepRestore, "Restore the saved "+m.CRD.Name
	}
	step := m.step(kind, title, Payload{Storage: following})
	step.WritesInstances = true
	// A plan's digest hashes this step after the storage migration, although the step runs before it. Both orders have
	// the same result, and changing the digest would invalidate the approvals that name it.
	step.HashLater = following != nil
	return step
}

// step returns a step that belongs to the migration's Rewrite.
func (m CRDMigration) step(kind plan.StepKind, title string, payload Payload) plan.Step {
	payload.Rewrite = m.Rewrite
	return plan.Step{
		Kind: kind, Title: title, Objects: []kube.ID{m.CRD},
		Payload: payload, PayloadDigest: m.Rewrite.Digest(),
	}
}

// defineStep returns the step that writes a transitional CRD or, if that is nil, the release's own CRD.
func (m CRDMigration) defineStep(d *plan.Draft, title string, transitional *kube.Object) []plan.Step {
	steps := plan.WriteStep(title+m.CRD.Name, m.update(d, transitional))
	for i := range steps {
		steps[i].Kind = plan.StepDefine
	}
	return steps
}
