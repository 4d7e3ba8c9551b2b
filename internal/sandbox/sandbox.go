// Package sandbox runs a throw-away Kubernetes API server and etcd on loopback,
// for the demo and the tests.
//
// The server is real: it validates, defaults, tracks field managers and enforces
// RBAC. Nothing else of a cluster is there. No container runs and no garbage is
// collected, so a foreground deletion never ends; package standin reports
// workloads ready. The user's kubeconfig is neither read nor written.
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
	// Progress is told about slow steps, such as the first installation of the
	// programs. Nil is silent.
	Progress io.Writer
	// NoStandIn leaves workloads without a status and deleted Namespaces terminating.
	NoStandIn bool
}

// Sandbox is a running API server. Its methods are safe for concurrent use.
type Sandbox struct {
	// Access is the administrator's.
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

// Start returns a sandbox that is ready for requests; the caller must Stop it.
// The context bounds only the start. A start that fails or is cancelled leaves
// no process behind, and neither, except on Windows, does a caller that is killed.
//
// The programs come from the folder that KUBEBUILDER_ASSETS names. Without it
// they are installed once into the user's cache.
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
	// A new stand-in is at work at once, where the old one's watches would back off.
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
