package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// patience is generous because test packages start their servers side by side.
const patience = 3 * time.Minute

// controlPlane is envtest's etcd and API server, each on a watchdog.
type controlPlane struct {
	env             *envtest.Environment
	dir             string
	etcd, apiServer *watchdog
	log             *os.File
}

func newControlPlane(dir string, programs programs) *controlPlane {
	p := &controlPlane{
		dir:       dir,
		etcd:      newWatchdog(dir, programs.etcd),
		apiServer: newWatchdog(dir, programs.apiServer),
	}
	apiServer := &envtest.APIServer{Path: p.apiServer.path, CertDir: dir}
	apiServer.Configure().
		// etcd 3.4 cannot serve streaming lists, and informers then lag by up to a minute.
		Set("feature-gates", "WatchList=false").
		// Without these two the server needs a default route.
		Set("advertise-address", "127.0.0.1").
		Set("endpoint-reconciler-type", "none").
		// Calls to a webhook's Service stay on this machine.
		Set("service-cluster-ip-range", "127.10.0.0/16").
		// No controller creates default service accounts or releases volumes' finalizers.
		Set("disable-admission-plugins", "ServiceAccount,StorageObjectInUseProtection")
	etcd := &envtest.Etcd{Path: p.etcd.path, DataDir: filepath.Join(dir, "data")}
	etcd.Configure().Set("unsafe-no-fsync", "true")
	p.env = &envtest.Environment{
		ControlPlane: envtest.ControlPlane{APIServer: apiServer, Etcd: etcd},
		// Unset, an environment variable could point the sandbox at the user's cluster.
		UseExistingCluster:       new(false),
		ControlPlaneStartTimeout: patience,
		ControlPlaneStopTimeout:  patience,
	}
	return p
}

// silenceEnvtest keeps controller-runtime from printing a stack trace for want of
// a logger. It has no effect if the program has set one.
func silenceEnvtest() {
	log.SetLogger(logr.Discard())
}

// start returns the administrator's configuration. Call stop even if it fails.
func (p *controlPlane) start(ctx context.Context) (*rest.Config, error) {
	var err error
	if p.log, err = os.Create(filepath.Join(p.dir, "log")); err != nil {
		return nil, err
	}
	p.env.ControlPlane.Etcd.Err, p.env.ControlPlane.APIServer.Err = p.log, p.log
	if err := errors.Join(p.etcd.hold(), p.apiServer.hold()); err != nil {
		return nil, err
	}
	err = p.launch(ctx, func() error {
		_, err := p.env.Start()
		return err
	})
	return p.env.Config, err
}

func (p *controlPlane) restartAPIServer(ctx context.Context) error {
	apiServer := p.env.ControlPlane.APIServer
	p.apiServer.release()
	if err := ignoreGone(apiServer.Stop()); err != nil {
		return err
	}
	if err := p.apiServer.hold(); err != nil {
		return err
	}
	return p.launch(ctx, apiServer.Start)
}

// launch calls start and waits until the API server is ready. envtest takes no
// context, but gives up as soon as its processes die.
func (p *controlPlane) launch(ctx context.Context, start func() error) error {
	spare := context.AfterFunc(ctx, p.kill)
	err := start()
	if err == nil {
		err = p.waitUntilReady(ctx)
	}
	if !spare() || ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		return fmt.Errorf("%w; the log ends:\n%s", err, p.logTail())
	}
	return nil
}

func (p *controlPlane) waitUntilReady(ctx context.Context) error {
	client, err := discovery.NewDiscoveryClientForConfig(p.env.Config)
	if err != nil {
		return err
	}
	return wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, patience, true, func(ctx context.Context) (bool, error) {
		return client.RESTClient().Get().AbsPath("/readyz").Do(ctx).Error() == nil, nil
	})
}

func (p *controlPlane) logTail() string {
	data, err := os.ReadFile(p.log.Name())
	if err != nil {
		return err.Error()
	}
	lines := strings.Split(strings.TrimSpace(string(data)), "\n")
	return strings.Join(lines[max(0, len(lines)-10):], "\n")
}

func (p *controlPlane) kill() {
	p.apiServer.release()
	p.etcd.release()
}

// stop kills first: there is nothing to save, and a graceful shutdown waits for open watches.
func (p *controlPlane) stop() error {
	p.kill()
	err := ignoreGone(p.env.Stop())
	if p.log != nil {
		err = errors.Join(err, p.log.Close())
	}
	return err
}

// ignoreGone drops the error from signalling a process that has just died.
// macOS answers EPERM for one that has yet to be reaped.
func ignoreGone(err error) error {
	if errors.Is(err, os.ErrProcessDone) || errors.Is(err, syscall.ESRCH) || errors.Is(err, syscall.EPERM) {
		return nil
	}
	return err
}
