package instance

import (
	"context"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"opgrade.dev/opgrade/migration"
)

const (
	// conflictRetry is the requeue delay after a conflict. The conflicting change normally triggers a reconcile sooner,
	// unless a predicate filters out its event.
	conflictRetry = time.Second
	statusRetry   = 30 * time.Second
)

func (w *Wrapper) reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	cached := w.newObject()
	if err := w.cache.Get(ctx, request.NamespacedName, cached); err != nil {
		w.metrics.move(w.memos.forget(request.NamespacedName), "")
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	m := w.memos.of(cached)
	o := m.newest(cached)
	d := migration.Decide(o, w.upgrader.target)
	if d.Foreign {
		log.FromContext(ctx).V(1).Info("Leaving the instance to its owner", "owner", d.Owner)
		w.setReason(m, string(migration.ReasonForeignOwner))
		return reconcile.Result{}, nil
	}
	return w.reconcileOwn(ctx, m, o, d)
}

func (w *Wrapper) reconcileOwn(
	ctx context.Context, m *memo, o *unstructured.Unstructured, d migration.Decision,
) (reconcile.Result, error) {
	out, err := w.upgrade(ctx, m, o, d)
	if changedMeanwhile(err) {
		return reconcile.Result{RequeueAfter: conflictRetry}, nil
	} else if err != nil {
		return reconcile.Result{}, fmt.Errorf("record the instance's owner and version: %w", err)
	}
	stored, statusErr := w.report(ctx, m, out.store, out.report)
	if apierrors.IsConflict(statusErr) {
		return reconcile.Result{RequeueAfter: conflictRetry}, nil
	}
	result, err := w.callReconciler(ctx, out, stored)
	// A failed status write must not stop the reconciler, because the CRD may require status fields that it sets.
	if statusErr != nil {
		log.FromContext(ctx).Error(statusErr, "Could not write the instance's status")
		if err == nil && (result.IsZero() || result.RequeueAfter > statusRetry) {
			result.RequeueAfter = statusRetry
		}
	}
	return result, err
}

// upgrade computes the outcome for o and writes it. The returned outcome holds the instance as the API server stored
// it. If the server rejects the change, upgrade records a failed migration instead.
func (w *Wrapper) upgrade(
	ctx context.Context, m *memo, o *unstructured.Unstructured, d migration.Decision,
) (outcome, error) {
	u := w.upgrader
	// With GitOps, a file that was reverted is migrated again in memory, although its status says that it is current.
	if mayMigrate := d.Verdict == migration.Due || u.gitOps; mayMigrate && len(w.clusterSteps) > 0 {
		// The claim is stored first, so that only one of two competing operators changes other objects.
		claimed, err := w.write(ctx, m, o, u.claim(o, d))
		if err != nil {
			return outcome{}, err
		}
		o, u = claimed, u.withClusterSteps(ctx, w.direct, w.clusterSteps)
	}
	out := u.outcome(o, d)
	stored, err := w.write(ctx, m, o, out.store)
	rejected := err != nil && !changedMeanwhile(err) && ctx.Err() == nil
	if rejected && !reflect.DeepEqual(out.store, w.upgrader.claim(o, d)) {
		out = w.upgrader.fail(o, d, err)
		stored, err = w.write(ctx, m, o, out.store)
	}
	if err != nil {
		return outcome{}, err
	}
	if d.Owner == "" && !w.upgrader.target.AnyOwner {
		log.FromContext(ctx).Info("Claimed the instance", "owner", w.upgrader.target.Owner)
	}
	if out.failure != nil {
		w.metrics.failed.Inc()
	}
	if out.migrated != nil {
		w.announceMigration(ctx, stored, d.Version, out.migrated)
	}
	if out.show == out.store {
		out.show = stored
	}
	out.store = stored
	return out, nil
}

// write patches o to match wanted. The patch fails if o is out of date, which settles races between operators and
// protects concurrent edits. It also fails if the CRD would silently prune a field.
func (w *Wrapper) write(
	ctx context.Context, m *memo, o, wanted *unstructured.Unstructured,
) (*unstructured.Unstructured, error) {
	if reflect.DeepEqual(o, wanted) {
		return o, nil
	}
	stored := wanted.DeepCopy()
	if err := w.client.Patch(ctx, stored, lockedPatch{o}, client.FieldValidation(metav1.FieldValidationStrict)); err != nil {
		return nil, withoutEcho(err)
	}
	m.written = stored
	return stored, nil
}

// withoutEcho removes the copy of the whole instance that the API server puts at the start of its error for an invalid
// patch. The copy would bury the cause, and leak the spec into events and logs.
func withoutEcho(err error) error {
	cause, _ := apierrors.StatusCause(err, metav1.CauseTypeFieldValueInvalid)
	rest := strings.TrimPrefix(cause.Message, "Invalid value: ")
	echo, notQuoted := strconv.QuotedPrefix(rest)
	if cause.Field != "patch" || notQuoted != nil {
		return err
	}
	return fmt.Errorf("the CRD does not fit the result%s", rest[len(echo):])
}

// callReconciler passes the outcome's instance to the wrapped reconciler, if there is one to pass.
func (w *Wrapper) callReconciler(
	ctx context.Context, out outcome, stored *unstructured.Unstructured,
) (reconcile.Result, error) {
	if out.show == nil {
		return reconcile.Result{}, out.failure
	}
	// Give the reconciler the latest resource version and status, so that its own writes do not conflict.
	shown := out.show.DeepCopy()
	shown.SetResourceVersion(stored.GetResourceVersion())
	if status, found := stored.Object["status"]; found {
		shown.Object["status"] = status
	}
	return w.inner.Reconcile(context.WithValue(ctx, versionKey{}, out.shownVersion), shown)
}

// changedMeanwhile reports whether a write failed because someone else changed or deleted the instance first. This is
// not an error, because that change triggers another reconcile.
func changedMeanwhile(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsNotFound(err)
}
