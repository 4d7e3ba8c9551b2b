//go:build !unix

package sandbox

import (
	"context"

	"github.com/rogpeppe/go-internal/lockedfile"
)

// lock waits for the file lock at path. On Windows the wait cannot be cancelled.
func lock(_ context.Context, path string) (unlock func(), err error) {
	return lockedfile.MutexAt(path).Lock()
}
