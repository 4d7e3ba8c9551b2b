package manifest

import (
	"os"
	"regexp"
	"sync"
)

// deprecatedField matches the fields of a kustomization that kustomize warns of.
var deprecatedField = regexp.MustCompile(
	`\b(bases|commonLabels|imageTags|patchesJson6902|patchesStrategicMerge|vars)"?:`)

// stderrMutex is held while os.Stderr is replaced.
var stderrMutex sync.Mutex

// quietStderr discards kustomize's warnings about deprecated fields, which it writes straight to os.Stderr. Rewriting
// those fields would change the order of the patches. opgrade's own output is not affected, because its writers were
// taken from os.Stderr when the program started.
type quietStderr struct{ original *os.File }

func (q *quietStderr) start() {
	if q.original == nil {
		stderrMutex.Lock()
		q.original, os.Stderr = os.Stderr, nil // Writing to a nil file only returns an error.
	}
}

func (q *quietStderr) end() {
	if q.original != nil {
		os.Stderr, q.original = q.original, nil
		stderrMutex.Unlock()
	}
}
