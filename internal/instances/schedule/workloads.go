package schedule

import (
	"fmt"
	"slices"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/plan"
)

// Workload is a workload to stop or start.
type Workload struct {
	At kube.Address
	// StaysDown says that the release itself scales the workload to zero.
	StaysDown bool
}

// toStart returns the workloads that this run stops or an earlier run has left stopped. It leaves out those that the
// release lacks, even if they are retained, so that the operator of another version never runs again.
func toStart(d *plan.Draft, stop []kube.ID) []kube.ID {
	ids, after := slices.Clone(stop), kube.Index(d.After)
	for id, o := range d.Input().Live {
		if _, stopped := kube.StoppedReplicas(o); stopped && id.Type().IsWorkload() {
			ids = append(ids, id)
		}
	}
	slices.SortFunc(ids, kube.ID.Compare)
	return slices.DeleteFunc(slices.Compact(ids), func(id kube.ID) bool { return after[id] == nil })
}

func stoppedNotes(d *plan.Draft, stop []kube.ID) []string {
	var notes []string
	for _, id := range toStart(d, nil) {
		notes = append(notes, fmt.Sprintf("An earlier run has left %s stopped. This one starts it again.", id))
	}
	for _, c := range d.Changes {
		if c.Action == plan.Retain && slices.Contains(stop, c.Object) {
			notes = append(notes, fmt.Sprintf("%s is stopped and not started again, as the release does not have it.", c.Object))
		}
	}
	return notes
}

// workloadStep returns a stop or start step, or no step if there are no workloads.
func workloadStep(d *plan.Draft, kind plan.StepKind, title string, ids []kube.ID) []plan.Step {
	if len(ids) == 0 {
		return nil
	}
	return []plan.Step{{Kind: kind, Title: title, Objects: ids, Payload: Payload{Workloads: workloads(d, ids)}}}
}

func workloads(d *plan.Draft, ids []kube.ID) []Workload {
	after := kube.Index(d.After)
	var all []Workload
	for _, id := range ids {
		at, _ := d.Input().APIs.Locate(id, "")
		staysDown := after[id] != nil && kube.Map(after[id].Object, "spec")["replicas"] == int64(0)
		all = append(all, Workload{At: at, StaysDown: staysDown})
	}
	return all
}

// StoppedWorkloads returns the workloads that the steps start again after a stop. The steps start none if the release
// has renamed its workloads. StoppedWorkloads then returns the workloads that the steps stop, and in successors the
// workloads that the steps create.
func StoppedWorkloads(steps []plan.Step) (stopped, successors []kube.Address) {
	addresses := func(step plan.Step) (all []kube.Address) {
		for _, w := range PayloadOf(step).Workloads {
			all = append(all, w.At)
		}
		return all
	}
	for _, step := range steps {
		if step.Kind == StepStart {
			return addresses(step), nil
		}
		if step.Kind == StepStop {
			stopped = addresses(step)
		}
		for _, c := range step.Changes {
			if c.Action == plan.Create && c.Object.Type().RunsContinuously() {
				successors = append(successors, c.At)
			}
		}
	}
	return stopped, successors
}
