package corpus_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"opgrade.dev/opgrade/internal/testutil/corpus"
)

// skipRecorder keeps a skip out of the test's output, where CI would take it for a real one.
type skipRecorder struct {
	testing.TB
	message string
}

func (r *skipRecorder) Skipf(format string, args ...any) {
	r.message = fmt.Sprintf(format, args...)
}

func (*skipRecorder) Fatal(...any) {} // A real skip would not have come this far.

func TestPath(t *testing.T) {
	root := t.TempDir()
	err := os.CopyFS(root, fstest.MapFS{
		"main/go.mod":                {},
		"main/internal/deep/deep.go": {},
		"shared/corpus/olm/olm.yaml": {},
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(filepath.Join(root, "main", "internal", "deep"))

	present := &skipRecorder{TB: t}
	got, want := corpus.Path(present, "corpus/olm"), filepath.Join(root, "shared", "corpus", "olm")
	if got != want || present.message != "" {
		t.Errorf("got %q and the skip %q, want %q and none", got, present.message, want)
	}

	absent := &skipRecorder{TB: t}
	corpus.Path(absent, "corpus/missing")
	if !strings.HasPrefix(absent.message, "corpus absent: ") || !strings.HasSuffix(absent.message, "missing") {
		t.Errorf("a missing folder gave the skip %q", absent.message)
	}
}
