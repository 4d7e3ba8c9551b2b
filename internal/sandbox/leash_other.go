//go:build !unix

package sandbox

// A leash does nothing on Windows. There envtest's children share the console,
// so Ctrl-C reaches them, and envtest's Stop kills them.
type leash struct {
	path string
}

func newLeash(_, program string) *leash { return &leash{path: program} }

func (*leash) hold() error { return nil }

func (*leash) release() {}
