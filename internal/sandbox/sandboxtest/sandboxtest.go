// Package sandboxtest gives tests a sandbox, kubectl, a proxy that injects faults,
// and webhooks. Most packages share one sandbox, and give each test a namespace:
//
//	var shared sandboxtest.Shared
//
//	func TestMain(m *testing.M) { os.Exit(shared.Run(m)) }
//
//	func TestSomething(t *testing.T) {
//		t.Parallel()
//		s := shared.Get(t)
//		namespace := s.Namespace(t)
//		s.Kubectl(t, "-n", namespace, "create", "configmap", "settings")
//	}
package sandboxtest

import (
	"context"
	"fmt"
	"os"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"opgrade.dev/opgrade/internal/sandbox"
)

// Sandbox wraps sandbox.Sandbox with methods that fail the test instead of returning errors.
type Sandbox struct {
	*sandbox.Sandbox
}

// SkipIfShort skips a test that needs an API server under "go test -short". New and Shared.Get call it, so only a
// test that starts a server in another way has to.
func SkipIfShort(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("this test needs an API server, which -short leaves out")
	}
}

// New starts a sandbox for one test alone, and stops it when the test ends.
func New(t testing.TB, options sandbox.Options) *Sandbox {
	t.Helper()
	SkipIfShort(t)
	s, err := sandbox.Start(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Stop(); err != nil {
			t.Error(err)
		}
	})
	return &Sandbox{s}
}

// Shared is one sandbox for all the tests of a package. It starts on first use, so tests that do not need it stay fast.
// The zero value is ready to use.
type Shared struct {
	// Options apply when the sandbox starts.
	Options sandbox.Options

	once    sync.Once
	sandbox *sandbox.Sandbox
	err     error
}

// Run runs the tests, stops the sandbox, and returns the exit status for TestMain.
func (s *Shared) Run(m *testing.M) int {
	status := m.Run()
	if s.sandbox == nil {
		return status
	}
	if err := s.sandbox.Stop(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return status
}

// Get returns the sandbox, and starts it if need be.
func (s *Shared) Get(t testing.TB) *Sandbox {
	t.Helper()
	SkipIfShort(t)
	s.once.Do(func() { s.sandbox, s.err = sandbox.Start(context.WithoutCancel(t.Context()), s.Options) })
	if s.err != nil {
		t.Fatal(s.err)
	}
	return &Sandbox{s.sandbox}
}

// Clientset returns the administrator's typed client.
func (s *Sandbox) Clientset(t testing.TB) *kubernetes.Clientset {
	t.Helper()
	client, err := kubernetes.NewForConfig(s.Config)
	if err != nil {
		t.Fatal(err)
	}
	return client
}

// Namespace creates a namespace with a new name, and returns the name.
func (s *Sandbox) Namespace(t testing.TB) string {
	t.Helper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}
	namespace, err := s.Clientset(t).CoreV1().Namespaces().Create(t.Context(), namespace, metav1.CreateOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return namespace.Name
}

// Eventually calls check until it returns nil. After a minute it fails the test with the last error.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	deadline := time.Now().Add(time.Minute)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			t.Fatalf("still, after a minute: %v", err)
		}
		time.Sleep(25 * time.Millisecond)
	}
}

// AwaitCRD waits until CRDs are established. crd is crd/NAME or --filename=FILE. It retries, because kubectl wait fails
// on a CRD that has no conditions yet.
func (s *Sandbox) AwaitCRD(t testing.TB, crd string) {
	t.Helper()
	Eventually(t, func() error {
		_, err := s.TryKubectl(t, "", "wait", "--for=condition=Established", crd)
		return err
	})
}
