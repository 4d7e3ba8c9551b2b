package instance

import (
	"context"
	"fmt"
	"reflect"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// maxSends limits how often one report is written. Each write triggers a reconcile, so a reconciler that overwrites the
// conditions, or an error whose text keeps changing, would otherwise cause a hot loop.
const maxSends = 3

// report is what the wrapper records about an instance in its status and events.
type report struct {
	// version is the version that the instance's spec is written for. It is empty if that cannot be parsed.
	version  string
	reason   string
	message  string
	warnings []string
}

// reportID identifies a report, so that a repeated one can be recognised.
type reportID struct {
	uid             types.UID
	version, reason string
}

func current(version string) report {
	return report{version: version, reason: ReasonCurrent, message: fmt.Sprintf("The spec is written for %s.", version)}
}

// report writes r to the status of o, unless the status already has it. It returns the instance as the API server
// stored it, or o on an error.
func (w *Wrapper) report(
	ctx context.Context, m *memo, o *unstructured.Unstructured, r report,
) (*unstructured.Unstructured, error) {
	if id := (reportID{o.GetUID(), r.version, r.reason}); m.sent != id {
		m.sent, m.sends, m.unstorable = id, 0, false
	}
	if m.generation != o.GetGeneration() {
		m.generation, m.sends = o.GetGeneration(), 0
	}
	stored := r.writtenInto(o, time.Now())
	if reflect.DeepEqual(stored, o) || m.unstorable || m.sends == maxSends {
		w.setReason(m, r.reason)
		return o, nil
	}
	err := w.client.Status().Patch(ctx, stored, lockedPatch{o}, client.FieldValidation(metav1.FieldValidationIgnore))
	if !apierrors.IsConflict(err) && w.setReason(m, r.reason) {
		w.announceReport(ctx, o, r)
	}
	switch {
	case apierrors.IsNotFound(err): // The CRD has no status subresource.
		m.unstorable = true
		return o, nil
	case err != nil:
		return o, err
	}
	m.sends++
	m.unstorable = !reflect.DeepEqual(r.writtenInto(stored, time.Now()), stored) // The CRD pruned part of it.
	m.written = stored
	return stored, nil
}

// setReason updates the reason under which the metrics count the instance, and reports whether it changed.
func (w *Wrapper) setReason(m *memo, reason string) bool {
	before := m.reason
	m.reason = reason
	w.metrics.move(before, reason)
	return before != reason
}

// writtenInto returns a copy of o with the report in its status. Other conditions stay exactly as they are.
//
// The condition has no observedGeneration, which would cost a write for every edit of a current instance.
func (r report) writtenInto(o *unstructured.Unstructured, now time.Time) *unstructured.Unstructured {
	o = o.DeepCopy()
	status, _ := o.Object["status"].(map[string]any)
	if status == nil {
		status = map[string]any{}
		o.Object["status"] = status
	}
	if r.version != "" {
		status["version"] = r.version
	}
	conditions, _ := status["conditions"].([]any)
	condition := findCondition(conditions)
	if condition == nil {
		condition = map[string]any{"type": ConditionUpToDate}
		status["conditions"] = append(conditions, condition)
	}
	truth := string(metav1.ConditionFalse)
	if r.reason == ReasonCurrent {
		truth = string(metav1.ConditionTrue)
	}
	if condition["status"] != truth {
		condition["lastTransitionTime"] = now.UTC().Format(time.RFC3339)
	}
	condition["status"], condition["reason"], condition["message"] = truth, r.reason, oneLine(r.message)
	return o
}

func findCondition(conditions []any) map[string]any {
	for _, item := range conditions {
		if condition, _ := item.(map[string]any); condition["type"] == ConditionUpToDate {
			return condition
		}
	}
	return nil
}
