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
	// soon is the pause before a pass that follows a change.
	soon = 50 * time.Millisecond
	// observeTimeout frees the turn of an observation that hangs.
	observeTimeout = 10 * time.Minute
)

type reconciler struct {
	topics
	brakes   repairLimiter
	options  Options
	client   client.Client
	live     *cluster.Client
	policies *policies
	olm      *lane
	catalogs *lane
}

func newReconciler(mgr manager.Manager, live *cluster.Client, options Options) *reconciler {
	return &reconciler{
		topics:  topics{trackers: map[driver.Topic]map[policy.Key]bool{}},
		brakes:  repairLimiter{policies: map[policy.Key]brake{}},
		options: options, client: mgr.GetClient(), live: live,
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

func stale(err error) bool {
	return errors.Is(err, driver.ErrStale) || apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err)
}

// pass observes, decides, reports and acts. It returns when the next pass is due, or zero to leave that to the watches.
func (r *reconciler) pass(ctx context.Context, key policy.Key) (time.Duration, error) {
	// Unstructured objects are read from the API server, so no approval rests on an old policy.
	o := emptyPolicy(key.Group)
	if err := r.reader().Get(ctx, client.ObjectKey{Namespace: r.options.Namespace, Name: key.Name}, o); err != nil {
		if apierrors.IsNotFound(err) {
			r.forget(key)
			r.brakes.forget(key)
		}
		return 0, client.IgnoreNotFound(err)
	}
	known, err := r.policies.list(ctx) // Before observing, so that no change after it goes unnoticed.
	if err != nil {
		return 0, err
	}
	p, lane, err := r.resolve(ctx, o)
	report := status.Report{Policy: p}
	if p.Namespace() != "" {
		r.Track(key, driver.Operators(p.Namespace()))
	}
	if err == nil {
		err = r.observe(ctx, lane, &report)
	}
	switch {
	case policy.IsInvalid(err):
		report.Invalid = err
		return r.options.Recheck, r.write(ctx, report) // The cause may be something that cannot be watched.
	case err != nil:
		report.Unobserved = true
		return 0, r.fail(ctx, report, err)
	}

	now := time.Now()
	report.Decision = approval.Decide(*cmp.Or(report.Offer.Rules, &p.Rules), report.Offer.Offer, now)
	if pause := r.options.Recheck / 3; p.Rules.Enforce && len(report.Repairs) > 0 && !r.brakes.allow(p, pause) {
		report.Retrying = true
		return pause, r.write(ctx, report)
	}
	if p.Rules.Enforce && (len(report.Repairs) > 0 || report.Decision.Approve()) {
		return soon, r.act(ctx, report, known)
	}
	return r.nextPass(report, now), r.write(ctx, report)
}

func (r *reconciler) observe(ctx context.Context, lane *lane, report *status.Report) (err error) {
	if report.Overlap, err = r.overlap(ctx, report.Policy); err != nil {
		return err
	}
	if len(report.Overlap) > 0 {
		return policy.Invalid("spec.subscription: the operator is managed by several enforced policies (%s); keep one", strings.Join(report.Overlap, ", "))
	}
	select {
	case lane.turns <- struct{}{}:
		defer func() { <-lane.turns }()
	case <-ctx.Done():
		return ctx.Err()
	}
	ctx, cancel := context.WithTimeout(ctx, observeTimeout)
	defer cancel()
	report.Observation, err = lane.Observe(ctx, report.Policy)
	return err
}

// act records the state before and after it changes the cluster. An approval waits for the pass after
// the repairs, since those may change what is on offer.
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

// fail shows an error in the policy's status, and returns it.
func (r *reconciler) fail(ctx context.Context, report status.Report, err error) error {
	if stale(err) || ctx.Err() != nil {
		return err
	}
	report.Err = err
	return errors.Join(err, r.write(ctx, report))
}

func (r *reconciler) nextPass(report status.Report, now time.Time) time.Duration {
	next := report.Recheck
	sooner := func(d time.Duration) {
		if next == 0 || d < next {
			next = d
		}
	}
	// Neither instances nor most of what templates read are watched.
	if report.Decision.Pending || report.Policy.Templated {
		sooner(r.options.Recheck)
	}
	if opening := report.Decision.NextWindow; !opening.IsZero() {
		sooner(opening.Sub(now))
	}
	return next
}
