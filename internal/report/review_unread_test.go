package report

import (
	"strings"
	"testing"

	"opgrade.dev/opgrade/internal/review"
	"opgrade.dev/opgrade/internal/testutil/expect"
)

func TestAReviewSaysBesideItsVerdictThatAChangedFileWasNotRead(t *testing.T) {
	view := newReviewView(&review.Result{Unread: []string{"apps/hidden.yaml"}})
	expect.Equal(t, view.summary, "0 units changed, 0 unchanged; 1 changed file not read")
	if len(view.notes) != 1 || !strings.HasSuffix(view.notes[0], "went unchecked: apps/hidden.yaml") {
		t.Errorf("the notes do not name the file: %q", view.notes)
	}
}
