package controller_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"opgrade.dev/opgrade/internal/approval/installplan/olmtest"
	"opgrade.dev/opgrade/internal/cli"
	"opgrade.dev/opgrade/internal/controller"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
)

const (
	// realOLM, if set, is the kubeconfig of a throw-away cluster with OLM, against which the scenarios then run.
	realOLM = "OPGRADE_TEST_OLM"

	home    = "opgrade-system"
	account = "system:serviceaccount:" + home + ":opgrade"
	recheck = time.Second
)

var (
	shared sandboxtest.Shared
	// used is true once something has been installed on the shared sandbox.
	used   atomic.Bool
	common struct {
		once sync.Once
		*site
		// stop ends the controller and OLM's double.
		stop func()
	}
)

func TestMain(m *testing.M) {
	// The scenarios mostly wait, so more of them run at once than there are cores. -parallel still overrides this.
	if err := flag.Set("test.parallel", "8"); err != nil {
		panic(err)
	}
	status := shared.Run(m)
	if common.stop != nil {
		common.stop()
	}
	os.Exit(status)
}

// site is a cluster with OLM and the controller's release.
type site struct {
	*olmtest.OLM
	kubeconfig string
	config     *rest.Config
}

// commonSite returns the cluster that the scenarios share. One controller serves them all, with only the permissions
// of its own service account.
func commonSite(t testing.TB) *site {
	t.Helper()
	sandboxtest.SkipIfShort(t)
	common.once.Do(func() {
		s := &site{kubeconfig: os.Getenv(realOLM)}
		if s.kubeconfig == "" {
			s.kubeconfig = shared.Get(t).Kubeconfig
			used.Store(true)
		}
		s.install(t, "--ocm")
		var err error
		if os.Getenv(realOLM) != "" {
			s.OLM, err = olmtest.Real(s.config)
		} else {
			s.OLM, err = olmtest.Start(s.config)
		}
		if err != nil {
			t.Fatal(err)
		}
		stop := launch(asController(s.config), controller.Options{Namespace: home, OCM: true, Recheck: recheck}, func(err error) {
			fmt.Fprintln(os.Stderr, "the controller has stopped:", err) // The test that started it may be over.
		})
		common.stop = func() {
			stop()
			s.Stop()
		}
		common.site = s
	})
	if common.site == nil {
		t.Fatal("the cluster could not be set up")
	}
	return common.site
}

// install does what the manual says: opgrade manifests | opgrade apply opgrade - --yes.
func (s *site) install(t testing.TB, flags ...string) {
	t.Helper()
	var err error
	if s.config, err = clientcmd.BuildConfigFromFlags("", s.kubeconfig); err != nil {
		t.Fatal(err)
	}
	manifests, _ := s.opgrade(t, 0, "", append([]string{"manifests"}, flags...)...)
	s.opgrade(t, 0, manifests, "apply", "opgrade", "-", "--yes")
}

// opgrade runs a command that must end with the given status.
func (s *site) opgrade(t testing.TB, status int, stdin string, args ...string) (stdout, stderr string) {
	t.Helper()
	var out, errOut strings.Builder
	if got := cli.Run(t.Context(), append([]string{"--kubeconfig", s.kubeconfig}, args...), strings.NewReader(stdin), &out, &errOut); got != status {
		t.Fatalf("opgrade %s: status %d, want %d\n%s%s", strings.Join(args, " "), got, status, &out, &errOut)
	}
	return out.String(), errOut.String()
}

func asController(config *rest.Config) *rest.Config {
	config = rest.CopyConfig(config)
	config.Impersonate.UserName = account
	return config
}

// start runs one more controller, until the test ends or stop is called.
func start(t testing.TB, config *rest.Config, options controller.Options) (stop func()) {
	stop = launch(config, options, func(err error) { t.Errorf("controller: %v", err) })
	t.Cleanup(stop)
	return stop
}

// launch runs a controller until stop is called, and stop waits for it to exit. It calls failed if the controller
// exits earlier.
func launch(config *rest.Config, options controller.Options, failed func(error)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	options.Log = logr.Discard()
	var running sync.WaitGroup
	running.Go(func() {
		if err := controller.Run(ctx, config, options); ctx.Err() == nil {
			failed(err)
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}
