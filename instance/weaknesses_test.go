package instance_test

// Each test here is a way in which the OpenTelemetry operator (O) or the Jaeger operator (J) goes wrong
// when it upgrades its instances.

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"opgrade.dev/opgrade/instance"
	"opgrade.dev/opgrade/internal/testutil/expect"
	"opgrade.dev/opgrade/migration"
)

// upgrade runs the operator of a version until it has brought an instance to want.
func (l *lab) upgrade(version, name string, want state) {
	l.t.Helper()
	op := l.start(version)
	op.drain()
	l.await(name, want)
	op.stop()
}

// https://github.com/open-telemetry/opentelemetry-operator/issues/4430
func TestO1RolledBackOperatorStillReconciles(t *testing.T) {
	l := newLab(t)
	l.create("a", "1.0.0", v1Spec)
	l.upgrade("3.0.0", "a", v3().current())

	op := l.start("2.0.0")
	l.await("a", v3().settled("3.0.0", instance.ReasonNewerThanOperator))
	op.drain()
	l.patch("a", "spec: {color: blue}")
	blue := v3()
	blue.Color = "blue"
	op.awaitShown("a", v3(), blue)
	expect.NoError(t, differ("requests", []string{"PATCH status"}, op.sent("a")))
	expect.NoError(t, differ("event", "Warning", l.awaitEvent("a", instance.ReasonNewerThanOperator).Type))
}

// The operator dies before each of its writes, and after each without hearing the answer.
func TestO2KilledOperatorLosesNothingAndRepeatsNoStep(t *testing.T) {
	t.Parallel()
	for fatal := 1; fatal <= 2; fatal++ {
		for _, arrives := range []bool{false, true} {
			t.Run(fmt.Sprintf("write %d arrives %t", fatal, arrives), func(t *testing.T) {
				l := newLab(t)
				l.create("a", "1.0.0", v1Spec)
				killed, dead := l.operator(), make(chan struct{})
				var writes atomic.Int32
				killed.intercept = func(send func() (*http.Response, error)) (*http.Response, error) {
					n := int(writes.Add(1))
					if n < fatal {
						return send()
					}
					if n == fatal {
						defer close(dead)
					}
					if n == fatal && arrives {
						if response, err := send(); err == nil {
							_ = response.Body.Close()
						}
					}
					return nil, errors.New("killed")
				}
				killed.start(instance.Options{Version: "3.0.0"})
				await(t, dead)
				killed.stop()

				left := stateOf(l.get("a"))
				left.Status, left.Reason = "", ""
				if left != v1() && left != v3() {
					t.Errorf("the instance was left half migrated: %+v", left)
				}
				l.upgrade("3.0.0", "a", v3().current())
			})
		}
	}
}

func TestO3ConcurrentEditIsNotLost(t *testing.T) {
	l := newLab(t)
	l.create("a", "1.0.0", v1Spec)
	op := l.operator()
	var once sync.Once
	op.intercept = func(send func() (*http.Response, error)) (*http.Response, error) {
		once.Do(func() { l.patch("a", "spec: {colour: blue, port: '443'}") })
		return send()
	}
	op.start(instance.Options{Version: "3.0.0"})
	want := state{Version: "3.0.0", Color: "blue", Port: ":443", Image: "gadget:3.0.0"}
	l.await("a", want.current())
	op.awaitShown("a", want)
}

func TestO4RestoreWithoutStatusSkipsNoStep(t *testing.T) {
	l := newLab(t)
	l.create("a", "", "{colour: red, port: '80'}")
	l.upgrade("1.0.0", "a", v1().current())
	backup := l.get("a")
	expect.NoError(t, l.client.Delete(t.Context(), backup))
	backup.SetResourceVersion("")
	expect.NoError(t, l.client.Create(t.Context(), backup))
	expect.NoError(t, differ("restored", v1(), stateOf(backup)))

	l.upgrade("3.0.0", "a", v3().current())
}

// https://github.com/jaegertracing/jaeger-operator/issues/1702
func TestO4AuthorChoosesWhatNoVersionMeans(t *testing.T) {
	l := newLab(t)
	l.create("a", "", v1Spec)
	l.operator().start(instance.Options{Version: "3.0.0", Unversioned: "1.0.0"})
	l.await("a", v3().current())
}

// https://github.com/open-telemetry/opentelemetry-operator/issues/3911
func TestO4OldManifestAppliedAgainIsNoticed(t *testing.T) {
	l := newLab(t)
	l.create("a", "1.0.0", v1Spec)
	op := l.start("3.0.0")
	l.await("a", v3().current())

	l.patch("a", "{metadata: {annotations: {opgrade.dev/version: 1.0.0}}, spec: {colour: red, color: null, port: '80', image: 'gadget:1.0.0'}}")
	op.drain()
	want := v1()
	want.Status, want.Reason = "3.0.0", instance.ReasonReverted
	l.await("a", want)
}

func TestO5StrategyNoneHoldsTheImage(t *testing.T) {
	l := newLab(t)
	l.create("filled", "", "{upgradeStrategy: None, colour: red, port: '80'}")
	l.upgrade("1.0.0", "filled", v1().current())
	l.create("empty", "1.0.0", "{upgradeStrategy: None, colour: red, port: '80'}")

	op := l.start("3.0.0")
	op.awaitShown("filled", v1())
	op.awaitShown("empty", v1())
	l.await("empty", state{Colour: "red", Port: "80"}.settled("1.0.0", "StrategyNone"))
}

// https://github.com/open-telemetry/opentelemetry-operator/issues/598
func TestO5MigratingUnderAPinnedImageWarns(t *testing.T) {
	l := newLab(t)
	l.create("a", "1.0.0", "{colour: red, image: 'mine:100%d'}")
	l.start("3.0.0")
	l.await("a", state{Version: "3.0.0", Color: "red", Image: "mine:100%d"}.current())
	if event := l.awaitEvent("a", "MigrationWarning"); event.Type != "Warning" || !strings.Contains(event.Note, `"mine:100%d"`) {
		t.Errorf("event: %s %s", event.Type, event.Note)
	}
}

func TestO6FieldsThatTheTypeLacksSurvive(t *testing.T) {
	l := newLab(t)
	l.create("a", "1.0.0", v1Spec)
	l.patch("a", "spec: {extra: {logs: {level: debug}, hosts: [a, b], big: 9007199254740993}}")
	l.patchStatus("a", `{"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True", "severity": "Info"}]}}`)
	before := l.get("a")

	l.upgrade("3.0.0", "a", v3().current())
	after := l.get("a")
	for _, path := range [][]string{{"spec", "extra"}, {"status", "phase"}} {
		want, _, _ := unstructured.NestedFieldNoCopy(before.Object, path...)
		got, found, _ := unstructured.NestedFieldNoCopy(after.Object, path...)
		expect.NoError(t, errors.Join(differ("found", true, found), differ(strings.Join(path, "."), want, got)))
	}
	expect.NoError(t, differ("Ready", condition(before, "Ready"), condition(after, "Ready")))
}

func (l *lab) patchStatus(name, patch string) {
	l.t.Helper()
	expect.NoError(l.t, l.client.Status().Patch(l.t.Context(), l.object(name), client.RawPatch(types.MergePatchType, []byte(patch))))
}

// https://github.com/open-telemetry/opentelemetry-operator/issues/3515
func TestO8FailedStepChangesNothingAndSaysWhy(t *testing.T) {
	l := newLab(t)
	l.create("a", "", "{colour: red, port: bad}")
	broken := v1()
	broken.Port = "bad"
	l.upgrade("1.0.0", "a", broken.current())

	op := l.start("3.0.0")
	l.await("a", broken.settled("1.0.0", instance.ReasonMigrationFailed))
	const why = "step 2.0.0"
	got := condition(l.get("a"), instance.ConditionUpToDate)
	if message := fmt.Sprint(got["message"]); got["status"] != "False" || !strings.Contains(message, why) || !strings.Contains(message, "not a number") {
		t.Errorf("condition: %v", got)
	}
	if event := l.awaitEvent("a", instance.ReasonMigrationFailed); !strings.Contains(event.Note, why) {
		t.Errorf("event: %s", event.Note)
	}

	l.patch("a", "spec: {port: '80'}")
	l.await("a", v3().current())
	op.awaitShown("a", v3())
}

func TestO9DefaultsAreToldFromChoices(t *testing.T) {
	l := newLab(t)
	l.create("edited", "", "{port: '80'}")
	l.create("pinned", "", "{image: 'gadget:1.0.0'}")
	l.upgrade("1.0.0", "edited", state{Version: "1.0.0", Port: "80", Image: "gadget:1.0.0"}.current())
	l.patch("edited", "spec: {colour: red}") // An edit that comes before the new operator does.

	l.start("3.0.0")
	l.await("edited", v3().current())
	l.await("pinned", state{Version: "3.0.0", Image: "gadget:1.0.0"}.current())
}

func TestO9FailedWriteIsRetriedWithNoRestart(t *testing.T) {
	l := newLab(t)
	l.create("a", "1.0.0", v1Spec)
	op := l.operator()
	var writes atomic.Int32
	op.intercept = func(send func() (*http.Response, error)) (*http.Response, error) {
		if writes.Add(1) <= 4 {
			return nil, errors.New("the network is down")
		}
		return send()
	}
	op.start(instance.Options{Version: "3.0.0"})
	l.await("a", v3().current())
}

func TestJ1DownAndUpAgainReplaysNoStep(t *testing.T) {
	l := newLab(t)
	l.create("a", "1.0.0", v1Spec)
	l.upgrade("2.0.0", "a", v2().current())
	l.upgrade("1.0.0", "a", v2().settled("2.0.0", instance.ReasonNewerThanOperator))
	l.upgrade("3.0.0", "a", v3().current())
}

func TestJ4NothingIsRenderedBeforeTheMigrationIsStored(t *testing.T) {
	l := newLab(t)
	l.create("a", "1.0.0", v1Spec)
	op := l.operator()
	op.then = func(ctx context.Context, _ client.Client, o client.Object) error {
		live := l.object(o.GetName())
		if l.client.Get(ctx, client.ObjectKeyFromObject(o), live) == nil && live.GetAnnotations()[migration.VersionAnnotation] != "3.0.0" {
			t.Errorf("reconciled while the cluster held %+v", stateOf(live))
		}
		return nil
	}
	op.start(instance.Options{Version: "3.0.0"}).drain()
	op.awaitShown("a", v3())
}
