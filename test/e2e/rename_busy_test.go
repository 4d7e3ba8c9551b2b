package e2e

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes"

	"opgrade.dev/opgrade/examples/widget/releases"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
)

// typedOperator keeps updating every Widget, and like any program with Go types drops the fields that its
// version does not know. It runs while its Deployment has replicas, and takes a while to shut down.
type typedOperator struct {
	client    *cluster.Client
	clientset kubernetes.Interface
	namespace string
	widgets   schema.GroupVersionResource
	// updates counts the writes of the old and of the new version.
	updates [2]atomic.Int64
}

const shutdownTime = 700 * time.Millisecond

// wanted returns the pod that the Deployment asks for, or nil.
func (o *typedOperator) wanted(ctx context.Context) *corev1.Pod {
	d, err := o.clientset.AppsV1().Deployments(o.namespace).Get(ctx, o.namespace+"-operator", metav1.GetOptions{})
	if err != nil || *d.Spec.Replicas == 0 {
		return nil
	}
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: d.Name + "-0", Labels: d.Spec.Template.Labels}, Spec: d.Spec.Template.Spec}
}

func (o *typedOperator) run(ctx context.Context) {
	pods := o.clientset.CoreV1().Pods(o.namespace)
	for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		pod := o.wanted(ctx)
		if pod == nil {
			continue
		}
		if _, err := pods.Create(ctx, pod, metav1.CreateOptions{}); err != nil {
			continue
		}
		image := pod.Spec.Containers[0].Image
		running, stop := context.WithCancel(ctx)
		var process sync.WaitGroup
		process.Go(func() { o.update(running, strings.HasSuffix(image, ":2.0.1")) })
		for now := pod; now != nil && now.Spec.Containers[0].Image == image; now = o.wanted(ctx) {
			time.Sleep(20 * time.Millisecond)
		}
		time.Sleep(shutdownTime)
		stop()
		process.Wait()
		_ = pods.Delete(ctx, pod.Name, metav1.DeleteOptions{}) // If it fails, the upgrade times out.
	}
}

func (o *typedOperator) update(ctx context.Context, isNew bool) {
	unknown, count := "color", &o.updates[0]
	if isNew {
		unknown, count = "colour", &o.updates[1]
	}
	widgets := o.client.Dynamic.Resource(o.widgets).Namespace(o.namespace)
	for i := 0; ctx.Err() == nil; i++ {
		widget, err := widgets.Get(ctx, fmt.Sprint("w", i%100), metav1.GetOptions{})
		if err != nil {
			continue
		}
		spec := kube.Map(widget.Object, "spec")
		delete(spec, unknown)
		spec["size"] = kube.Field[int64](spec, "size") + 1
		if _, err := widgets.Update(ctx, widget, metav1.UpdateOptions{}); err == nil {
			count.Add(1)
		}
	}
}

func (o *typedOperator) await(t *testing.T, version int, updates int64) {
	t.Helper()
	sandboxtest.Eventually(t, func() error {
		if n := o.updates[version].Load(); n < updates {
			return fmt.Errorf("the operator has made %d updates, want %d", n, updates)
		}
		return nil
	})
}

// ownWidgetRelease gives a release of the example operator the names of this world.
func (w *world) ownWidgetRelease(version string) string {
	w.t.Helper()
	manifest, err := releases.Manifest(version)
	if err != nil {
		w.t.Fatal(err)
	}
	return w.file(replace(string(manifest), "widget-system", "$NS", "example.opgrade.dev", "$NS.example.com", "widget-operator", "$NS-operator"))
}

func TestRenameKeeps100Of100ValuesWhileATypedOperatorIsBusy(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.apply(w.ownWidgetRelease("1.1.0"))
	var widgets []string
	for i := range 100 {
		widgets = append(widgets, fmt.Sprintf(`{apiVersion: $NS.example.com/v1, kind: Widget, spec: {colour: of-w%d, size: 1},
  metadata: {name: w%[1]d, labels: {opgrade.dev/owner: $NS.$NS-operator}}}`, i))
	}
	w.create(widgets...)

	typed := &typedOperator{client: w.client(), clientset: w.Clientset(t), namespace: w.ns}
	typed.widgets = schema.GroupVersionResource{Group: w.ns + ".example.com", Version: "v1", Resource: "widgets"}
	var node sync.WaitGroup
	node.Go(func() { typed.run(t.Context()) })
	t.Cleanup(node.Wait)
	typed.await(t, 0, 10)
	w.apply(w.ownWidgetRelease("2.0.1"))
	typed.await(t, 1, 100)

	kept := 0
	for o, err := range typed.client.Objects(t.Context(), typed.widgets) {
		if err != nil {
			t.Fatal(err)
		}
		if kube.Field[string](o.Object, "spec", "color") == "of-"+o.GetName() {
			kept++
		}
	}
	if kept != 100 {
		t.Errorf("%d of 100 values were kept", kept)
	}
}
