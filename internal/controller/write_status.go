package controller

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"opgrade.dev/opgrade/internal/controller/driver"
	"opgrade.dev/opgrade/internal/controller/policy"
	"opgrade.dev/opgrade/internal/controller/status"
)

// write stores the report as the policy's status and records its events. It makes no request if the status is
// unchanged.
func (r *reconciler) write(ctx context.Context, report status.Report) error {
	p := report.Policy
	before, after := p.Status, report.Status(time.Now())
	if equality.Semantic.DeepEqual(before, after) {
		return nil
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&after)
	if err != nil {
		return err
	}
	o := p.Object.DeepCopy()
	o.Object["status"] = fields
	if err := r.client.Status().Update(ctx, o); err != nil {
		return client.IgnoreNotFound(fmt.Errorf("writing the status: %w", err))
	}
	p.Object, p.Status = o, after

	for _, event := range status.Events(p, before) {
		r.record(ctx, p, event)
	}
	if before.ResolvedSubscriptionLabel != after.ResolvedSubscriptionLabel {
		// Other policies for the namespace may now manage the same operator, so reconcile them too.
		r.Announce(driver.Operators(p.Namespace()))
	}
	return nil
}

// record creates an Event. A failure is only logged, because the policy's status has the same information.
func (r *reconciler) record(ctx context.Context, p *policy.Policy, event corev1.Event) {
	now := metav1.Now()
	event.Namespace = p.Object.GetNamespace()
	name := event.InvolvedObject.Name
	event.Name = fmt.Sprintf("%s.%x", name[:min(len(name), 200)], now.UnixNano())
	event.FirstTimestamp, event.LastTimestamp, event.Count = now, now, 1
	if err := r.client.Create(ctx, &event); err != nil && ctx.Err() == nil {
		log.FromContext(ctx).Error(err, "could not record an event", "reason", event.Reason)
	}
}
