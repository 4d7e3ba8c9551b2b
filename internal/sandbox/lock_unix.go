//go:build unix

package sandbox

import (
	"context"
	"errors"
	"os"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// lock acquires the file lock at path, waiting until it is free or ctx ends. It polls, because a blocking flock cannot
// be cancelled.
func lock(ctx context.Context, path string) (unlock func(), err error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return nil, err
	}
	unlock = func() { _ = file.Close() } // Nothing was written, so nothing can be lost.
	err = wait.PollUntilContextCancel(ctx, 20*time.Millisecond, true, func(context.Context) (bool, error) {
		err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return false, nil
		}
		return true, os.NewSyscallError("flock", err)
	})
	if err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}
