package plan

import (
	"maps"
	"slices"
	"strings"
	"time"

	"opgrade.dev/opgrade/internal/health"
	"opgrade.dev/opgrade/internal/release"
)

// StepKind says how a step is carried out.
type StepKind string

// The kinds of step.
const (
	// StepWrite carries out its changes, in parallel.
	StepWrite StepKind = "write"
	// StepWait waits until its targets are all ready at once.
	StepWait StepKind = "wait"
	// StepDefine writes a CRD that an earlier step has given a transitional form.
	StepDefine StepKind = "define"
	// StepStop scales its workloads to zero and waits until their pods are gone. StepStart undoes that.
	StepStop  StepKind = "stop"
	StepStart StepKind = "start"
	// StepSave keeps the instances that its Rewrite will migrate beside the revision.
	StepSave StepKind = "save"
	// StepMigrate and StepRestore carry out their Rewrite, and save each instance first.
	StepMigrate StepKind = "migrate"
	StepRestore StepKind = "restore"
	// StepVerify fails if the release's CRD would erase a value unforeseen, or one of its workloads runs.
	StepVerify StepKind = "verify"
	// StepStore rewrites every instance in the storage version, and StepTrim then takes the others out of the CRD's status.
	StepStore StepKind = "store"
	StepTrim  StepKind = "trim"
)

// Step is one part of carrying out a plan. It starts when the one before has finished.
type Step struct {
	Kind    StepKind     `json:"kind"`
	Title   string       `json:"title"`
	Objects []release.ID `json:"objects"`

	Changes   []*Change  `json:"-"`
	Targets   []Target   `json:"-"`
	Workloads []Workload `json:"-"`
	Rewrite   *Rewrite   `json:"-"`
	Storage   *Storage   `json:"-"`
	// Grace, if set, is how long to wait before going on regardless.
	Grace time.Duration `json:"-"`
	// Vital says that the wait gets a moment even when the run is out of time.
	Vital bool `json:"-"`
}

// Target is an object to wait for.
type Target struct {
	At release.Address
	// Judge is given the live object, or nil.
	Judge func(*release.Object) health.State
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

// selfInjectionGrace is how long an operator gets to start before it is given its new webhook configuration.
const selfInjectionGrace = 20 * time.Second

func (d *Draft) steps(e Evidence) []Step {
	if d.in.Operation == Uninstall {
		return d.uninstallSteps()
	}
	start := d.toStart(e.Stop)
	return slices.Concat(
		each(e.Courses, saveSteps),
		// The new operator may not serve a dropped webhook, which would then refuse every write.
		WriteStep("Delete dropped webhooks", d.deletions(release.StageWebhooks)),
		WriteStep("Apply namespaces and CRDs", d.definitions(e.Courses)),
		vital(WaitStep("Wait for CRDs", d.unready(func(t release.Type) bool { return t == release.CRD }))),
		each(e.Courses, earlySteps),
		d.stoppedSteps(e),
		WriteStep("Apply accounts, roles and configuration", d.writes(release.StageConfig)),
		WriteStep("Apply bindings and services", d.writes(release.StageAccess)),
		WriteStep("Apply workloads", d.writes(release.StageWorkloads)),
		d.workloadStep(StepStart, "Start the operator", start), // Only now, so that it is the new one that starts.
		d.rolloutSteps(d.writes(release.StageWebhooks), start),
		WriteStep("Apply instances", d.writes(release.StageInstances)),
		d.wait("Wait for APIs", append(d.unready(func(t release.Type) bool { return t == release.APIService }), e.Await...)),
		WriteStep("Prune instances", d.deletions(release.StageInstances)),
		WriteStep("Prune", d.deletions(release.StageConfig, release.StageAccess, release.StageWorkloads)),
		each(e.Courses, d.lateSteps),
	)
}

func (d *Draft) writes(stage release.Stage) []*Change {
	return d.where(func(c *Change) bool { return c.writes() && c.stage == stage })
}

func awaited(t release.Type) bool { return t.IsWorkload() && health.Matters(t) }

// rolloutSteps arm webhooks once their server runs. An operator that fills in its own caBundle may not
// become ready until the configuration exists, so for such a one the first wait has a limit.
func (d *Draft) rolloutSteps(webhooks []*Change, started []release.ID) []Step {
	wait := d.wait("Wait for workloads", d.unready(awaited, started...))
	early := slices.DeleteFunc(slices.Clone(webhooks), func(c *Change) bool { return !selfInjected(c) })
	if len(wait) == 0 || len(early) == 0 {
		return slices.Concat(wait, WriteStep("Apply webhooks", webhooks))
	}
	first := wait[0]
	first.Title, first.Grace = "Let workloads start", selfInjectionGrace
	return slices.Concat([]Step{first}, WriteStep("Create webhooks", early), wait, WriteStep("Apply webhooks", slices.DeleteFunc(webhooks, selfInjected)))
}

func selfInjected(c *Change) bool {
	injector := func(key string) bool { return strings.Contains(key, "inject-ca") }
	lacksBundle := func(config map[string]any) bool { return config["caBundle"] == nil && config["service"] != nil }
	return c.Action == Create && c.Object.Type().IsWebhooks() &&
		slices.ContainsFunc(release.CABundleHolders(c.Result.Merged), lacksBundle) &&
		!slices.ContainsFunc(slices.Collect(maps.Keys(c.Result.Merged.GetAnnotations())), injector)
}

// uninstallSteps delete CRDs while the operator still runs and can finalize their instances.
func (d *Draft) uninstallSteps() []Step {
	crds := d.deletions(release.StageDefinitions)
	var gone []Target
	for _, c := range crds {
		gone = append(gone, Target{c.At, health.Gone})
	}
	return slices.Concat(
		WriteStep("Delete webhooks", d.deletions(release.StageWebhooks)),
		WriteStep("Delete instances", d.deletions(release.StageInstances)),
		WriteStep("Delete CRDs", crds),
		vital(WaitStep("Wait until the CRDs are gone", gone)),
		WriteStep("Delete workloads", d.deletions(release.StageWorkloads)),
		WriteStep("Delete the rest", d.deletions(release.StageConfig, release.StageAccess)),
	)
}

func (d *Draft) wait(title string, targets []Target) []Step {
	if d.in.NoWait {
		return nil
	}
	return WaitStep(title, targets)
}

func (d *Draft) where(match func(*Change) bool) []*Change {
	return slices.DeleteFunc(slices.Clone(d.Changes), func(c *Change) bool { return !match(c) })
}

func (d *Draft) deletions(stages ...release.Stage) []*Change {
	return d.where(func(c *Change) bool { return c.Action == Delete && slices.Contains(stages, c.stage) })
}

// unready includes what the plan leaves unchanged but is not ready, such as the rollout of a run that was cut off.
func (d *Draft) unready(ofType func(release.Type) bool, started ...release.ID) []Target {
	written := map[release.ID]bool{}
	for _, c := range d.Changes {
		written[c.Object] = c.Object.Type() != release.CRD // An established CRD stays so.
	}
	var targets []Target
	for _, o := range d.After {
		if id := release.IDOf(o); ofType(id.Type()) && health.Held(o) == "" && (written[id] || slices.Contains(started, id) || !health.Of(d.in.Live[id]).Ready) {
			at, _ := d.served.Locate(id, o.GroupVersionKind().Version)
			targets = append(targets, Target{at, health.Of})
		}
	}
	return targets
}

// Unsettled reports whether the plan has a workload to wait for.
func (d *Draft) Unsettled() bool {
	return len(d.unready(awaited)) > 0
}
