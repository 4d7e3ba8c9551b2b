package cluster

import (
	"context"
	"errors"
	"io"
	"net/url"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"
)

// outage is how long a request is tried again: enough for an API server to restart.
const outage = 15 * time.Second

// Retry calls request until it succeeds, fails for good, or has failed for 15 seconds.
// The request may have taken effect although it failed, so it must be safe to repeat.
func Retry(ctx context.Context, request func() error) error {
	return retryIf(ctx, Transient, request)
}

func retryIf(ctx context.Context, again func(error) bool, request func() error) error {
	giveUp := time.Now().Add(outage)
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		err := request()
		if err == nil || !again(err) || time.Now().After(giveUp) {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(pause):
		}
	}
}

// Transient reports whether err says that the server or the way to it is in trouble, rather than the request.
func Transient(err error) bool {
	var network *url.Error
	return overloaded(err) || errors.As(err, &network) || errors.Is(err, io.ErrUnexpectedEOF) ||
		utilnet.IsConnectionReset(err) || utilnet.IsHTTP2ConnectionLost(err)
}

func overloaded(err error) bool {
	return apierrors.IsTooManyRequests(err) || apierrors.IsInternalError(err) || apierrors.IsServiceUnavailable(err) ||
		apierrors.IsServerTimeout(err) || apierrors.IsTimeout(err)
}
