package sandboxtest

import (
	"encoding/json"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// Webhook is a webhook server that runs over TLS on the loopback interface until its test ends.
type Webhook struct {
	// URL and CABundle are the values for a webhook's clientConfig. CABundle is in PEM.
	URL      string
	CABundle []byte

	server *httptest.Server
}

// NewWebhook serves any handler, such as one of controller-runtime's.
func NewWebhook(t testing.TB, handler http.Handler) *Webhook {
	t.Helper()
	server, ca := serveTLS(t, handler)
	return &Webhook{URL: server.URL, CABundle: ca, server: server}
}

// NewAdmissionWebhook serves admit, which need not fill in the response's UID.
func NewAdmissionWebhook(
	t testing.TB, admit func(*admissionv1.AdmissionRequest) admissionv1.AdmissionResponse,
) *Webhook {
	t.Helper()
	return NewWebhook(t, reviewHandler(func(review *admissionv1.AdmissionReview) {
		response := admit(review.Request)
		response.UID = review.Request.UID
		review.Request, review.Response = nil, &response
	}))
}

// NewConversionWebhook serves a conversion webhook. convert changes an instance in place. It receives the instance with
// its old apiVersion, and need not set the new one.
func NewConversionWebhook(
	t testing.TB, convert func(instance *unstructured.Unstructured, toAPIVersion string) error,
) *Webhook {
	t.Helper()
	return NewWebhook(t, reviewHandler(func(review *apiextensionsv1.ConversionReview) {
		request := review.Request
		review.Request, review.Response = nil, &apiextensionsv1.ConversionResponse{UID: request.UID}
		for _, raw := range request.Objects {
			instance := &unstructured.Unstructured{}
			err := instance.UnmarshalJSON(raw.Raw)
			if err == nil {
				err = convert(instance, request.DesiredAPIVersion)
			}
			if err != nil {
				review.Response.Result = metav1.Status{Status: metav1.StatusFailure, Message: err.Error()}
				return
			}
			instance.SetAPIVersion(request.DesiredAPIVersion)
			review.Response.ConvertedObjects = append(review.Response.ConvertedObjects,
				runtime.RawExtension{Object: instance})
		}
		review.Response.Result.Status = metav1.StatusSuccess
	}))
}

// ClientConfig returns the clientConfig for a validating or mutating webhook configuration.
func (w *Webhook) ClientConfig() admissionregistrationv1.WebhookClientConfig {
	return admissionregistrationv1.WebhookClientConfig{URL: new(w.URL), CABundle: w.CABundle}
}

// Conversion returns the value for a CRD's spec.conversion.
func (w *Webhook) Conversion() *apiextensionsv1.CustomResourceConversion {
	return &apiextensionsv1.CustomResourceConversion{
		Strategy: apiextensionsv1.WebhookConverter,
		Webhook: &apiextensionsv1.WebhookConversion{
			ClientConfig:             &apiextensionsv1.WebhookClientConfig{URL: new(w.URL), CABundle: w.CABundle},
			ConversionReviewVersions: []string{"v1"},
		},
	}
}

// Stop takes the webhook down before its test ends.
func (w *Webhook) Stop() {
	w.server.Close()
}

// reviewHandler sends a review back after respond has filled it in.
func reviewHandler[Review any](respond func(*Review)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var review Review
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		respond(&review)
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(review) // The API server reports a missing answer.
	}
}

// serveTLS serves HTTP/2 until the test ends, and also returns the certificate to trust, as PEM.
func serveTLS(t testing.TB, handler http.Handler) (*httptest.Server, []byte) {
	t.Helper()
	server := httptest.NewUnstartedServer(handler)
	server.EnableHTTP2 = true
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
}
