package sandboxtest

import (
	"context"
	"maps"
	"net/http"
	"net/http/httptest"
)

// An exchange is a request, with the proxy's state when it arrived.
type exchange struct {
	Request
	hook    Hook
	cut     chan struct{}
	watches context.Context
}

// admit records a request, or aborts it if the client has been cut off.
func (p *Proxy) admit(r *http.Request) exchange {
	request, err := readRequest(r)
	p.mu.Lock()
	defer p.mu.Unlock()
	if err != nil || closed(p.cut) {
		abort()
	}
	if request.Write {
		p.writes++
		request.WriteNumber = p.writes
	}
	p.requests = append(p.requests, request)
	return exchange{Request: request, hook: p.hook, cut: p.cut, watches: p.watches}
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	e := p.admit(r)
	action := Pass()
	if e.hook != nil {
		action = e.hook(e.Request)
	}
	if action.first != nil {
		action.first()
	}
	switch {
	case action.cutBefore, action.cutAfter && e.Watch:
		p.cutOff(e)
		abort()
	case action.status != 0:
		answer(w, r.Method, action.status)
	case action.dropWatch && e.Watch:
		w.Header().Set("Content-Type", "application/json")
	case e.Watch:
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		defer context.AfterFunc(e.watches, cancel)()
		p.server.ServeHTTP(w, r.WithContext(ctx))
	default:
		p.forward(w, r, e, action.cutAfter)
	}
}

// forward sends a request to the server. It buffers the response, and discards it if the client is cut off meanwhile.
func (p *Proxy) forward(w http.ResponseWriter, r *http.Request, e exchange, cutAfter bool) {
	if e.Write {
		p.writing.RLock()
		defer p.writing.RUnlock()
		// A write that has been sent must complete even if the client disconnects.
		ctx, cancel := context.WithCancel(context.WithoutCancel(r.Context()))
		defer cancel()
		r = r.WithContext(ctx)
	}
	if closed(e.cut) {
		abort()
	}
	response := httptest.NewRecorder()
	p.server.ServeHTTP(response, r)
	if cutAfter {
		p.cutOff(e)
	}
	if closed(e.cut) {
		abort()
	}
	maps.Copy(w.Header(), response.Header())
	w.WriteHeader(response.Code)
	_, _ = response.Body.WriteTo(w) // Fails only if the client has gone.
}

func (p *Proxy) cutOff(e exchange) {
	p.mu.Lock()
	if !closed(e.cut) {
		close(e.cut)
	}
	p.mu.Unlock()
	p.DropWatches()
}

// abort fails the request immediately by resetting its HTTP/2 stream. Closing the connection instead would make
// client-go retry for ten seconds.
func abort() {
	panic(http.ErrAbortHandler)
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
