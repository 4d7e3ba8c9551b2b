package operator_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path"
	"strings"
	"sync"
	"testing"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"opgrade.dev/opgrade/examples/widget/operator"
	"opgrade.dev/opgrade/examples/widget/releases"
	"opgrade.dev/opgrade/internal/sandbox"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
	"opgrade.dev/opgrade/internal/testutil/expect"
	"opgrade.dev/opgrade/migration"
	"opgrade.dev/opgrade/migration/migrationtest"
)

var (
	shared  = sandboxtest.Shared{Options: sandbox.Options{NoStandIn: true}}
	install sync.Once
)

func TestMain(m *testing.M) {
	ctrl.SetLogger(logr.Discard())
	os.Exit(shared.Run(m))
}

// cluster has the operator's own release, with spec.colour still in the CRD for the operator to read.
func cluster(t *testing.T) *sandboxtest.Sandbox {
	t.Helper()
	t.Parallel()
	s := shared.Get(t)
	install.Do(func() {
		manifest, err := releases.Manifest(operator.Version)
		expect.NoError(t, err)
		s.KubectlStdin(t, string(manifest), "create", "--warnings-as-errors", "-f", "-")
		s.Kubectl(t, "patch", "crd", "widgets.example.opgrade.dev", "--type=json", "-p",
			`[{"op": "add", "path": "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/colour", "value": {"type": "string"}}]`)
		s.AwaitCRD(t, "crd/widgets.example.opgrade.dev")
		sandboxtest.Eventually(t, func() error {
			_, err := s.TryKubectl(t, widget("probe", "colour: red"), "create", "--dry-run=server", "-f", "-")
			return err
		})
	})
	return s
}

func widget(name, spec string) string {
	return fmt.Sprintf("---\napiVersion: example.opgrade.dev/v1\nkind: Widget\nmetadata: {name: %s}\nspec: {%s}\n", name, spec)
}

// running is one copy of the operator.
type running struct {
	// rendered holds the names of the Deployments that it has tried to write.
	rendered sync.Map
	stop     func()
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

// start runs the operator with only the permissions that its release gives it. An error in its log fails the test.
func start(t *testing.T, s *sandboxtest.Sandbox, namespace, identity string) *running {
	t.Helper()
	r, connection := &running{}, rest.CopyConfig(s.Config)
	connection.QPS = -1
	connection.Impersonate.UserName = "system:serviceaccount:widget-system:widget-operator"
	connection.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(request *http.Request) (*http.Response, error) {
			if strings.Contains(request.URL.Path, "/deployments/") {
				r.rendered.Store(path.Base(request.URL.Path), true)
			}
			return next.RoundTrip(request)
		})
	})
	ctx, cancel := context.WithCancel(t.Context())
	types := runtime.NewScheme()
	expect.NoError(t, scheme.AddToScheme(types))
	mgr, err := ctrl.NewManager(connection, ctrl.Options{
		Scheme:     types,
		Cache:      cache.Options{DefaultNamespaces: map[string]cache.Config{namespace: {}}},
		Metrics:    server.Options{BindAddress: "0"},
		Controller: config.Controller{SkipNameValidation: new(true)},
		Logger: funcr.New(func(_, line string) {
			if ctx.Err() == nil && strings.Contains(line, `"error"=`) {
				t.Errorf("%s logged %s", identity, line)
			}
		}, funcr.Options{}),
	})
	expect.NoError(t, err)
	expect.NoError(t, operator.Setup(mgr, identity))
	var wg sync.WaitGroup
	wg.Go(func() {
		if err := mgr.Start(ctx); err != nil {
			t.Error(err)
		}
	})
	r.stop = func() { cancel(); wg.Wait() }
	t.Cleanup(r.stop)
	return r
}

func TestRules(t *testing.T) {
	rules, err := migration.Parse("rules.yaml", releases.Rules())
	expect.NoError(t, err)
	migrationtest.Run(t, rules, "testdata")
}

func TestSamplesAreMigratedAndRendered(t *testing.T) {
	s := cluster(t)
	s.KubectlStdin(t, string(releases.Samples()), "create", "-f", "-")
	start(t, s, "shop", "widget-system.widget-operator")

	const want = `bespoke 1 gold registry.example.com/shop/own-widget:7
left 2 red registry.example.com/widget/server:2.0.1
right 1 green registry.example.com/widget/server:2.0.1
`
	sandboxtest.Eventually(t, func() error {
		got := s.Kubectl(t, "-n", "shop", "get", "deployments", "-o", `jsonpath={range .items[*]}{.metadata.name} {.spec.replicas} `+
			`{.spec.template.spec.containers[0].env[0].value} {.spec.template.spec.containers[0].image}{"\n"}{end}`)
		if diff := cmp.Diff(want, got); diff != "" {
			return fmt.Errorf("the Deployments (-want +got):\n%s", diff)
		}
		return nil
	})
	s.Kubectl(t, "-n", "shop", "wait", "--for=condition=UpToDate", "widgets", "--all")
}

func TestTwoOperatorsRaceFor200Instances(t *testing.T) {
	const count = 200
	s := cluster(t)
	namespace, deployments := s.Namespace(t), s.Clientset(t).AppsV1()
	var widgets strings.Builder
	for i := range count {
		widgets.WriteString(widget(fmt.Sprint("w", i), "color: red"))
	}
	operators := map[string]*running{"east.widget": start(t, s, namespace, "east.widget"), "west.widget": start(t, s, namespace, "west.widget")}
	s.KubectlStdin(t, widgets.String(), "-n", namespace, "create", "-f", "-")
	sandboxtest.Eventually(t, func() error {
		list, err := deployments.Deployments(namespace).List(t.Context(), metav1.ListOptions{})
		if err == nil && len(list.Items) < count {
			return fmt.Errorf("%d of %d instances are rendered", len(list.Items), count)
		}
		return err
	})
	for _, r := range operators {
		r.stop()
	}

	won := map[string]int{}
	for line := range strings.Lines(s.Kubectl(t, "-n", namespace, "get", "widgets", "-o",
		`jsonpath={range .items[*]}{.metadata.name} {.metadata.labels.opgrade\.dev/owner}{"\n"}{end}`)) {
		name, owner, _ := strings.Cut(strings.TrimSpace(line), " ")
		won[owner]++
		for identity, r := range operators {
			if _, rendered := r.rendered.Load(name); rendered != (identity == owner) {
				t.Errorf("%s is owned by %q; reconciled by %s: %t", name, owner, identity, rendered)
			}
		}
	}
	if t.Log("instances by owner:", won); won["east.widget"]+won["west.widget"] != count {
		t.Error("some instances belong to neither operator")
	}
}
