package history

import (
	"encoding/json"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"opgrade.dev/opgrade/internal/testutil/expect"
)

// TestEveryFieldOfFormat1KeepsItsName holds what the stored sample lacks. The texts must never change.
func TestEveryFieldOfFormat1KeepsItsName(t *testing.T) {
	t.Parallel()
	const (
		object = `{"apiVersion":"v1","kind":"Secret","metadata":{"name":"a"}}`
		head   = `{"installation":"op","revision":2,"status":"pending","operation":"upgrade","time":"2026-01-02T03:04:05Z","digest":"d",` +
			`"cause":{"policy":"p","csv":"c","channel":"h","bundle":"b"},"rewrites":true}`
		body = `{"objects":[` + object + `],"agreed":[{"object":{"kind":"Secret","name":"a"},"path":"type"}],` +
			`"preexisting":[{"kind":"Secret","name":"a"}],"behind":{"uid":"1.0.0"},"transitional":[` + object + `]}`
	)
	revision := decodeSummary(metav1.ObjectMeta{
		Labels:      map[string]string{"opgrade.dev/installation": "op", "opgrade.dev/revision": "2"},
		Annotations: map[string]string{"opgrade.dev/format": "1", "opgrade.dev/summary": head},
	})
	content, err := decodeContent(gzipped([]byte(body), 1))
	expect.NoError(t, err)
	for stored, read := range map[string]any{head: revision, body: content} {
		again, err := json.Marshal(read)
		expect.NoError(t, err)
		expect.Equal(t, string(again), stored)
	}
}
