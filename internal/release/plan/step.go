package plan

import (
	"time"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/health"
)

// StepKind says how a step is carried out.
type StepKind string

// These are the kinds of step that write a release. A Schedule can add steps of other kinds.
const (
	// StepWrite carries out its changes, in parallel.
	StepWrite StepKind = "write"
	// StepWait waits until its targets are all ready at once.
	StepWait StepKind = "wait"
	// StepDefine writes a CRD that an earlier step has given a transitional form.
	StepDefine StepKind = "define"
	// StepHook runs a chart's hooks for one event. The caller supplies its handler.
	StepHook StepKind = "hook"
)

// Step is one part of carrying out a plan. It starts when the previous step has finished.
type Step struct {
	Kind    StepKind  `json:"kind"`
	Title   string    `json:"title"`
	Objects []kube.ID `json:"objects"`

	Changes []*Change `json:"-"`
	Targets []Target  `json:"-"`
	// Grace, if set, is how long a wait lasts before the run continues even though the targets are not ready.
	Grace time.Duration `json:"-"`
	// Vital gives a wait a short time to succeed even if the run's timeout has already passed.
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
	// Health returns the state of the live object, which is nil if the object does not exist.
	Health func(*kube.Object) health.State
	// Job is set if the object is a Job. If the Job is deleted during the wait, its last state counts.
	Job *AwaitedJob
}

// AwaitedJob is what the plan knows of a Job that it waits for.
type AwaitedJob struct {
	// ResourceVersion is the Job's resource version when the plan was made, or empty if the Job did not exist.
	ResourceVersion string
	// Expires says that the Job is deleted some time after it finishes.
	Expires bool
}

// WriteStep returns a step that makes the changes, or no step if there are no changes.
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

// WaitStep returns a step that waits for the targets, or no step if there are no targets.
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

// vital sets Vital on the steps.
func vital(steps []Step) []Step {
	for i := range steps {
		steps[i].Vital = true
	}
	return steps
}
