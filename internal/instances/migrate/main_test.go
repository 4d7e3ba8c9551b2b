package migrate_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/dynamic"

	"opgrade.dev/opgrade/internal/instances/migrate"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
	"opgrade.dev/opgrade/migration"
)

var shared sandboxtest.Shared

func TestMain(m *testing.M) { os.Exit(shared.Run(m)) }

const (
	open       = "{type: object, x-kubernetes-preserve-unknown-fields: true}"
	withStatus = "subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, properties: {spec: " + open + ", status: " + open + "}}}"
)

// lab has a CRD that only one test uses, and a Selection that reaches the CRD's instances through a proxy.
type lab struct {
	migrate.Selection
	t         testing.TB
	sandbox   *sandboxtest.Sandbox
	proxy     *sandboxtest.Proxy
	admin     *cluster.Client
	group     string
	migration migrate.Migration
}

// newLab makes a CRD whose one version has the given fields, and a migration from 1.0.0 to 2.0.0.
func newLab(t testing.TB, version string) *lab {
	l := &lab{t: t, sandbox: shared.Get(t)}
	l.Namespace = l.sandbox.Namespace(t)
	l.group = l.Namespace + ".example.com"
	l.define(version)
	l.sandbox.AwaitCRD(t, "crd/widgets."+l.group)
	l.proxy = sandboxtest.NewProxy(t, l.sandbox.Config, nil)
	l.Client, l.admin = must(cluster.New(l.proxy.Config)), must(cluster.New(l.sandbox.Config))
	sandboxtest.Eventually(t, func() (err error) {
		l.Kind, err = migrate.Find(t.Context(), l.admin, "widgets."+l.group)
		return err
	})
	l.migration = rename(l.group)
	return l
}

func rename(group string) migrate.Migration {
	return migrate.Migration{Target: migration.Target{Version: "2.0.0"}, Rules: must(migration.Parse("rules.yaml", []byte(`
format: 1
group: `+group+`
kind: Widget
steps:
  - version: 2.0.0
    do:
      - {check: "!has(spec.legacy)", message: legacy is gone}
      - {move: spec.colour, to: spec.color}
      - {forEach: "spec.ports[*]", as: port, do: [{move: $port.num, to: $port.number}]}`)))}
}

func (l *lab) define(version string) {
	l.sandbox.KubectlStdin(l.t, fmt.Sprintf(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.%[1]s}
spec:
  group: %[1]s
  scope: Namespaced
  names: {kind: Widget, plural: widgets, shortNames: [wd]}
  versions: [{name: v1, served: true, storage: true, %[2]s}]`, l.group, version), "apply", "-f", "-")
}

func (l *lab) widgets() dynamic.ResourceInterface {
	return l.admin.Dynamic.Resource(l.Kind.GroupVersionResource).Namespace(l.Namespace)
}

func (l *lab) widget(name, version, spec string) *kube.Object {
	o := &kube.Object{Object: data("{apiVersion: " + l.group + "/v1, kind: Widget, metadata: {name: " + name + "}, spec: {" + spec + "}}")}
	if version != "" {
		o.SetAnnotations(map[string]string{migration.VersionAnnotation: version})
	}
	return o
}

func (l *lab) create(objects ...*kube.Object) {
	var group errgroup.Group
	group.SetLimit(cluster.Parallel)
	for _, o := range objects {
		group.Go(func() error {
			_, err := l.widgets().Create(l.t.Context(), o, metav1.CreateOptions{})
			return err
		})
	}
	if err := group.Wait(); err != nil {
		l.t.Fatal(err)
	}
}

func (l *lab) createMany(n int) {
	objects := make([]*kube.Object, n)
	for i := range objects {
		objects[i] = l.widget(fmt.Sprint("w", i), "1.0.0", "colour: red, size: 3")
	}
	l.create(objects...)
}

func (l *lab) get(name string) *kube.Object {
	return must(l.widgets().Get(l.t.Context(), name, metav1.GetOptions{}))
}

func (l *lab) plan() migrate.Items { return must(l.Plan(l.t.Context(), l.migration)) }

func (l *lab) migrate() migrate.Items { return l.Migrate(l.t.Context(), l.migration, l.plan()) }

func (l *lab) patch(name, patch string, more ...string) {
	l.sandbox.Kubectl(l.t, append([]string{"-n", l.Namespace, "patch", "widgets." + l.group, name, "--type=merge", "-p", patch}, more...)...)
}

func outcomes(items migrate.Items) string {
	var words []string
	for _, item := range items {
		words = append(words, item.Before.GetName()+":"+string(item.Outcome))
	}
	return strings.Join(words, " ")
}

func data(text string) map[string]any {
	fields := map[string]any{}
	return must(fields, yaml.Unmarshal([]byte(text), &fields))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func equal(t testing.TB, what string, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func contains(t testing.TB, got any, part string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(got), part) {
		t.Errorf("got %q, want %q in it", fmt.Sprint(got), part)
	}
}
