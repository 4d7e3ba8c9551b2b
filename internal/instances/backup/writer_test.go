package backup

import (
	"encoding/json"
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/testutil/expect"
)

// TestFormat1OfRewrittenInstancesKeepsItsNames pins what a Writer stores. The text must never change.
func TestFormat1OfRewrittenInstancesKeepsItsNames(t *testing.T) {
	t.Parallel()
	const (
		object = `{"apiVersion":"v1","kind":"Secret","metadata":{"name":"a"}}`
		stored = `{"before":` + object + `,"after":` + object + `}`
	)
	saved, err := appendSaved(nil, strings.NewReader(stored))
	expect.NoError(t, err)
	again, err := json.Marshal(saved[0])
	expect.NoError(t, err)
	expect.Equal(t, string(again), stored)
}
