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

// launcher runs a program beside a watchdog, which kills it when a named pipe
// loses its last writer. Opening the pipe for writing too, for a moment, keeps
// the open from blocking if that has happened already. envtest also runs the
// program with --help, outside a process group of its own.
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

// A watchdog lets a program live only while this process holds it. envtest gives its
// children process groups of their own and does not reveal their IDs, so they would
// outlive a crash, a SIGKILL or a test's time-out. The kernel closes a pipe however
// its holder ends.
type watchdog struct {
	// path is what to run in place of the program.
	path    string
	program string

	mu   sync.Mutex
	pipe *os.File
}

func newWatchdog(dir, program string) *watchdog {
	return &watchdog{path: filepath.Join(dir, filepath.Base(program)), program: program}
}

// hold lets the program run until release.
func (l *watchdog) hold() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	err := l.create()
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	l.pipe, err = os.OpenFile(l.path+".pipe", os.O_RDWR, 0)
	return err
}

func (l *watchdog) create() error {
	if err := os.Symlink(l.program, l.path+".program"); err != nil {
		return err
	}
	if err := syscall.Mkfifo(l.path+".pipe", 0o600); err != nil {
		return &fs.PathError{Op: "mkfifo", Path: l.path + ".pipe", Err: err}
	}
	// A fork during the write would leave the script "busy": https://go.dev/issue/22315.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(l.path, []byte(launcher), 0o700)
}

// release kills the program, and any later run of it before the next hold.
func (l *watchdog) release() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.pipe != nil {
		_ = l.pipe.Close() // Nothing was written, so nothing can be lost.
		l.pipe = nil
	}
}
