package manifest

import (
	"fmt"
	"net/http"
	"net/url"
	"sync/atomic"
	"testing"

	"opgrade.dev/opgrade/internal/testutil/expect"
)

func TestBusyServerIsAskedAgain(t *testing.T) {
	for name, c := range map[string]struct {
		status, failures, wantRequests int
		retryAfter, wantError          string
	}{
		"unavailable":        {status: 503, failures: 2, retryAfter: "0", wantRequests: 3},
		"until a date":       {status: 429, failures: 1, retryAfter: "Mon, 01 Jan 2001 00:00:00 GMT", wantRequests: 2},
		"connection dropped": {failures: 1, wantRequests: 2},
		"for good":           {status: 502, failures: 9, retryAfter: "0", wantRequests: 4, wantError: "later"},
		"for an hour":        {status: 429, failures: 1, retryAfter: "3600", wantRequests: 1, wantError: "later"},
		"not found":          {status: 404, failures: 1, wantRequests: 1, wantError: "check the URL"},
	} {
		t.Run(name, func(t *testing.T) {
			var requests atomic.Int64
			address := serve(t, func(w http.ResponseWriter, _ *http.Request) {
				switch {
				case int(requests.Add(1)) > c.failures:
					fmt.Fprint(w, configMap("a"))
				case c.status == 0:
					panic(http.ErrAbortHandler)
				default:
					w.Header().Set("Retry-After", c.retryAfter)
					w.WriteHeader(c.status)
				}
			})
			objects, err := Reader{}.Objects(t.Context(), withCredentials(address))
			if c.wantError == "" {
				wantNames(t, objects, err, "a")
			} else {
				wantError(t, err, c.wantError)
			}
			expect.Equal(t, int(requests.Load()), c.wantRequests)
		})
	}
}

func TestPasswordFollowsARedirectOnlyToTheSameServer(t *testing.T) {
	answer := func(w http.ResponseWriter, r *http.Request) {
		_, _, authorized := r.BasicAuth()
		fmt.Fprint(w, configMap(map[bool]string{true: "private", false: "public"}[authorized]))
	}
	other := serve(t, answer)
	first := serve(t, func(w http.ResponseWriter, r *http.Request) {
		targets := map[string]string{"/here": "http://" + r.Host + "/file", "/away": other}
		if target, moved := targets[r.URL.Path]; moved {
			http.Redirect(w, r, target, http.StatusFound)
			return
		}
		answer(w, r)
	})
	for path, want := range map[string]string{"/here": "private", "/away": "public"} {
		objects, err := Reader{}.Objects(t.Context(), withCredentials(first+path))
		wantNames(t, objects, err, want)
	}
}

func TestRedirectRules(t *testing.T) {
	for _, c := range []struct {
		from, to          string
		password, refused bool
	}{
		{from: "https://u:p@example.com", to: "https://EXAMPLE.com:443/b", password: true},
		{from: "http://u:p@example.com", to: "https://example.com", password: true},
		{from: "http://u:p@example.com", to: "https://example.com:8443"},
		{from: "https://u:p@example.com", to: "https://files.example.com"},
		{from: "https://u:p@example.com", to: "http://example.com", refused: true},
	} {
		from, _ := url.Parse(c.from)
		to, _ := url.Parse(c.to)
		err := checkRedirect(&http.Request{URL: to}, []*http.Request{{URL: from}})
		if (to.User != nil) != c.password || (err != nil) != c.refused {
			t.Errorf("%+v: went on to %s with the error %v", c, to, err)
		}
	}
}
