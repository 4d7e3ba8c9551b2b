package sandboxtest_test

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"opgrade.dev/opgrade/internal/sandbox"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
)

var shared = sandboxtest.Shared{Options: sandbox.Options{NoStandIn: true}}

func TestMain(m *testing.M) { os.Exit(shared.Run(m)) }

// A fixture reaches one namespace's ConfigMaps both through a proxy and directly.
type fixture struct {
	*sandboxtest.Proxy
	t               *testing.T
	namespace       string
	proxied, direct typedcorev1.ConfigMapInterface
}

func newFixture(t *testing.T, hook sandboxtest.Hook) fixture {
	t.Helper()
	s := shared.Get(t)
	f := fixture{Proxy: sandboxtest.NewProxy(t, s.Config, hook), t: t, namespace: s.Namespace(t)}
	f.proxied = kubernetes.NewForConfigOrDie(f.Config).CoreV1().ConfigMaps(f.namespace)
	f.direct = s.Clientset(t).CoreV1().ConfigMaps(f.namespace)
	return f
}

func (f fixture) create(client typedcorev1.ConfigMapInterface, name string, dryRun ...string) error {
	_, err := client.Create(f.t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{DryRun: dryRun})
	return err
}

func (f fixture) exists(name string) bool {
	_, err := f.direct.Get(f.t.Context(), name, metav1.GetOptions{})
	return err == nil
}

func (f fixture) watch() watch.Interface {
	f.t.Helper()
	w, err := f.proxied.Watch(f.t.Context(), metav1.ListOptions{ResourceVersion: "0"})
	if err != nil {
		f.t.Fatal(err)
	}
	f.t.Cleanup(w.Stop)
	return w
}

// next returns the name of the next event's ConfigMap, or "" if the watch has ended.
func next(t *testing.T, w watch.Interface) string {
	t.Helper()
	select {
	case event := <-w.ResultChan():
		if configMap, ok := event.Object.(*corev1.ConfigMap); ok {
			return configMap.Name
		}
	case <-time.After(time.Minute):
		t.Fatal("the watch neither ended nor sent an event")
	}
	return ""
}

func TestOnlyRealWritesCount(t *testing.T) {
	t.Parallel()
	f, ctx := newFixture(t, nil), t.Context()
	dryRun := metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}
	inJSON := dynamic.NewForConfigOrDie(f.Config).Resource(corev1.SchemeGroupVersion.WithResource("configmaps")).Namespace(f.namespace)
	review := &authorizationv1.SelfSubjectRulesReview{Spec: authorizationv1.SelfSubjectRulesReviewSpec{Namespace: f.namespace}}
	_, reviewErr := kubernetes.NewForConfigOrDie(f.Config).AuthorizationV1().SelfSubjectRulesReviews().Create(ctx, review, metav1.CreateOptions{})
	_, listErr := f.proxied.List(ctx, metav1.ListOptions{})
	err := errors.Join(reviewErr, listErr,
		f.create(f.proxied, "a", metav1.DryRunAll), f.create(f.proxied, "a"),
		f.proxied.Delete(ctx, "a", dryRun), inJSON.Delete(ctx, "a", dryRun), f.proxied.Delete(ctx, "a", metav1.DeleteOptions{}))
	if err != nil {
		t.Fatal(err)
	}
	want := fmt.Sprintf("[POST %s DELETE %[1]s/a]", "/api/v1/namespaces/"+f.namespace+"/configmaps")
	if diff := cmp.Diff(want, fmt.Sprint(f.Writes())); diff != "" || len(f.Requests()) != 7 {
		t.Errorf("%d requests, want 7; writes (-want +got):\n%s", len(f.Requests()), diff)
	}
}

func TestKubeconfigLeadsThroughTheProxy(t *testing.T) {
	t.Parallel()
	f := newFixture(t, nil)
	shared.Get(t).Kubectl(t, "--kubeconfig", f.Kubeconfig, "-n", f.namespace, "create", "configmap", "a")
	if len(f.Writes()) != 1 || !f.exists("a") {
		t.Errorf("writes: %v; the ConfigMap exists: %t", f.Writes(), f.exists("a"))
	}
}

func TestAnswer(t *testing.T) {
	for code, test := range map[int]struct {
		expected func(error) bool
		writes   int
	}{
		http.StatusConflict:            {apierrors.IsAlreadyExists, 1},
		http.StatusInternalServerError: {apierrors.IsInternalError, 1},
		http.StatusTooManyRequests:     {func(err error) bool { return err == nil }, 2},
	} {
		t.Run(http.StatusText(code), func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, sandboxtest.AtWrite(1, sandboxtest.Answer(code)))
			err := f.create(f.proxied, "a")
			if !test.expected(err) || len(f.Writes()) != test.writes || f.exists("a") != (err == nil) {
				t.Errorf("got %v after the writes %v; the ConfigMap exists: %t", err, f.Writes(), f.exists("a"))
			}
		})
	}
}

func TestCut(t *testing.T) {
	for acted, action := range map[bool]sandboxtest.Action{false: sandboxtest.CutBefore(), true: sandboxtest.CutAfter()} {
		t.Run(fmt.Sprintf("the server acts: %t", acted), func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, sandboxtest.AtWrite(2, action))
			w := f.watch()
			if err := f.create(f.proxied, "before"); err != nil || f.WasCut() {
				t.Fatalf("the first write gave %v; cut: %t", err, f.WasCut())
			}
			if err := f.create(f.proxied, "at"); err == nil || !f.WasCut() || f.exists("at") != acted {
				t.Errorf("the second write gave %v; cut: %t; the ConfigMap exists: %t", err, f.WasCut(), f.exists("at"))
			}
			_, readErr := f.proxied.Get(t.Context(), "before", metav1.GetOptions{})
			if err := f.create(f.proxied, "after"); err == nil || readErr == nil || f.exists("after") {
				t.Errorf("after the cut a write gave %v and a read %v", err, readErr)
			}
			for name := next(t, w); name != ""; name = next(t, w) {
				t.Log("seen before the watch ended:", name)
			}
			f.Reset(nil)
			if err := f.create(f.proxied, "after"); err != nil || len(f.Requests()) != 1 {
				t.Errorf("after Reset got %v and the requests %v", err, f.Requests())
			}
		})
	}
}

func TestFirstRunsBeforeTheServerActs(t *testing.T) {
	t.Parallel()
	f := newFixture(t, nil)
	f.Reset(sandboxtest.AtWrite(1, sandboxtest.First(func() {
		if err := f.create(f.direct, "a"); err != nil {
			t.Error(err)
		}
	})))
	if err := f.create(f.proxied, "a"); !apierrors.IsAlreadyExists(err) {
		t.Errorf("got %v, want AlreadyExists", err)
	}
}

func TestWatchesStreamUntilDropped(t *testing.T) {
	t.Parallel()
	f := newFixture(t, sandboxtest.Once(func(r sandboxtest.Request) bool { return r.Watch }, sandboxtest.DropWatch()))
	dropped, open := f.watch(), f.watch()
	if err := f.create(f.direct, "a"); err != nil {
		t.Fatal(err)
	}
	got := []string{next(t, dropped), next(t, open)}
	f.DropWatches()
	got = append(got, next(t, open), next(t, f.watch()))
	if diff := cmp.Diff([]string{"", "a", "", "a"}, got); diff != "" {
		t.Errorf("events (-want +got):\n%s", diff)
	}
}
