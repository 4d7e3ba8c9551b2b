// Package sandbox runs a temporary Kubernetes API server and etcd on the loopback interface, for the demo and the
// tests. Begin reading at Start.
//
// The API server is real: it validates, applies defaults, tracks field managers and enforces RBAC. The rest of a
// cluster is absent. No container runs, and there is no garbage collector, so a foreground deletion never finishes.
// Package standin marks workloads as ready. The user's kubeconfig is neither read nor written.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"k8s.io/client-go/rest"

	"opgrade.dev/opgrade/internal/sandbox/standin"
)

// Options adjust a sandbox. The zero value is ready to use.
type Options struct {
	// Progress receives messages about slow steps, such as the first installation of the programs. It may be nil.
	Progress io.Writer
	// NoStandIn turns off the simulated controllers. Workloads then get no status, and deleted Namespaces stay in the
	// Terminating phase.
	NoStandIn bool
}

// Sandbox is a running API server. Its methods are safe for concurrent use.
type Sandbox struct {
	// Access holds the administrator's credentials.
	Access
	// Kubectl is the path of kubectl. It is empty if KUBEBUILDER_ASSETS names a
	// folder without one, and there is none on the PATH.
	Kubectl string

	options Options
	dir     string

	mu          sync.Mutex
	plane       *controlPlane // nil once stopped
	stopStandIn func()
}

// Start starts a sandbox and waits until it is ready. The caller must call Stop. ctx applies only to starting. No
// process is left running if the start fails or is cancelled, or, except on Windows, if the caller is killed.
//
// The programs come from the folder in KUBEBUILDER_ASSETS. If that variable is unset, they are installed once into the
// user's cache folder.
func Start(ctx context.Context, options Options) (*Sandbox, error) {
	if options.Progress == nil {
		options.Progress = io.Discard
	}
	silenceEnvtest()
	programs, err := findPrograms(ctx, options.Progress)
	if err != nil {
		return nil, fmt.Errorf("sandbox: %w", err)
	}
	dir, err := os.MkdirTemp("", "opgrade-sandbox-")
	if err != nil {
		return nil, fmt.Errorf("sandbox: %w", err)
	}
	s := &Sandbox{Kubectl: programs.kubectl, options: options, dir: dir, stopStandIn: func() {}}
	s.plane = newControlPlane(dir, programs)
	if err := s.start(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("sandbox: %w", err), s.Stop())
	}
	return s, nil
}

func (s *Sandbox) start(ctx context.Context) error {
	config, err := s.plane.start(ctx)
	if err != nil {
		return err
	}
	if s.Access, err = NewAccess(s.dir, config); err != nil {
		return err
	}
	return s.startStandIn()
}

func (s *Sandbox) startStandIn() error {
	if s.options.NoStandIn {
		return nil
	}
	standIn, err := standin.New(rest.CopyConfig(s.Config))
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { standIn.Run(ctx) })
	s.stopStandIn = func() {
		cancel()
		running.Wait()
	}
	return nil
}

var errStopped = errors.New("sandbox: already stopped")

// Restart kills the API server, and returns when a new one is ready on the same
// port. Objects and credentials survive; connections and watches do not.
func (s *Sandbox) Restart(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.plane == nil {
		return errStopped
	}
	// The stand-in is restarted too, because the old one's watches would reconnect only after a backoff.
	s.stopStandIn()
	if err := s.plane.restartAPIServer(ctx); err != nil {
		return fmt.Errorf("sandbox: %w", err)
	}
	return s.startStandIn()
}

// Stop ends the sandbox's processes and removes its files. Later calls do nothing.
func (s *Sandbox) Stop() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.plane == nil {
		return nil
	}
	s.stopStandIn()
	err := s.plane.stop()
	s.plane = nil
	return errors.Join(err, os.RemoveAll(s.dir))
}
