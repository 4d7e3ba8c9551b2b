package sandboxtest

import (
	"context"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync"
	"testing"

	"k8s.io/client-go/rest"

	"opgrade.dev/opgrade/internal/sandbox"
)

// Proxy sits between a client and the API server. It records every request, and lets a Hook fail any of them. Its
// methods are safe for concurrent use.
type Proxy struct {
	// Access holds the configuration for connecting through the proxy.
	sandbox.Access

	server http.Handler
	// writing is read-locked during each write to the server, so that Reset can wait for those writes.
	writing sync.RWMutex

	mu       sync.Mutex
	hook     Hook
	requests []Request
	writes   int
	// cut is closed when the client is cut off. Reset replaces it with an open channel.
	cut chan struct{}
	// watches is the context of the open watches. Cancelling it ends them.
	watches    context.Context
	endWatches context.CancelFunc
}

// NewProxy runs a proxy on the loopback interface until the test ends. The proxy sends requests as config's user. If
// hook is nil, every request is passed on.
func NewProxy(t testing.TB, config *rest.Config, hook Hook) *Proxy {
	t.Helper()
	target, err := url.Parse(config.Host)
	if err != nil {
		t.Fatal(err)
	}
	transport, err := rest.TransportFor(config)
	if err != nil {
		t.Fatal(err)
	}
	p := &Proxy{hook: hook, cut: make(chan struct{})}
	p.watches, p.endWatches = context.WithCancel(t.Context())
	p.server = &httputil.ReverseProxy{
		Rewrite:      func(r *httputil.ProxyRequest) { r.SetURL(target) },
		Transport:    transport,
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { abort() },
		ErrorLog:     log.New(io.Discard, "", 0),
	}
	front, ca := serveTLS(t, http.HandlerFunc(p.serve))
	t.Cleanup(p.DropWatches)

	config = rest.CopyConfig(config)
	config.Host, config.CAData = front.URL, ca
	if p.Access, err = sandbox.NewAccess(t.TempDir(), config); err != nil {
		t.Fatal(err)
	}
	return p
}

// Requests returns the requests received so far, including failed ones. Requests that arrived after the client was cut
// off are not recorded.
func (p *Proxy) Requests() []Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.requests)
}

// Writes returns those Requests that are writes.
func (p *Proxy) Writes() []Request {
	return slices.DeleteFunc(p.Requests(), func(r Request) bool { return !r.Write })
}

// Cut returns a channel that is closed when a hook cuts the client off. Use it to cancel the context of a client that
// would otherwise retry forever.
func (p *Proxy) Cut() <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.cut
}

// WasCut reports whether a hook has cut the client off.
func (p *Proxy) WasCut() bool {
	return closed(p.Cut())
}

// Reset waits for the writes in flight to finish. It then clears the recorded requests, lets a client that was cut off
// connect again, and sets the hook, which may be nil.
func (p *Proxy) Reset(hook Hook) {
	p.writing.Lock()
	defer p.writing.Unlock()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.hook, p.requests, p.writes = hook, nil, 0
	if closed(p.cut) {
		p.cut = make(chan struct{})
	}
}

// DropWatches breaks the watches that are open now.
func (p *Proxy) DropWatches() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.endWatches()
	p.watches, p.endWatches = context.WithCancel(context.Background())
}
