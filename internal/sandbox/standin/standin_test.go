package standin_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
)

var shared sandboxtest.Shared

func TestMain(m *testing.M) { os.Exit(shared.Run(m)) }

// A workload is the only one in its namespace.
type workload struct {
	t               *testing.T
	namespace, kind string
	version         schema.GroupVersion
	resource        dynamic.ResourceInterface
	client          kubernetes.Interface
}

func newWorkload(t *testing.T, kind string) workload {
	t.Helper()
	s := shared.Get(t)
	w := workload{t: t, namespace: s.Namespace(t), kind: kind, version: schema.GroupVersion{Group: "apps", Version: "v1"}, client: s.Clientset(t)}
	if kind == "Job" {
		w.version.Group = "batch"
	}
	w.resource = dynamic.NewForConfigOrDie(s.Config).Resource(w.version.WithResource(strings.ToLower(kind) + "s")).Namespace(w.namespace)
	return w
}

// apply applies the workload, with any extra lines added to its spec.
func (w workload) apply(image string, spec ...string) {
	w.t.Helper()
	restartPolicy := "Never"
	if w.kind != "Job" {
		restartPolicy, spec = "Always", append(spec, "selector: {matchLabels: {app: operator}}")
	}
	manifest := fmt.Sprintf(`{apiVersion: %s, kind: %s, metadata: {name: operator}, spec: {
		template: {metadata: {labels: {app: operator}}, spec: {restartPolicy: %s, containers: [{name: main, image: %q}]}}, %s}}`,
		w.version, w.kind, restartPolicy, image, strings.Join(spec, ", "))
	_, err := w.resource.Patch(w.t.Context(), "operator", types.ApplyPatchType, []byte("---\n"+manifest), metav1.PatchOptions{FieldManager: "test"})
	if err != nil {
		w.t.Fatal(err)
	}
}

// await returns the workload once the stand-in has answered its generation.
func (w workload) await(want status.Status) *unstructured.Unstructured {
	w.t.Helper()
	var live *unstructured.Unstructured
	sandboxtest.Eventually(w.t, func() (err error) {
		if live, err = w.resource.Get(w.t.Context(), "operator", metav1.GetOptions{}); err != nil {
			return err
		}
		_, started, _ := unstructured.NestedString(live.Object, "status", "startTime")
		if !started && count(live, "observedGeneration") != live.GetGeneration() {
			return fmt.Errorf("generation %d is not observed: %v", live.GetGeneration(), live.Object["status"])
		}
		return nil
	})
	if got, err := status.Compute(live); err != nil || got.Status != want {
		w.t.Fatalf("kstatus says %+v, %v; want %s", got, err, want)
	}
	return live
}

func count(live *unstructured.Unstructured, field string) int64 {
	n, _, _ := unstructured.NestedInt64(live.Object, "status", field)
	return n
}

func (w workload) pods() []corev1.Pod {
	w.t.Helper()
	pods, err := w.client.CoreV1().Pods(w.namespace).List(w.t.Context(), metav1.ListOptions{LabelSelector: "app=operator"})
	if err != nil {
		w.t.Fatal(err)
	}
	return pods.Items
}

func (w workload) expectPod(image, reason string) {
	w.t.Helper()
	pods := w.pods()
	if len(pods) != 1 {
		w.t.Fatalf("got %d Pods, want 1", len(pods))
	}
	got, err := json.Marshal(pods[0].Status)
	if err != nil || pods[0].Spec.Containers[0].Image != image || !strings.Contains(string(got), `"reason":"`+reason+`"`) {
		w.t.Errorf("the Pod runs %s with the status %s, %v; want %s and %s", pods[0].Spec.Containers[0].Image, got, err, image, reason)
	}
}

func TestWorkloadsBecomeReadyByStatusAlone(t *testing.T) {
	for _, kind := range []string{"Deployment", "StatefulSet", "DaemonSet", "Job"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			w := newWorkload(t, kind)
			w.apply("operator:1")
			live := w.await(status.CurrentStatus)
			if n := count(live, "readyReplicas") + count(live, "numberReady") + count(live, "succeeded"); n != 1 || len(w.pods()) > 0 {
				t.Errorf("got the status %v and %d Pods", live.Object["status"], len(w.pods()))
			}
			for _, m := range live.GetManagedFields() {
				if m.Manager != "test" && (m.Manager != "kube-controller-manager" || m.Subresource != "status") {
					t.Errorf("%s wrote to the subresource %q", m.Manager, m.Subresource)
				}
			}
		})
	}
}

func TestFailingRolloutUntilFixed(t *testing.T) {
	for _, test := range []struct {
		name, kind, ready string
		spec              []string
		stillReady        int64
	}{
		{"RollingUpdate", "Deployment", "readyReplicas", []string{"replicas: 3"}, 3},
		{"Recreate", "Deployment", "readyReplicas", []string{"replicas: 3", "strategy: {type: Recreate}"}, 0},
		{"StatefulSet", "StatefulSet", "readyReplicas", []string{"replicas: 3"}, 2},
		{"DaemonSet", "DaemonSet", "numberReady", nil, 0},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			w := newWorkload(t, test.kind)
			w.apply("operator:1", test.spec...)
			w.await(status.CurrentStatus)
			for image, reason := range map[string]string{
				"operator:broken": "ImagePullBackOff", "operator:crashloop": "CrashLoopBackOff", "operator:unschedulable": "Unschedulable",
			} {
				w.apply(image, test.spec...)
				if got := count(w.await(status.InProgressStatus), test.ready); got != test.stillReady {
					t.Errorf("%s: %d are ready, want %d", image, got, test.stillReady)
				}
				w.expectPod(image, reason)
			}
			w.apply("operator:2", test.spec...)
			w.await(status.CurrentStatus)
			if n := len(w.pods()); n > 0 {
				t.Errorf("%d Pods are left", n)
			}
		})
	}
}

func TestFailingDeploymentPassesItsDeadline(t *testing.T) {
	t.Parallel()
	w := newWorkload(t, "Deployment")
	w.apply("operator:broken", "progressDeadlineSeconds: 1")
	shared.Get(t).Kubectl(t, "-n", w.namespace, "wait", "deployment/operator", "--for=condition=Progressing=False", "--timeout=1m")
	w.await(status.FailedStatus)
	w.apply("operator:crashloop", "progressDeadlineSeconds: 600")
	w.await(status.InProgressStatus)
}

func TestNoReplicasNothingFails(t *testing.T) {
	for _, kind := range []string{"Deployment", "StatefulSet"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			w := newWorkload(t, kind)
			w.apply("operator:broken", "replicas: 1")
			w.await(status.InProgressStatus)
			w.apply("operator:broken", "replicas: 0")
			if live := w.await(status.CurrentStatus); count(live, "replicas") != 0 || len(w.pods()) > 0 {
				t.Errorf("got the status %v and %d Pods", live.Object["status"], len(w.pods()))
			}
		})
	}
}

func TestFailingJobStaysActiveAndItsPodGoesWithIt(t *testing.T) {
	t.Parallel()
	w := newWorkload(t, "Job")
	w.apply("migrate:crashloop")
	// kstatus calls a Job current as soon as it has started.
	if live := w.await(status.CurrentStatus); count(live, "active") != 1 || count(live, "succeeded") != 0 {
		t.Errorf("got the status %v", live.Object["status"])
	}
	w.expectPod("migrate:crashloop", "CrashLoopBackOff")

	background := metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}
	if err := w.resource.Delete(t.Context(), "operator", background); err != nil {
		t.Fatal(err)
	}
	sandboxtest.Eventually(t, func() error {
		if n := len(w.pods()); n > 0 {
			return fmt.Errorf("%d Pods are left", n)
		}
		return nil
	})
}

func TestNamespaceGoesWithItsObjects(t *testing.T) {
	t.Parallel()
	w := newWorkload(t, "Deployment")
	w.apply("operator:broken")
	w.await(status.InProgressStatus)
	namespaces := w.client.CoreV1().Namespaces()
	if err := namespaces.Delete(t.Context(), w.namespace, metav1.DeleteOptions{}); err != nil {
		t.Fatal(err)
	}
	sandboxtest.Eventually(t, func() error {
		if _, err := namespaces.Get(t.Context(), w.namespace, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
			return fmt.Errorf("namespace %s is still there", w.namespace)
		}
		return nil
	})
	if _, err := w.resource.Get(t.Context(), "operator", metav1.GetOptions{}); !apierrors.IsNotFound(err) || len(w.pods()) > 0 {
		t.Errorf("getting the Deployment gave %v, and %d Pods are left", err, len(w.pods()))
	}
}
