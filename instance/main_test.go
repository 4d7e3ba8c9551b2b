package instance_test

import (
	"flag"
	"fmt"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/google/go-cmp/cmp"
	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/yaml"

	"opgrade.dev/opgrade/instance"
	"opgrade.dev/opgrade/internal/sandbox"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
	"opgrade.dev/opgrade/internal/testutil/expect"
	"opgrade.dev/opgrade/migration"
)

var (
	shared      = sandboxtest.Shared{Options: sandbox.Options{NoStandIn: true}}
	installCRDs sync.Once
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // The same cases in every run, unless the command line names another seed.
	log.SetLogger(logr.Discard())
	os.Exit(shared.Run(m))
}

// lab is one test's namespace, and the kind of instance that it works with.
type lab struct {
	t         *testing.T
	config    *rest.Config
	client    client.Client
	namespace string
	kind      string
}

func newLab(t *testing.T) *lab {
	t.Helper()
	t.Parallel()
	s := shared.Get(t)
	installCRDs.Do(func() {
		s.Kubectl(t, "create", "-f", "testdata/crds.yaml")
		s.AwaitCRD(t, "--filename=testdata/crds.yaml")
	})
	config := rest.CopyConfig(s.Config)
	config.QPS = -1
	c, err := client.New(config, client.Options{})
	expect.NoError(t, err)
	return &lab{t: t, config: config, client: c, namespace: s.Namespace(t), kind: "Gadget"}
}

func await(t *testing.T, done <-chan struct{}) {
	t.Helper()
	select {
	case <-done:
	case <-time.After(time.Minute):
		t.Fatal("the operator did not get that far")
	}
}

// identity is that of the lab's operator, unless a test gives it another.
func (l *lab) identity() string { return l.namespace + ".operator" }

func (l *lab) object(name string) *unstructured.Unstructured {
	o := &unstructured.Unstructured{}
	o.SetAPIVersion("test.opgrade.dev/v1")
	o.SetKind(l.kind)
	o.SetNamespace(l.namespace)
	o.SetName(name)
	return o
}

// manifest makes an instance from the YAML of its spec. An empty version leaves the annotation out.
func (l *lab) manifest(name, version, spec string) *unstructured.Unstructured {
	l.t.Helper()
	o, fields := l.object(name), map[string]any{}
	expect.NoError(l.t, yaml.Unmarshal([]byte(spec), &fields))
	o.Object["spec"] = fields
	if version != "" {
		o.SetAnnotations(map[string]string{migration.VersionAnnotation: version})
	}
	return o
}

func (l *lab) create(name, version, spec string) {
	l.t.Helper()
	expect.NoError(l.t, l.client.Create(l.t.Context(), l.manifest(name, version, spec)))
}

func (l *lab) get(name string) *unstructured.Unstructured {
	l.t.Helper()
	o := l.object(name)
	expect.NoError(l.t, l.client.Get(l.t.Context(), client.ObjectKeyFromObject(o), o))
	return o
}

// patch sends a merge patch, given as YAML.
func (l *lab) patch(name, patch string) {
	l.t.Helper()
	encoded, err := yaml.YAMLToJSON([]byte(patch))
	expect.NoError(l.t, err)
	expect.NoError(l.t, l.client.Patch(l.t.Context(), l.object(name), client.RawPatch(types.MergePatchType, encoded)))
}

// state is what tests compare of an instance. For one passed to a reconciler, Version is instance.Version.
type state struct {
	Version, Status, Reason    string
	Colour, Color, Port, Image string
}

func stateOf(o *unstructured.Unstructured) state {
	reason, _ := condition(o, instance.ConditionUpToDate)["reason"].(string)
	return state{
		Version: o.GetAnnotations()[migration.VersionAnnotation], Status: text(o, "status", "version"), Reason: reason,
		Colour: text(o, "spec", "colour"), Color: text(o, "spec", "color"), Port: text(o, "spec", "port"), Image: text(o, "spec", "image"),
	}
}

// settled returns the state expected once the wrapper has stored the instance and written its status.
func (s state) settled(version, reason string) state {
	s.Version, s.Status, s.Reason = version, version, reason
	return s
}

func condition(o *unstructured.Unstructured, name string) map[string]any {
	conditions, _, _ := unstructured.NestedSlice(o.Object, "status", "conditions")
	for _, item := range conditions {
		if c, _ := item.(map[string]any); c["type"] == name {
			return c
		}
	}
	return nil
}

func differ[T any](what string, want, got T) error {
	if diff := cmp.Diff(want, got); diff != "" {
		return fmt.Errorf("%s (-want +got):\n%s", what, diff)
	}
	return nil
}

func (l *lab) await(name string, want state) {
	l.t.Helper()
	sandboxtest.Eventually(l.t, func() error { return differ(name, want, stateOf(l.get(name))) })
}

// awaitEvent returns the first event with a reason that is about an instance.
func (l *lab) awaitEvent(name, reason string) (found eventsv1.Event) {
	l.t.Helper()
	sandboxtest.Eventually(l.t, func() error {
		var events eventsv1.EventList
		expect.NoError(l.t, l.client.List(l.t.Context(), &events, client.InNamespace(l.namespace)))
		for _, found = range events.Items {
			if found.Regarding.Name == name && found.Reason == reason {
				return nil
			}
		}
		return fmt.Errorf("%s has no event %s", name, reason)
	})
	return found
}
