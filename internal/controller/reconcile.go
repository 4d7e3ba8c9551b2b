package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"opgrade.dev/opgrade/internal/approval"
	"opgrade.dev/opgrade/internal/controller/driver"
	"opgrade.dev/opgrade/internal/controller/policy"
	"opgrade.dev/opgrade/internal/controller/status"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
)

const (
	// soon is the delay before the next pass after the controller has changed the cluster.
	soon = 50 * time.Millisecond
	// observeTimeout cancels an Observe call that hangs, so that it frees its slot for other policies.
	observeTimeout = 10 * time.Minute
)

// reconciler reconciles OperatorPolicies of both API groups, and implements driver.Host.
type reconciler struct {
	topics
	repairLimiter repairLimiter
	options       Options
	client        client.Client
	live          *cluster.Client
	policies      *policies
	olm           *limitedDriver
	catalogs      *limitedDriver
}

func newReconciler(mgr manager.Manager, live *cluster.Client, options Options) *reconciler {
	return &reconciler{
		topics:        topics{trackers: map[driver.Topic]map[policy.Key]bool{}},
		repairLimiter: repairLimiter{policies: map[policy.Key]repairBudget{}},
		options:       options, client: mgr.GetClient(), live: live,
		policies: &policies{cache: mgr.GetCache(), groups: options.groups()},
	}
}

// reader reads policies from the API server.
func (r *reconciler) reader() client.Reader { return driver.Retrying{Reader: r.client} }

// Reconcile makes one pass over a policy.
func (r *reconciler) Reconcile(ctx context.Context, key policy.Key) (reconcile.Result, error) {
	next, err := r.pass(ctx, key)
	switch {
	case ctx.Err() != nil:
		return reconcile.Result{}, nil
	case stale(err):
		return reconcile.Result{RequeueAfter: 4 * soon}, nil
	case err != nil:
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: next}, nil
}

// stale reports whether err only means that the cluster changed during the pass.
func stale(err error) bool {
	return errors.Is(err, driver.ErrStale) || apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err)
}

// pass reconciles a policy once: it observes, decides, writes the status and acts. It returns the delay before the
// next pass, or zero if only a watch event should trigger one.
func (r *reconciler) pass(ctx context.Context, key policy.Key) (time.Duration, error) {
	// The client reads unstructured objects from the API server, so no approval is based on a stale cached policy.
	o := emptyPolicy(key.Group)
	if err := r.reader().Get(ctx, client.ObjectKey{Namespace: r.options.Namespace, Name: key.Name}, o); err != nil {
		if apierrors.IsNotFound(err) {
			r.forget(key)
			r.repairLimiter.forget(key)
		}
		return 0, client.IgnoreNotFound(err)
	}
	// List the policies before observing, so that act can detect any later change to them.
	known, err := r.policies.list(ctx)
	if err != nil {
		return 0, err
	}
	p, chosen, err := r.resolve(ctx, o)
	report := status.Report{Policy: p}
	if p.Namespace() != "" {
		r.Track(key, driver.Operators(p.Namespace()))
	}
	if err == nil {
		err = r.observe(ctx, chosen, &report)
	}
	switch {
	case policy.IsInvalid(err):
		report.Invalid = err
		// The cause may be an object that cannot be watched, so check the policy again later.
		return r.options.Recheck, r.write(ctx, report)
	case err != nil:
		report.Unobserved = true
		return 0, r.fail(ctx, report, err)
	}

	report.Decided = time.Now()
	report.Decision = approval.Decide(*cmp.Or(report.Offer.Rules, &p.Rules), report.Offer.Offer, report.Decided)
	if pause := r.options.Recheck / 3; p.Rules.Enforce && len(report.Repairs) > 0 && !r.repairLimiter.allow(p, pause) {
		report.Retrying = true
		return pause, r.write(ctx, report)
	}
	if p.Rules.Enforce && (len(report.Repairs) > 0 || report.Decision.Approve()) {
		return soon, r.act(ctx, report, known)
	}
	return r.nextPass(report), r.write(ctx, report)
}

// observe fills in the report's observation, after making sure that no other enforced policy manages the operator.
func (r *reconciler) observe(ctx context.Context, chosen *limitedDriver, report *status.Report) (err error) {
	if report.Overlap, err = r.overlap(ctx, report.Policy); err != nil {
		return err
	}
	if len(report.Overlap) > 0 {
		return policy.Invalid("spec.subscription: the operator is managed by several enforced policies (%s); keep one",
			strings.Join(report.Overlap, ", "))
	}
	select {
	case chosen.slots <- struct{}{}:
		defer func() { <-chosen.slots }()
	case <-ctx.Done():
		return ctx.Err()
	}
	ctx, cancel := context.WithTimeout(ctx, observeTimeout)
	defer cancel()
	report.Observation, err = chosen.Observe(ctx, report.Policy)
	return err
}

// act runs the repairs or gives the approval, and writes the status before and after. If there are repairs, approval
// is left to the next pass, because repairs may change which upgrade is available.
func (r *reconciler) act(ctx context.Context, report status.Report, known []*kube.Object) error {
	report.Retrying = true
	if err := r.write(ctx, report); err != nil {
		return err
	}
	if err := r.confirm(ctx, report.Policy); err != nil {
		return err
	}
	if len(report.Repairs) == 0 && len(report.Offer.Others) > 0 {
		if err := r.confirmNeighbours(ctx, report.Policy.Namespace(), known); err != nil {
			return err
		}
	}
	report.Retrying = false
	for _, action := range report.Repairs {
		conditions, err := action.Run(ctx)
		if err != nil {
			return r.fail(ctx, report, fmt.Errorf("could not %s: %w", action.Description, err))
		}
		log.FromContext(ctx).Info("changed the cluster", "action", action.Description)
		report.Replace(conditions...)
	}
	if len(report.Repairs) == 0 {
		if err := report.Offer.Approve(ctx); err != nil {
			return r.fail(ctx, report, fmt.Errorf("could not approve %s: %w", report.Offer.Hop.To, err))
		}
		log.FromContext(ctx).Info("approved", "csv", report.Offer.Hop.To, "digest", report.Offer.Digest)
		r.record(ctx, report.Policy, status.Approval(report))
		report.Decision = approval.Decision{Reason: approval.AlreadyApproved, Message: report.Decision.Message}
	}
	return r.write(ctx, report)
}

// fail records an error in the policy's status and returns it.
func (r *reconciler) fail(ctx context.Context, report status.Report, err error) error {
	if stale(err) || ctx.Err() != nil {
		return err
	}
	report.Err = err
	return errors.Join(err, r.write(ctx, report))
}

// nextPass returns the delay before the policy should be reconciled again, or zero if watch events are enough.
func (r *reconciler) nextPass(report status.Report) time.Duration {
	next := report.Recheck
	sooner := func(d time.Duration) {
		if next == 0 || d < next {
			next = d
		}
	}
	// The controller does not watch instances, or most of the objects that templates read, so it polls for them.
	if report.Decision.Pending || report.Policy.Templated {
		sooner(r.options.Recheck)
	}
	if end := cmp.Or(report.Decision.NotBefore, report.Decision.NextWindow); !end.IsZero() {
		sooner(end.Sub(report.Decided))
	}
	return next
}
