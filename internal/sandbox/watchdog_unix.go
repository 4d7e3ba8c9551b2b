//go:build unix

package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"
)

// launcher is a script that runs a program together with a background shell. That shell kills the program's process
// group when a named pipe loses its last writer. The script briefly opens the pipe for writing too, so that opening it
// for reading does not block if the last writer is already gone. A run with --help is left alone, because envtest does
// not give that run its own process group.
const launcher = `#!/bin/sh
if [ "$1" != --help ]; then
	exec 4<>"$0.pipe" 3<"$0.pipe" 4>&-
	trap '' TERM
	(read -r _ <&3; kill -s KILL -- "-$$") >/dev/null 2>&1 &
	trap - TERM
	exec 3<&-
fi
exec "$0.program" "$@"
`

// A watchdog kills a program when this process exits. envtest puts its child processes in their own process groups and
// does not expose their IDs, so they would otherwise survive a crash, a SIGKILL or a test timeout. The watchdog relies
// on a pipe, which the kernel closes however this process ends.
type watchdog struct {
	// path is the launcher script, which must be run instead of the program.
	path    string
	program string

	mu   sync.Mutex
	pipe *os.File
}

func newWatchdog(dir, program string) *watchdog {
	return &watchdog{path: filepath.Join(dir, filepath.Base(program)), program: program}
}

// hold opens the pipe, which allows the program to run until release is called.
func (w *watchdog) hold() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	err := w.create()
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	w.pipe, err = os.OpenFile(w.path+".pipe", os.O_RDWR, 0)
	return err
}

func (w *watchdog) create() error {
	if err := os.Symlink(w.program, w.path+".program"); err != nil {
		return err
	}
	if err := syscall.Mkfifo(w.path+".pipe", 0o600); err != nil {
		return &fs.PathError{Op: "mkfifo", Path: w.path + ".pipe", Err: err}
	}
	// A fork during the write would leave the script "busy": https://go.dev/issue/22315.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(w.path, []byte(launcher), 0o700)
}

// release closes the pipe. This kills the program, as well as any instance of it started before the next hold.
func (w *watchdog) release() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.pipe != nil {
		_ = w.pipe.Close() // Nothing was written, so nothing can be lost.
		w.pipe = nil
	}
}
