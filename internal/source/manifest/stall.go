package manifest

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"
)

// WithStallTimeout returns a transport that fails a request if the server sends nothing for StallTimeout. Unlike an
// overall timeout, this lets a large download over a slow connection finish.
func WithStallTimeout(next http.RoundTripper) http.RoundTripper {
	return stallTransport{next, StallTimeout}
}

type stallTransport struct {
	next  http.RoundTripper
	stall time.Duration
}

func (p stallTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(request.Context())
	timer := time.AfterFunc(p.stall, func() {
		cancel(fmt.Errorf("timed out: the server sent nothing for %s", p.stall))
	})
	defer timer.Stop()
	response, err := p.next.RoundTrip(request.WithContext(ctx))
	if err != nil {
		cancel(nil)
		return nil, err
	}
	response.Body = &watchedBody{body: response.Body, timer: timer, stall: p.stall, cancel: cancel}
	return response, nil
}

// watchedBody runs the stall timer only during a Read, so that a slow consumer does not trigger the timeout.
type watchedBody struct {
	body   io.ReadCloser
	timer  *time.Timer
	stall  time.Duration
	cancel context.CancelCauseFunc
}

func (w *watchedBody) Read(p []byte) (int, error) {
	w.timer.Reset(w.stall)
	defer w.timer.Stop()
	return w.body.Read(p)
}

func (w *watchedBody) Close() error {
	defer w.cancel(nil)
	return w.body.Close()
}
