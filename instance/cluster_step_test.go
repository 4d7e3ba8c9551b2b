package instance_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"opgrade.dev/opgrade/instance"
	"opgrade.dev/opgrade/internal/testutil/expect"
	"opgrade.dev/opgrade/migration"
)

// portStep writes an instance's port and owner into the ConfigMap of the same name, and takes the color from it.
func portStep(after func() error) instance.ClusterStep {
	return instance.ClusterStep{Version: "2.0.0", Name: "update the ConfigMap", Run: func(ctx context.Context, c client.Client, d *migration.Draft) error {
		other := &unstructured.Unstructured{}
		other.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("ConfigMap"))
		if err := c.Get(ctx, client.ObjectKeyFromObject(d), other); err != nil {
			return err
		}
		stored := &unstructured.Unstructured{}
		stored.SetGroupVersionKind(d.GroupVersionKind())
		return errors.Join(
			c.Get(ctx, client.ObjectKeyFromObject(d), stored),
			unstructured.SetNestedField(d.Object, text(other, "data", "colour"), "spec", "colour"),
			unstructured.SetNestedField(other.Object, text(d.Unstructured, "spec", "port"), "data", "port"),
			unstructured.SetNestedField(other.Object, migration.OwnerOf(stored, ""), "data", "owner"),
			c.Update(ctx, other),
			after(),
		)
	}}
}

func (l *lab) createConfigMap(name string) *corev1.ConfigMap {
	other := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: l.namespace, Name: name}, Data: map[string]string{"colour": "red"},
	}
	expect.NoError(l.t, l.client.Create(l.t.Context(), other))
	return other
}

func TestClusterStepIsRepeatedAfterACrash(t *testing.T) {
	l := newLab(t)
	l.create("a", "1.0.0", "{port: '80'}")
	other, written := l.createConfigMap("a"), make(chan struct{})
	step := portStep(func() error { return nil })
	crashing := step
	crashing.Run = func(ctx context.Context, c client.Client, d *migration.Draft) error {
		err := step.Run(ctx, c, d)
		close(written)
		<-ctx.Done() // The operator dies between the step's write and the instance's.
		return err
	}
	first := l.operator().start(instance.Options{Version: "3.0.0", ClusterSteps: []instance.ClusterStep{crashing}})
	await(t, written)
	first.stop()
	expect.NoError(t, differ("after the crash", state{Version: "1.0.0", Port: "80"}, stateOf(l.get("a"))))
	expect.NoError(t, l.client.Get(t.Context(), client.ObjectKeyFromObject(other), other))
	// The colon shows that the ordinary step of the same version ran first, and the owner that the claim was stored.
	want := map[string]string{"colour": "red", "port": ":80", "owner": l.identity()}
	expect.NoError(t, differ("the ConfigMap", want, other.Data))

	l.operator().start(instance.Options{Version: "3.0.0", ClusterSteps: []instance.ClusterStep{step}})
	l.await("a", v3().current())
	expect.NoError(t, l.client.Get(t.Context(), client.ObjectKeyFromObject(other), other))
	expect.NoError(t, differ("the ConfigMap after the second run", want, other.Data))
}

func TestClusterStepRunsOnlyOnInstancesThatAreDue(t *testing.T) {
	l := newLab(t)
	l.create("unmanaged", "1.0.0", "{managementState: unmanaged}")
	l.create("held", "1.0.0", "{upgradeStrategy: none}")
	l.create("past", "2.0.0", "{}")
	l.create("due", "1.0.0", "{port: '80'}")
	for _, name := range []string{"unmanaged", "held", "past"} {
		l.createConfigMap(name)
	}
	var runs atomic.Int32
	step := portStep(func() error { runs.Add(1); return nil })
	op := l.operator().start(instance.Options{Version: "3.0.0", ClusterSteps: []instance.ClusterStep{step}})
	l.awaitEvent("due", instance.ReasonMigrationFailed) // Its ConfigMap is missing.
	op.drain()
	expect.NoError(t, differ("runs", 0, runs.Load()))
	l.createConfigMap("due")
	l.patch("due", "metadata: {labels: {retry: now}}")
	l.await("due", v3().current())
}

func TestClusterStepRunsOnAFileThatWasRevertedInGit(t *testing.T) {
	l := newLab(t)
	l.create("a", "3.0.0", "{color: red, port: ':80'}")
	step := instance.ClusterStep{Version: "2.0.0", Run: func(_ context.Context, _ client.Client, d *migration.Draft) error {
		return unstructured.SetNestedField(d.Object, "green", "spec", "colour")
	}}
	op := l.operator().start(instance.Options{Version: "3.0.0", GitOps: true, ClusterSteps: []instance.ClusterStep{step}})
	op.awaitShown("a", v3())
	l.patch("a", "{metadata: {annotations: {opgrade.dev/version: 1.0.0}}, spec: {color: null, port: '80'}}")
	green := v3()
	green.Color = "green"
	op.awaitShown("a", v3(), green)
}
