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

// startStopTimeout is long because test packages start their servers in parallel.
const startStopTimeout = 3 * time.Minute

// controlPlane is envtest's etcd and API server, each run under a watchdog.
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
		// Without these two flags, the server fails on a machine that has no default route.
		Set("advertise-address", "127.0.0.1").
		Set("endpoint-reconciler-type", "none").
		// With a loopback range, calls to a webhook's Service stay on this machine.
		Set("service-cluster-ip-range", "127.10.0.0/16").
		// These plugins need controllers that create default service accounts and remove volume finalizers.
		Set("disable-admission-plugins", "ServiceAccount,StorageObjectInUseProtection")
	etcd := &envtest.Etcd{Path: p.etcd.path, DataDir: filepath.Join(dir, "data")}
	etcd.Configure().Set("unsafe-no-fsync", "true")
	p.env = &envtest.Environment{
		ControlPlane: envtest.ControlPlane{APIServer: apiServer, Etcd: etcd},
		// If this were unset, USE_EXISTING_CLUSTER could point the sandbox at the user's cluster.
		UseExistingCluster:       new(false),
		ControlPlaneStartTimeout: startStopTimeout,
		ControlPlaneStopTimeout:  startStopTimeout,
	}
	return p
}

// silenceEnvtest stops controller-runtime from printing a stack trace because no logger is set. It has no effect if the
// program has already set a logger.
func silenceEnvtest() {
	log.SetLogger(logr.Discard())
}

// start starts etcd and the API server, and returns the administrator's configuration. The caller must call stop even
// if start fails.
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

// launch calls start and waits until the API server is ready. envtest does not take a context, so launch kills the
// processes when ctx ends, which makes envtest return.
func (p *controlPlane) launch(ctx context.Context, start func() error) error {
	stopKill := context.AfterFunc(ctx, p.kill)
	err := start()
	if err == nil {
		err = p.waitUntilReady(ctx)
	}
	if !stopKill() || ctx.Err() != nil {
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
	ready := func(ctx context.Context) (bool, error) {
		return client.RESTClient().Get().AbsPath("/readyz").Do(ctx).Error() == nil, nil
	}
	return wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, startStopTimeout, true, ready)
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

// stop kills the processes without a graceful shutdown, which would wait for open watches. There is no data to save.
func (p *controlPlane) stop() error {
	p.kill()
	err := ignoreGone(p.env.Stop())
	if p.log != nil {
		err = errors.Join(err, p.log.Close())
	}
	return err
}

// ignoreGone ignores the error from signalling a process that has just exited. macOS returns EPERM for a process that
// has not been reaped yet.
func ignoreGone(err error) error {
	if errors.Is(err, os.ErrProcessDone) || errors.Is(err, syscall.ESRCH) || errors.Is(err, syscall.EPERM) {
		return nil
	}
	return err
}
