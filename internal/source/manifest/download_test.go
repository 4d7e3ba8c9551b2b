package manifest

import (
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

// serve starts a server. With a nil handler any request fails the test.
func serve(t *testing.T, handler http.HandlerFunc) string {
	if handler == nil {
		handler = func(_ http.ResponseWriter, r *http.Request) { t.Errorf("unexpected request for %s", r.URL) }
	}
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func withCredentials(url string) string {
	return strings.Replace(url, "://", "://me:hunter2@", 1) + "?token=hunter2"
}

func TestURLWithCredentialsAndPin(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password == "hunter2" && r.FormValue("token") == "hunter2" {
			fmt.Fprint(w, configMap("a"))
		}
	}) + "/a.yaml"
	r, err := Reader{}.Release(t.Context(), fmt.Sprintf("%s#sha256=%X", withCredentials(url), sha256.Sum256([]byte(configMap("a")))))
	wantNames(t, r.Objects, err, "a")
	if r.Source != url {
		t.Errorf("source %q, want %q", r.Source, url)
	}
	for pin, want := range map[string]string{"#sha256=" + strings.Repeat("0", 64): "does not match", "#sha256=12": "64 hex", "#sha=1": "64 hex"} {
		_, err := Reader{}.Release(t.Context(), withCredentials(url)+pin)
		wantError(t, err, url, want)
	}
}

func TestBadAnswersAreRefused(t *testing.T) {
	for want, handler := range map[string]http.HandlerFunc{
		"404 Not Found":      http.NotFound,
		"HTML":               func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "\n<html><body>Log in</body></html>") },
		"empty":              func(http.ResponseWriter, *http.Request) {},
		"too many redirects": func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, r.URL.String(), http.StatusFound) },
		"cannot download":    func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"unexpected EOF": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "1000")
			fmt.Fprint(w, configMap("a"))
		},
		"too large": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			bomb, _ := gzip.NewWriterLevel(w, gzip.BestSpeed)
			_, _ = io.Copy(bomb, endless(' '))
		},
	} {
		t.Run(want, func(t *testing.T) {
			url := serve(t, handler) + "/a.yaml"
			_, err := Reader{}.Objects(t.Context(), withCredentials(url))
			wantError(t, err, url, want)
		})
	}
}

func TestInvalidURLKeepsItsPassword(t *testing.T) {
	_, err := Reader{}.Objects(t.Context(), strings.Replace(serve(t, nil), "://", "://me:hunter2/%@", 1)+"/a?t=hunter2")
	wantError(t, err, "not a valid URL")
}

func TestSilentServerTimesOut(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/body" {
			w.(http.Flusher).Flush()
		}
		<-r.Context().Done()
	})
	client := http.Client{Transport: stallTransport{http.DefaultTransport, 100 * time.Millisecond}}
	for _, path := range []string{"/headers", "/body"} {
		response, err := client.Get(url + path)
		if err == nil {
			_, err = io.ReadAll(response.Body)
			response.Body.Close()
		}
		wantError(t, err, "timed out")
	}
}
