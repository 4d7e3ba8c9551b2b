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
	// conflictRetry matters only if a predicate drops the event of the change that won.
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

func (w *Wrapper) reconcileOwn(ctx context.Context, m *memo, o *unstructured.Unstructured, d migration.Decision) (reconcile.Result, error) {
	out, err := w.upgrade(ctx, m, o, d)
	if overtaken(err) {
		return reconcile.Result{RequeueAfter: conflictRetry}, nil
	} else if err != nil {
		return reconcile.Result{}, fmt.Errorf("record the instance's owner and version: %w", err)
	}
	stored, statusErr := w.report(ctx, m, out.store, out.report)
	if apierrors.IsConflict(statusErr) {
		return reconcile.Result{RequeueAfter: conflictRetry}, nil
	}
	result, err := w.show(ctx, out, stored)
	if statusErr != nil { // This must not stop the reconciler, whose own status may be what the CRD requires.
		log.FromContext(ctx).Error(statusErr, "Could not write the instance's status")
		if err == nil && (result.IsZero() || result.RequeueAfter > statusRetry) {
			result.RequeueAfter = statusRetry
		}
	}
	return result, err
}

// upgrade stores the outcome for o, and returns it with the instance as the API server now holds it.
func (w *Wrapper) upgrade(ctx context.Context, m *memo, o *unstructured.Unstructured, d migration.Decision) (outcome, error) {
	out := w.upgrader.outcome(o, d)
	stored, err := w.write(ctx, m, o, out.store)
	if refused := err != nil && !overtaken(err) && ctx.Err() == nil; refused && !reflect.DeepEqual(out.store, w.upgrader.claim(o, d)) {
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

// write turns o into wanted. The lock makes it fail if o is stale, which decides races between operators
// and spares concurrent edits. Strict validation makes it fail if the CRD would drop a field in silence.
func (w *Wrapper) write(ctx context.Context, m *memo, o, wanted *unstructured.Unstructured) (*unstructured.Unstructured, error) {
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

// withoutEcho cuts the copy of the whole instance with which the API server begins its refusal of a patch.
// It would crowd out the cause, and put the spec into events and logs.
func withoutEcho(err error) error {
	cause, _ := apierrors.StatusCause(err, metav1.CauseTypeFieldValueInvalid)
	rest := strings.TrimPrefix(cause.Message, "Invalid value: ")
	echo, notQuoted := strconv.QuotedPrefix(rest)
	if cause.Field != "patch" || notQuoted != nil {
		return err
	}
	return fmt.Errorf("the CRD does not fit the result%s", rest[len(echo):])
}

// show calls the reconciler, if the outcome allows it.
func (w *Wrapper) show(ctx context.Context, out outcome, stored *unstructured.Unstructured) (reconcile.Result, error) {
	if out.show == nil {
		return reconcile.Result{}, out.failure
	}
	// The reconciler's own writes start from the wrapper's last one.
	shown := out.show.DeepCopy()
	shown.SetResourceVersion(stored.GetResourceVersion())
	if status, found := stored.Object["status"]; found {
		shown.Object["status"] = status
	}
	return w.inner.Reconcile(context.WithValue(ctx, versionKey{}, out.shownVersion), shown)
}

// overtaken reports that someone changed or deleted the instance first. That is no fault: its event will follow.
func overtaken(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsNotFound(err)
}
