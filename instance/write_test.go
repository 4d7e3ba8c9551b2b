package instance_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"opgrade.dev/opgrade/instance"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
	"opgrade.dev/opgrade/internal/testutil/expect"
	"opgrade.dev/opgrade/migration"
)

func TestCurrentInstanceCostsNoRequest(t *testing.T) {
	l := newLab(t)
	l.create("a", "1.0.0", v1Spec)
	first := l.start("3.0.0")
	first.drain()
	first.stop()
	expect.NoError(t, differ("the migration's requests", []string{"PATCH object", "PATCH status"}, first.sent("a")))

	op := l.start("3.0.0")
	op.awaitShown("a", v3())
	l.patch("a", "spec: {color: blue, image: mine}")
	op.awaitShown("a", v3(), state{Version: "3.0.0", Color: "blue", Port: ":80", Image: "mine"})
	expect.NoError(t, differ("requests", nil, op.sent("a")))
}

func TestStaleCacheRepeatsNoStepAndNoWrite(t *testing.T) {
	l := newLab(t)
	l.create("a", "1.0.0", v1Spec)
	op, done := l.operator(), make(chan struct{})
	fallBehind := sync.OnceFunc(op.lag.Lock)
	op.intercept = func(send func() (*http.Response, error)) (*http.Response, error) {
		fallBehind()
		return send()
	}
	calls := 0
	op.then = func(context.Context, client.Client, client.Object) error {
		if calls++; calls < 5 {
			return errors.New("try again, while the cache still holds version 1.0.0")
		} else if calls == 5 {
			close(done)
		}
		return nil
	}
	op.start(instance.Options{Version: "3.0.0"})
	await(t, done)
	op.lag.Unlock()
	op.drain()
	l.await("a", v3().current())
	op.awaitShown("a", v3())
	expect.NoError(t, differ("requests", []string{"PATCH object", "PATCH status"}, op.sent("a")))
}

func TestNullThatAStepWritesIsStored(t *testing.T) {
	l := newLab(t)
	l.create("a", "1.0.0", "{colour: red, port: '80', extra: {httpd: null}}")
	l.upgrade("3.0.0", "a", v3().current())
	spec, _ := l.get("a").Object["spec"].(map[string]any)
	expect.NoError(t, differ[any]("spec.extra", map[string]any{"apache": nil}, spec["extra"]))
}

func TestFieldThatTheCRDLacksFailsTheMigration(t *testing.T) {
	l := newLab(t)
	l.kind = "Doodad"
	l.create("a", "1.0.0", "{colour: red}")
	op := l.start("3.0.0")
	if event := l.awaitEvent("a", instance.ReasonMigrationFailed); !strings.Contains(event.Note, `unknown field "spec.color"`) || strings.Contains(event.Note, "gadget:") {
		t.Errorf("event: %s", event.Note)
	}
	l.await("a", state{Version: "1.0.0", Colour: "red"})
	expect.NoError(t, differ("owner", l.identity(), l.get("a").GetLabels()[migration.OwnerLabel]))
	expect.NoError(t, differ("shown", nil, op.saw("a")))
}

func TestResultThatTheServerRefusesChangesNothing(t *testing.T) {
	l := newLab(t)
	l.create("a", "1.0.0", "{colour: ultramarine, port: '80'}")
	l.start("3.0.0")
	l.await("a", state{Colour: "ultramarine", Port: "80"}.settled("1.0.0", instance.ReasonMigrationFailed))
	if message := fmt.Sprint(condition(l.get("a"), instance.ConditionUpToDate)["message"]); !strings.Contains(message, "spec.color") {
		t.Errorf("message: %s", message)
	}
}

func TestCRDWithoutTheFieldsWorksByAnnotationsAndSettles(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"Gizmo", "Doodad"} {
		t.Run(kind, func(t *testing.T) {
			l := newLab(t)
			l.kind = kind
			name := l.namespace // A Gizmo's name is cluster-wide.
			o := l.manifest(name, "", "{colour: red}")
			o.SetAnnotations(map[string]string{migration.VersionAnnotation: "1.0.0", migration.StateAnnotation: "unmanaged"})
			expect.NoError(t, l.client.Create(t.Context(), o))
			op := l.start("2.0.0")
			op.drain()
			l.await(name, state{Version: "1.0.0", Colour: "red"})

			l.patch(name, "metadata: {annotations: {opgrade.dev/management-state: managed}}")
			op.awaitShown(name, state{Version: "2.0.0", Colour: "red", Image: "gadget:2.0.0"})
			op.drain()
			settled := op.sent(name)
			l.patch(name, "metadata: {labels: {poke: again}}")
			l.patch(name, "spec: {colour: blue}")
			op.drain()
			expect.NoError(t, differ("requests", settled, op.sent(name)))
		})
	}
}

func TestReconcilerCanWriteTheObjectThatItIsGiven(t *testing.T) {
	l := newLab(t)
	l.create("a", "1.0.0", v1Spec)
	op := l.operator()
	var first sync.Once
	op.then = func(ctx context.Context, c client.Client, o client.Object) error {
		if o.GetName() != "a" {
			return nil
		}
		first.Do(func() {
			gadget, _ := o.(*Gadget)
			meta.SetStatusCondition(&gadget.Status.Conditions, metav1.Condition{Type: "Ready", Status: "True", Reason: "Running"})
			if err := c.Status().Update(ctx, gadget); err != nil {
				t.Error(err)
			}
		})
		return nil
	}
	op.start(instance.Options{Version: "3.0.0"}).drain()
	l.await("a", v3().current())
	expect.NoError(t, differ[any]("Ready", "True", condition(l.get("a"), "Ready")["status"]))
	expect.NoError(t, differ("requests", []string{"PATCH object", "PATCH status", "PUT status"}, op.sent("a")))
}

func TestReconcilerThatOverwritesTheConditionsMakesNoHotLoop(t *testing.T) {
	l := newLab(t)
	l.create("a", "1.0.0", v1Spec)
	op := l.operator()
	op.then = func(ctx context.Context, c client.Client, o client.Object) error {
		gadget, _ := o.(*Gadget)
		if gadget.Name != "a" || gadget.Status.Conditions == nil {
			return nil
		}
		gadget.Status.Conditions = nil
		return c.Status().Update(ctx, gadget)
	}
	op.start(instance.Options{Version: "3.0.0"}).drain()
	sandboxtest.Eventually(t, func() error {
		before := op.sent("a")
		op.drain()
		return differ("requests", before, op.sent("a"))
	})
}

func TestDeletionWorksWhereReconcilingDoesNot(t *testing.T) {
	l := newLab(t)
	op := l.operator()
	op.then = func(ctx context.Context, c client.Client, o client.Object) error {
		if o.GetDeletionTimestamp() == nil {
			return nil
		}
		o.SetFinalizers(nil)
		return c.Update(ctx, o)
	}
	op.start(instance.Options{Version: "3.0.0"})
	for name, spec := range map[string]string{"unmanaged": "{managementState: unmanaged}", "failing": "{port: bad}"} {
		o := l.manifest(name, "1.0.0", spec)
		o.SetFinalizers([]string{"test.opgrade.dev/cleanup"})
		expect.NoError(t, l.client.Create(t.Context(), o))
		op.drain()
		expect.NoError(t, differ(name+" as shown", nil, op.saw(name)))

		expect.NoError(t, l.client.Delete(t.Context(), o))
		sandboxtest.Eventually(t, func() error {
			return differ(name+" is gone", true, apierrors.IsNotFound(l.client.Get(t.Context(), client.ObjectKeyFromObject(o), o)))
		})
		expect.NoError(t, differ("the version that it was told", "1.0.0", op.saw(name)[0].Version))
	}
}

// https://github.com/streamnative/pulsar-resources-operator/issues/308
func TestGitOpsNeverWritesTheSpec(t *testing.T) {
	l := newLab(t)
	l.create("behind", "1.0.0", v1Spec)
	l.create("untouched", "1.0.0", "{color: red}")
	l.create("new", "", "{color: red, port: ':80'}")
	op := l.operator().start(instance.Options{Version: "3.0.0", GitOps: true})
	op.drain()
	op.awaitShown("behind", v3())
	op.awaitShown("new", v3())
	l.await("behind", v1().settled("1.0.0", instance.ReasonGitBehind))
	l.await("untouched", state{Color: "red"}.settled("1.0.0", instance.ReasonCurrent))
	l.await("new", state{Version: "3.0.0", Color: "red", Port: ":80"}.current())
	for _, name := range []string{"behind", "untouched", "new"} {
		expect.NoError(t, differ(name+"'s generation", 1, l.get(name).GetGeneration()))
	}
	l.awaitEvent("behind", instance.ReasonGitBehind)

	l.patch("behind", "{metadata: {annotations: {opgrade.dev/version: 3.0.0}}, spec: {colour: null, color: red, port: ':80', image: null}}")
	l.await("behind", state{Version: "3.0.0", Color: "red", Port: ":80"}.current())
	op.drain()
	op.awaitShown("behind", v3())
}

func TestGitOpsMigratesARevertedFileInMemory(t *testing.T) {
	l := newLab(t)
	l.create("a", "3.0.0", "{color: red, port: ':80'}")
	op := l.operator().start(instance.Options{Version: "3.0.0", GitOps: true})
	op.awaitShown("a", v3())
	l.patch("a", "{metadata: {annotations: {opgrade.dev/version: 1.0.0}}, spec: {color: null, colour: blue, port: '80'}}")
	blue := v3()
	blue.Color = "blue"
	op.awaitShown("a", v3(), blue)
	l.await("a", state{Version: "1.0.0", Status: "3.0.0", Reason: instance.ReasonGitBehind, Colour: "blue", Port: "80"})
}
