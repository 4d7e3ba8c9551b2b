package sandbox_test

import (
	"fmt"
	"os"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"opgrade.dev/opgrade/internal/sandbox"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
)

var shared sandboxtest.Shared

func TestMain(m *testing.M) { os.Exit(shared.Run(m)) }

func TestOtherUsersHaveOnlyThePermissionsGranted(t *testing.T) {
	t.Parallel()
	s := shared.Get(t)
	user, err := s.User("reader", "auditors")
	if err != nil {
		t.Fatal(err)
	}
	account, err := s.ServiceAccount("default", "operator")
	if err != nil {
		t.Fatal(err)
	}
	for subject, access := range map[string]sandbox.Access{"--group=auditors": user, "--serviceaccount=default:operator": account} {
		config, err := clientcmd.BuildConfigFromFlags("", access.Kubeconfig)
		if err != nil {
			t.Fatal(err)
		}
		namespace := s.Namespace(t)
		list := func() error {
			_, err := kubernetes.NewForConfigOrDie(config).CoreV1().Secrets(namespace).List(t.Context(), metav1.ListOptions{})
			return err
		}
		if err := list(); !apierrors.IsForbidden(err) {
			t.Errorf("%s: before the grant got %v, want Forbidden", subject, err)
		}
		s.Kubectl(t, "-n", namespace, "create", "role", "read", "--verb=list", "--resource=secrets")
		s.Kubectl(t, "-n", namespace, "create", "rolebinding", "read", "--role=read", subject)
		sandboxtest.Eventually(t, list)
	}
}

// This test is not parallel, because it restarts the shared server.
func TestRestartKeepsObjectsAndBreaksWatches(t *testing.T) {
	s := shared.Get(t)
	namespace := s.Namespace(t)
	s.Kubectl(t, "-n", namespace, "create", "configmap", "kept")
	watch, err := s.Clientset(t).CoreV1().Secrets(namespace).Watch(t.Context(), metav1.ListOptions{})
	if err != nil {
		t.Fatal(err)
	}
	defer watch.Stop()

	if err := s.Restart(t.Context()); err != nil {
		t.Fatal(err)
	}

	sandboxtest.Eventually(t, func() error {
		select {
		case _, open := <-watch.ResultChan():
			if !open {
				return nil
			}
		default:
		}
		return fmt.Errorf("the watch on %s is open", namespace)
	})
	s.Kubectl(t, "-n", namespace, "get", "configmap", "kept")
	s.Kubectl(t, "-n", namespace, "create", "deployment", "after", "--image=example.com/operator:1")
	s.Kubectl(t, "-n", namespace, "rollout", "status", "deployment/after", "--timeout=1m")
}
