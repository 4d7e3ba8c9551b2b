package e2e

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/wait"
)

// mirrorAndResize is an admission webhook that moves a Deployment's image to a mirror and overrides its memory.
func mirrorAndResize(out http.ResponseWriter, in *http.Request) {
	var review admissionv1.AdmissionReview
	var d appsv1.Deployment
	if json.NewDecoder(in.Body).Decode(&review) != nil || json.Unmarshal(review.Request.Object.Raw, &d) != nil {
		out.WriteHeader(http.StatusBadRequest)
		return
	}
	patch := fmt.Appendf(nil, `[{"op":"replace","path":"/spec/template/spec/containers/0/image","value":%q},
		{"op":"replace","path":"/spec/template/spec/containers/0/resources/requests/memory","value":"512Mi"}]`,
		strings.Replace(d.Spec.Template.Spec.Containers[0].Image, "example.com/", "mirror.test/", 1))
	review.Response = &admissionv1.AdmissionResponse{
		UID: review.Request.UID, Allowed: true, Patch: patch, PatchType: new(admissionv1.PatchTypeJSONPatch),
	}
	_ = json.NewEncoder(out).Encode(review)
}

func (w *world) startMirrorWebhook() {
	server := httptest.NewTLSServer(http.HandlerFunc(mirrorAndResize))
	w.t.Cleanup(server.Close)
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	w.create(fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: $NS}
webhooks:
- name: mirror.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}}
  clientConfig: {url: %q, caBundle: %s}
  rules: [{apiGroups: [apps], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [deployments]}]`,
		server.URL, base64.StdEncoding.EncodeToString(ca)))
	probe := w.file(replace(operator, "{name: operator}", "{name: probe}"))
	err := wait.PollUntilContextTimeout(w.t.Context(), 100*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		return strings.Contains(w.kubectl("create", "--dry-run=server", "-o", "json", "-f", probe), "mirror.test"), nil
	})
	if err != nil {
		w.t.Fatal(err)
	}
}

func TestAdmissionIsNeitherAnEditNorAMismatch(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.startMirrorWebhook()
	w.apply(w.file(operator))
	restore := w.backUpObjects(deployment)
	w.wantList("edits", outcomes(w.apply(w.file(operatorAt("2.0.0")))))
	w.wantAgreement()

	w.kubectl("set", "image", deployment, "manager=mirror.test/operator:2.0.1")
	wantText(t, w.opgrade(0, "status", "op").stdout, "op 2.0.1 (recorded as 2.0.0)")
	w.apply(w.file(operatorAt("3.0.0")), "--on-conflict", "take")
	v4 := w.file(operatorAt("4.0.0"))
	w.wantList("edits after the hotfix was given up", outcomes(w.apply(v4)))

	restore(restoreMethod{command: []string{"create"}, managers: true})
	wantText(t, w.opgrade(2, "plan", "op", v4).stdout, "the cluster runs 1.0.0")
}

func TestWebhookAddedAfterTheApplyOnlyWarns(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.apply(w.file(operator))
	w.startMirrorWebhook()
	w.kubectl("rollout", "restart", deployment)
	w.wantField(deployment, "{..memory}", "512Mi")

	wantText(t, w.opgrade(0, "status", "op").stdout, "succeeded, healthy", "new admission webhook")
	w.apply(w.file(operatorAt("2.0.0")))
	w.wantField(deployment, "{..image}", "mirror.test/operator:2.0.0")
	w.wantAgreement()
}
