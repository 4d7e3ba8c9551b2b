package sandboxtest_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
)

func asJSON(t *testing.T, value any) []byte {
	t.Helper()
	data, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestAdmissionWebhook(t *testing.T) {
	t.Parallel()
	s := shared.Get(t)
	webhook := sandboxtest.NewAdmissionWebhook(t, func(r *admissionv1.AdmissionRequest) admissionv1.AdmissionResponse {
		return admissionv1.AdmissionResponse{Result: &metav1.Status{Message: "no room for " + r.Name}}
	})
	namespace := s.Namespace(t)
	s.KubectlStdin(t, fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: %s}
webhooks:
- name: deny.example.com
  clientConfig: %s
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}
  rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]
  sideEffects: None
  admissionReviewVersions: [v1]
`, namespace, asJSON(t, webhook.ClientConfig())), "create", "-f", "-")

	refusedWith := func(want string) func() error {
		return func() error {
			_, err := s.TryKubectl(t, "", "-n", namespace, "create", "configmap", "a", "--dry-run=server")
			if got := fmt.Sprint(err); !strings.Contains(got, want) {
				return fmt.Errorf("got %s, want an error with %q", got, want)
			}
			return nil
		}
	}
	sandboxtest.Eventually(t, refusedWith("no room for a"))
	webhook.Stop()
	sandboxtest.Eventually(t, refusedWith("failed calling webhook"))
}

func TestConversionWebhook(t *testing.T) {
	t.Parallel()
	s := shared.Get(t)
	webhook := sandboxtest.NewConversionWebhook(t, func(instance *unstructured.Unstructured, to string) error {
		instance.Object["journey"] = instance.GetAPIVersion() + " to " + to
		return nil
	})
	s.KubectlStdin(t, fmt.Sprintf(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  conversion: %s
  versions:
  - {name: v1, served: true, storage: true, schema: %s}
  - {name: v2, served: true, storage: false, schema: %[2]s}
`, asJSON(t, webhook.Conversion()), "{openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}"), "apply", "-f", "-")
	namespace := s.Namespace(t)
	sandboxtest.Eventually(t, func() error {
		_, err := s.TryKubectl(t, "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: a}", "-n", namespace, "create", "-f", "-")
		return err
	})

	got := s.Kubectl(t, "-n", namespace, "get", "widgets.v2.example.com", "a", "-o", "jsonpath={.journey}")
	if want := "example.com/v1 to example.com/v2"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestNoStandIn(t *testing.T) {
	t.Parallel()
	s := shared.Get(t)
	namespace := s.Namespace(t)
	s.Kubectl(t, "-n", namespace, "create", "deployment", "a", "--image=operator:1")
	if out, err := s.TryKubectl(t, "", "-n", namespace, "rollout", "status", "deployment/a", "--timeout=1s"); err == nil {
		t.Errorf("the rollout ended without a stand-in: %s", out)
	}
}
