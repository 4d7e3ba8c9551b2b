//go:build !unix

package sandbox

// A watchdog does nothing on Windows. There, envtest's child processes share the console, so Ctrl-C reaches them, and
// envtest's Stop kills them.
type watchdog struct {
	path string
}

func newWatchdog(_, program string) *watchdog { return &watchdog{path: program} }

func (*watchdog) hold() error { return nil }

func (*watchdog) release() {}
