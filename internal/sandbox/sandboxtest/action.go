package sandboxtest

import (
	"encoding/json"
	"net/http"
	"strconv"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// A Hook decides what the Proxy does with a request before the server sees it. Hooks are called concurrently, and a
// hook that blocks delays only its own request.
type Hook func(Request) Action

// Once returns a hook that takes action on the first request that matches, and passes all others.
func Once(match func(Request) bool, action Action) Hook {
	var used atomic.Bool
	return func(r Request) Action {
		if match(r) && used.CompareAndSwap(false, true) {
			return action
		}
		return Pass()
	}
}

// AtWrite returns a hook that takes action on the nth write, counted from 1.
func AtWrite(n int, action Action) Hook {
	return Once(func(r Request) bool { return r.WriteNumber == n }, action)
}

// Action is what a Proxy does with one request.
type Action struct {
	first               func()
	status              int
	cutBefore, cutAfter bool
	dropWatch           bool
}

// Pass hands the request to the server.
func Pass() Action { return Action{} }

// First calls f and then passes the request on, which simulates a concurrent change just before the request. f does not
// run on the test's goroutine, so it must report failures with t.Error and not t.Fatal.
func First(f func()) Action { return Action{first: f} }

// Answer responds with an error Status of the given HTTP code, without contacting the server. A 429 response includes
// "Retry-After: 1", which makes client-go retry by itself.
func Answer(code int) Action { return Action{status: code} }

// CutBefore simulates the client being killed just before this request. The request fails without reaching the server.
// Open watches and all later requests fail too, until Reset is called.
func CutBefore() Action { return Action{cutBefore: true} }

// CutAfter is like CutBefore, except that the server handles this request. The client does not get the response.
func CutAfter() Action { return Action{cutAfter: true} }

// DropWatch accepts a watch and ends it before its first event. It passes any other request.
func DropWatch() Action { return Action{dropWatch: true} }

func answer(w http.ResponseWriter, method string, code int) {
	retryAfter := 0
	if code == http.StatusTooManyRequests {
		retryAfter = 1
		w.Header().Set("Retry-After", strconv.Itoa(retryAfter))
	}
	status := apierrors.NewGenericServerResponse(code, method, schema.GroupResource{}, "",
		"injected by the test's proxy", retryAfter, false).Status()
	status.APIVersion, status.Kind = "v1", "Status"
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(status) // Fails only if the client has gone.
}
