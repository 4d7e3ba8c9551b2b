package helm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	helmrelease "helm.sh/helm/v4/pkg/release/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/health"
	"opgrade.dev/opgrade/internal/release/apply"
	"opgrade.dev/opgrade/internal/release/plan"
)

// HookHandler returns the handler for plan.StepHook. pending is the stored record that the steps were made from, and
// gets the result of each hook. progress is its Entry.HookProgress.
func (s Store) HookHandler(r apply.Runner, pending *Record, progress int) apply.Handler {
	r.Before = nil
	return func(ctx context.Context, step plan.Step) error {
		event, _ := step.Payload.(Event)
		event.hooks = slices.Clone(event.hooks)
		for i, h := range event.hooks {
			event.hooks[i] = h.named(pending.Labels[RunLabel])
		}
		return hookRunner{Runner: r, store: s, pending: pending, progress: progress, title: step.Title}.runAll(ctx, event)
	}
}

// hookRunner runs the hooks of one event.
type hookRunner struct {
	apply.Runner
	store   Store
	pending *Record
	// progress is how far an earlier run got.
	progress int
	title    string
}

// runAll runs the hooks one at a time. As in Helm, those with the policy hook-succeeded are deleted only at the end,
// because a Job may need a hook that ran before it, such as its ServiceAccount.
func (r hookRunner) runAll(ctx context.Context, event Event) error {
	for i, h := range event.hooks {
		h.stored.LastRun = helmrelease.HookExecution{StartedAt: time.Now(), Phase: helmrelease.HookPhaseSucceeded}
		err := r.run(ctx, h)
		h.stored.LastRun.CompletedAt = time.Now()
		if err == nil {
			continue
		}
		h.stored.LastRun.Phase = helmrelease.HookPhaseFailed
		if ctx.Err() == nil && !errors.Is(err, errLeftOver) { // An interrupted run leaves its hooks for the next one.
			err = errors.Join(err, r.deleteOn(ctx, helmrelease.HookFailed, h),
				r.deleteOn(ctx, helmrelease.HookSucceeded, event.hooks[:i]...))
		}
		return fmt.Errorf("the %s hook %s failed: %w", event.name, h.at.ID, err)
	}
	if r.progress > event.hooks[len(event.hooks)-1].succeeded() {
		return nil // A later event has begun, and may be using the same objects.
	}
	return r.deleteOn(ctx, helmrelease.HookSucceeded, event.hooks...)
}

// run runs one hook, or the part of it that an earlier run left undone.
func (r hookRunner) run(ctx context.Context, h hook) error {
	if r.progress >= h.succeeded() {
		return nil
	}
	if r.progress < h.started() {
		if err := r.clear(ctx, h); err != nil {
			return err
		}
		if h.runs() {
			if err := r.store.setHookProgress(ctx, r.pending, h.started()); err != nil {
				return err
			}
		}
	}
	version, err := r.create(ctx, h)
	if err != nil || !h.runs() {
		return err // An object that does not run can be created again, so its progress is not recorded.
	}
	target := plan.Target{At: h.at, Health: podFinished}
	if h.at.Type() == kube.Job {
		expires := kube.Map(h.object.Object, "spec")["ttlSecondsAfterFinished"] != nil
		target.Health, target.Job = health.Of, &plan.AwaitedJob{ResourceVersion: version, Expires: expires}
	}
	if err := r.Run(ctx, plan.WaitStep("Wait for "+h.at.String(), []plan.Target{target})); err != nil {
		return err
	}
	return r.store.setHookProgress(ctx, r.pending, h.succeeded())
}

var errLeftOver = errors.New("its delete policy has kept it from an earlier run; delete it to run it again")

// clear deletes what an earlier revision left of a hook if the hook's policy says so, and waits until it is gone.
func (r hookRunner) clear(ctx context.Context, h hook) error {
	live, err := r.Cluster.Get(ctx, h.at)
	if live == nil {
		return err
	}
	if h.leftOver(live) {
		if h.runs() {
			return errLeftOver
		}
		return nil
	}
	if err := r.deleteOn(ctx, helmrelease.HookBeforeHookCreation, h); err != nil {
		return err
	}
	replaced := func(o *kube.Object) health.State {
		if o != nil && o.GetUID() != live.GetUID() {
			o = nil // A controller has created it again, as it does with a default ServiceAccount.
		}
		return health.Gone(o)
	}
	return r.Run(ctx, plan.WaitStep("Replace "+h.at.String(), []plan.Target{{At: h.at, Health: replaced}}))
}

// create applies a hook's object and returns its resource version. Doing so again changes nothing.
func (r hookRunner) create(ctx context.Context, h hook) (version string, err error) {
	err = r.RetryUntilServed(ctx, r.title, apierrors.IsNotFound, func() error {
		answer, err := r.Cluster.Write().Apply(ctx, h.at, h.object, true)
		version = answer.Metadata.ResourceVersion
		return err
	})
	if err != nil {
		return "", kube.Reworded(err, plan.Refusal(h.at.ID, err))
	}
	return version, nil
}

// deleteOn deletes those of the hooks that have the policy, last first.
func (r hookRunner) deleteOn(ctx context.Context, policy helmrelease.HookDeletePolicy, hooks ...hook) error {
	for _, h := range slices.Backward(hooks) {
		if !h.deletedOn(policy) {
			continue
		}
		if err := r.Cluster.Write().Delete(ctx, h.at, metav1.Preconditions{}); err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("deleting the hook %s: %s", h.at.ID, plan.Refusal(h.at.ID, err))
		}
	}
	return nil
}

func podFinished(pod *kube.Object) health.State {
	if pod == nil {
		return health.State{Failed: true, Reason: "was deleted before it finished"}
	}
	switch kube.Field[string](pod.Object, "status", "phase") {
	case "Succeeded":
		return health.State{Ready: true}
	case "Failed":
		return health.State{Failed: true, Reason: "has failed"}
	}
	return health.NotReady("has not finished")
}
