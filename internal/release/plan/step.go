package plan

import (
	"time"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/health"
)

// StepKind says how a step is carried out.
type StepKind string

// The kinds of step that write a release. A Schedule can bring further kinds.
const (
	// StepWrite carries out its changes, in parallel.
	StepWrite StepKind = "write"
	// StepWait waits until its targets are all ready at once.
	StepWait StepKind = "wait"
	// StepDefine writes a CRD that an earlier step has given a transitional form.
	StepDefine StepKind = "define"
)

// Step is one part of carrying out a plan. It starts when the one before has finished.
type Step struct {
	Kind    StepKind  `json:"kind"`
	Title   string    `json:"title"`
	Objects []kube.ID `json:"objects"`

	Changes []*Change `json:"-"`
	Targets []Target  `json:"-"`
	// Grace, if set, is how long to wait before going on regardless.
	Grace time.Duration `json:"-"`
	// Vital says that the wait gets a moment even when the run is out of time.
	Vital bool `json:"-"`

	// Payload is for the handler of a step that a Schedule has added. The release layer never looks into it.
	Payload any `json:"-"`
	// PayloadDigest, if set, stands for the payload in the plan's digest.
	PayloadDigest string `json:"-"`
	// HashLater makes the plan's digest list this step behind the following steps that have the same objects.
	HashLater bool `json:"-"`
	// WritesInstances says that the step writes custom resources that the plan's changes do not list.
	WritesInstances bool `json:"-"`
}

// Target is an object to wait for.
type Target struct {
	At kube.Address
	// Health is given the live object, or nil.
	Health func(*kube.Object) health.State
	// Job is set if the object is a Job. A Job that has been deleted is judged by its last state.
	Job *AwaitedJob
}

// AwaitedJob is what the plan knows of a Job that it waits for.
type AwaitedJob struct {
	// ResourceVersion is the Job's when the plan was made, or empty if it did not exist.
	ResourceVersion string
	// Expires says that the Job is deleted some time after it finishes.
	Expires bool
}

// WriteStep returns a step of the changes, or none if there are none.
func WriteStep(title string, changes []*Change) []Step {
	if len(changes) == 0 {
		return nil
	}
	step := Step{Kind: StepWrite, Title: title, Changes: changes}
	for _, c := range changes {
		step.Objects = append(step.Objects, c.Object)
	}
	return []Step{step}
}

// WaitStep returns a step that waits for the targets, or none if there are none.
func WaitStep(title string, targets []Target) []Step {
	if len(targets) == 0 {
		return nil
	}
	step := Step{Kind: StepWait, Title: title, Targets: targets}
	for _, t := range targets {
		step.Objects = append(step.Objects, t.At.ID)
	}
	return []Step{step}
}

func vital(steps []Step) []Step {
	for i := range steps {
		steps[i].Vital = true
	}
	return steps
}
