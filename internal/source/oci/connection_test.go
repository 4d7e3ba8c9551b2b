package oci

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"

	"opgrade.dev/opgrade/internal/testutil/expect"
)

// answering is a transport that answers every request without sending it.
type answering struct{}

func (answering) RoundTrip(*http.Request) (*http.Response, error) {
	return httptest.NewRecorder().Result(), nil
}

func TestPlainHTTPNeedsTheFlagExceptOnLoopback(t *testing.T) {
	t.Parallel()
	for url, needsFlag := range map[string]bool{
		"https://registry.example/v2/": false, "http://127.0.0.1:5000/v2/": false, "http://[::1]/v2/": false,
		"http://registry.localhost/v2/": false, "http://kind-registry:5000/v2/": true, "http://10.0.0.5/v2/": true,
	} {
		for _, flag := range []bool{false, true} {
			request := httptest.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
			response, err := registryTransport{next: answering{}, plainHTTP: flag}.RoundTrip(request)
			if err == nil {
				expect.NoError(t, response.Body.Close())
			}
			if errors.Is(err, errNeedsPlainHTTP) != (needsFlag && !flag) {
				t.Errorf("%s with plainHTTP %t: got %v", url, flag, err)
			}
		}
	}
	at, err := Puller{Connection: Connection{PlainHTTP: true}}.locate("oci://kind-registry:5000/bundle:1")
	expect.NoError(t, err)
	expect.Equal(t, at.pulled.Context().Scheme(), "http")
	at, err = Puller{}.locate("oci://10.0.0.5:5000/bundle:1")
	expect.NoError(t, err)
	expect.Equal(t, at.pulled.Context().Scheme(), "http")
}
