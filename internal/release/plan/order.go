package plan

import (
	"slices"
	"time"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/health"
)

// selfInjectionGrace is how long an operator that injects its own caBundle gets to start before its new webhook
// configuration is created.
const selfInjectionGrace = 20 * time.Second

// steps returns the steps that carry out the draft, in order.
func (d *Draft) steps(e Evidence) []Step {
	if d.in.Operation == Uninstall {
		return d.uninstallSteps()
	}
	fixes := d.webhookFixes(e.DryRuns)
	webhooks := slices.DeleteFunc(d.writes(kube.StageWebhooks), func(c *Change) bool { return slices.Contains(fixes, c) })
	beforeHooks, definitions := d.splitDefinitions(e)
	return slices.Concat(
		beforeHooks,
		e.PreHooks,
		e.Schedule.First,
		// The new operator may not serve a dropped webhook, which would then refuse every write.
		WriteStep("Delete dropped webhooks", d.deletions(kube.StageWebhooks)),
		WriteStep("Apply the fix to webhooks that do not answer", fixes),
		WriteStep("Apply namespaces and CRDs", definitions),
		vital(WaitStep("Wait for CRDs", d.unready(func(t kube.Type) bool { return t == kube.CRD }))),
		e.Schedule.AfterCRDs,
		WriteStep("Apply accounts, roles and configuration", d.writes(kube.StageConfig)),
		WriteStep("Apply bindings and services", d.writes(kube.StageAccess)),
		WriteStep("Apply workloads", d.writes(kube.StageWorkloads)),
		e.Schedule.AfterWorkloads,
		d.rolloutSteps(webhooks, e.Schedule.Started),
		WriteStep("Apply instances", d.writes(kube.StageInstances)),
		d.wait("Wait for APIs", append(d.unready(func(t kube.Type) bool { return t == kube.APIService }), e.Await...)),
		WriteStep("Prune instances", d.deletions(kube.StageInstances)),
		deleteSteps("Prune", d.deletions(kube.StageConfig, kube.StageAccess, kube.StageWorkloads)),
		e.Schedule.Last,
		e.PostHooks,
	)
}

func (d *Draft) writes(stage kube.Stage) []*Change {
	return d.where(func(c *Change) bool { return c.writes() && c.stage == stage })
}

func awaited(t kube.Type) bool { return t.IsWorkload() && health.IsAwaited(t) }

// rolloutSteps returns the steps that wait for the workloads and then write the webhook configurations, so that no
// webhook is active before its server runs. An operator that injects its own caBundle may not become ready until its
// configuration exists. For such an operator the first wait has a time limit, and a second wait follows.
func (d *Draft) rolloutSteps(webhooks []*Change, started []kube.ID) []Step {
	wait := d.wait("Wait for workloads", d.unready(awaited, started...))
	early := slices.DeleteFunc(slices.Clone(webhooks), func(c *Change) bool { return !selfInjected(c) })
	if len(wait) == 0 || len(early) == 0 {
		return slices.Concat(wait, WriteStep("Apply webhooks", webhooks))
	}
	first := wait[0]
	first.Title, first.Grace = "Let workloads start", selfInjectionGrace
	late := slices.DeleteFunc(webhooks, selfInjected)
	return slices.Concat([]Step{first}, WriteStep("Create webhooks", early), wait, WriteStep("Apply webhooks", late))
}

// uninstallSteps returns the steps of an uninstall. CRDs are deleted while the operator still runs, so that it can
// remove the finalizers of their instances.
func (d *Draft) uninstallSteps() []Step {
	crds := d.deletions(kube.StageDefinitions)
	var gone []Target
	for _, c := range crds {
		gone = append(gone, Target{At: c.At, Health: health.Gone})
	}
	return slices.Concat(
		WriteStep("Delete webhooks", d.deletions(kube.StageWebhooks)),
		WriteStep("Delete instances", d.deletions(kube.StageInstances)),
		WriteStep("Delete CRDs", crds),
		vital(WaitStep("Wait until the CRDs are gone", gone)),
		WriteStep("Delete workloads", d.deletions(kube.StageWorkloads)),
		deleteSteps("Delete the rest", d.deletions(kube.StageConfig, kube.StageAccess)),
	)
}

// deleteSteps returns steps that delete aggregated ClusterRoles before the other objects. When a role that it
// aggregates is deleted, the controller manager applies the aggregated role again, which could create it anew.
func deleteSteps(title string, deletions []*Change) []Step {
	var aggregated, rest []*Change
	for _, c := range deletions {
		if c.Object.Type() == kube.ClusterRole && c.Live.Object["aggregationRule"] != nil {
			aggregated = append(aggregated, c)
		} else {
			rest = append(rest, c)
		}
	}
	return slices.Concat(WriteStep("Delete aggregated roles", aggregated), WriteStep(title, rest))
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

func (d *Draft) deletions(stages ...kube.Stage) []*Change {
	return d.where(func(c *Change) bool { return c.Action == Delete && slices.Contains(stages, c.stage) })
}

// unready returns the objects of the matching types that the plan must wait for. Those are the objects that it writes
// or starts, and unchanged objects that are not ready, such as a Deployment that an interrupted run left rolling out.
func (d *Draft) unready(ofType func(kube.Type) bool, started ...kube.ID) []Target {
	written := map[kube.ID]bool{}
	for _, c := range d.Changes {
		written[c.Object] = c.Object.Type() != kube.CRD // An established CRD stays established when it is updated.
	}
	var targets []Target
	for _, o := range d.After {
		id := kube.IDOf(o)
		if ofType(id.Type()) && health.Held(o) == "" &&
			(written[id] || slices.Contains(started, id) || !health.Of(d.in.Live[id]).Ready) {
			at, _ := d.served.Locate(id, o.GroupVersionKind().Version)
			targets = append(targets, Target{At: at, Health: health.Of, Job: d.awaitedJob(o)})
		}
	}
	return targets
}

// awaitedJob returns what the wait needs to know about a Job, or nil if o is not a Job.
func (d *Draft) awaitedJob(o *kube.Object) *AwaitedJob {
	if kube.TypeOf(o) != kube.Job {
		return nil
	}
	job := &AwaitedJob{Expires: kube.Map(o.Object, "spec")["ttlSecondsAfterFinished"] != nil}
	if live := d.in.Live[kube.IDOf(o)]; live != nil {
		job.ResourceVersion = live.GetResourceVersion()
	}
	return job
}

// Unsettled reports whether the plan has a workload to wait for.
func (d *Draft) Unsettled() bool {
	return len(d.unready(awaited)) > 0
}
