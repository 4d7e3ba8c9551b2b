package bundle

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/sandbox"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/internal/testutil/corpus"
	"opgrade.dev/opgrade/internal/testutil/expect"
)

var shared = sandboxtest.Shared{Options: sandbox.Options{NoStandIn: true}}

func TestMain(m *testing.M) { os.Exit(shared.Run(m)) }

func asJSON(t *testing.T, objects []*kube.Object) string {
	var text strings.Builder
	for _, o := range objects {
		expect.NoError(t, json.NewEncoder(&text).Encode(o.Object))
	}
	return text.String()
}

func TestWebhookAnswersTheAPIServerOverTLS(t *testing.T) {
	t.Parallel()
	s := shared.Get(t)
	namespace := s.Namespace(t)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
			t.Error(err)
			return
		}
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Result: &metav1.Status{Message: "answered at " + r.URL.Path}}
		_ = json.NewEncoder(w).Encode(review)
	}))
	port := server.Listener.Addr().(*net.TCPAddr).Port
	r := rendered(t, Options{Namespace: namespace, Certificates: secretsOf(source.Rendered{})}, "targetPort: 9443\n", fmt.Sprintf("containerPort: %d\n", port))
	k := keysIn(find(t, r, kube.Secret))
	pair, err := tls.X509KeyPair(k.certificate, k.key)
	expect.NoError(t, err)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
	server.StartTLS()
	defer server.Close()
	// No pod runs, so the Service points at this process. The API server still checks the certificate against the Service's name.
	find(t, r, kube.Service).Object["spec"] = map[string]any{"type": "ExternalName", "externalName": "localhost"}
	s.KubectlStdin(t, asJSON(t, r.Release.Objects), "apply", "--server-side", "-f", "-")

	sandboxtest.Eventually(t, func() error {
		_, err := s.TryKubectl(t, `{"apiVersion":"example.com/v1","kind":"Gadget","metadata":{"generateName":"a"}}`, "-n", namespace, "create", "-f", "-")
		if err == nil || !strings.Contains(err.Error(), "denied the request: answered at /validate") {
			return fmt.Errorf("the webhook did not answer: %w", err)
		}
		return nil
	})
}

func TestCorpusBundlesAreAccepted(t *testing.T) {
	t.Parallel()
	folders, _ := filepath.Glob(filepath.Join(corpus.Path(t, "corpus/bundles"), "*", "*"))
	if len(folders) == 0 {
		t.Fatal("no bundles")
	}
	s := shared.Get(t)
	namespace := s.Namespace(t)
	for _, folder := range folders {
		t.Run(filepath.Base(folder), func(t *testing.T) {
			r, err := Loader{}.Load(t.Context(), Options{Namespace: namespace, Certificates: secretsOf(source.Rendered{})}, folder)
			expect.NoError(t, err)
			expect.Equal(t, r.Release.Version, filepath.Base(folder))
			// A dry run keeps the bundles' webhooks, which nothing serves, from refusing the next bundle.
			created := s.KubectlStdin(t, asJSON(t, r.Release.Objects), "apply", "--server-side", "--dry-run=server", "-o", "name", "-f", "-")
			expect.Equal(t, len(strings.Fields(created)), len(r.Release.Objects))
		})
	}
}
