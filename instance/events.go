package instance

import (
	"context"
	"fmt"
	"strings"
	"unicode"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"opgrade.dev/opgrade/migration"
)

// maxNote is the most bytes that the API server accepts in an event's note.
const maxNote = 1024

// announceMigration emits the events for a migration. Call it only after the result is stored, so that no event reports
// a migration that did not happen.
func (w *Wrapper) announceMigration(
	ctx context.Context, o *unstructured.Unstructured, from string, result *migration.Result,
) {
	w.metrics.migrated.Inc()
	note := []string{fmt.Sprintf("Migrated from %s to %s", from, w.upgrader.target.Version)}
	for _, step := range result.Steps {
		note = append(note, "step "+step.String())
	}
	w.announce(ctx, o, corev1.EventTypeNormal, "Migrated", strings.Join(note, "; "))
	w.announceWarnings(ctx, o, result.Warnings)
}

// announceReport emits an event that says why an instance is not up to date. The event is Normal if the user chose that
// state, and a Warning otherwise.
func (w *Wrapper) announceReport(ctx context.Context, o *unstructured.Unstructured, r report) {
	switch r.reason {
	case ReasonCurrent:
	case ReasonUnmanaged, ReasonStrategyNone:
		w.announce(ctx, o, corev1.EventTypeNormal, r.reason, r.message)
	default:
		w.announce(ctx, o, corev1.EventTypeWarning, r.reason, r.message)
	}
	w.announceWarnings(ctx, o, r.warnings)
}

// announceWarnings combines the warnings in one event, because the recorder would merge several similar events and keep
// only the first note.
func (w *Wrapper) announceWarnings(ctx context.Context, o *unstructured.Unstructured, warnings []string) {
	if len(warnings) > 0 {
		w.announce(ctx, o, corev1.EventTypeWarning, "MigrationWarning", strings.Join(warnings, "; "))
	}
}

func (w *Wrapper) announce(ctx context.Context, o *unstructured.Unstructured, eventType, reason, note string) {
	log.FromContext(ctx).Info("Reporting on the instance", "reason", reason, "note", note)
	w.events.Eventf(o, nil, eventType, reason, "Migrate", "%s", oneLine(note))
}

// oneLine prepares text, which may quote a user's values, for an event or a condition. It replaces non-printable
// characters with spaces and truncates the text to maxNote bytes.
func oneLine(text string) string {
	text = strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, text)
	if len(text) <= maxNote {
		return text
	}
	return strings.ToValidUTF8(text[:maxNote-len("...")], "") + "..."
}
