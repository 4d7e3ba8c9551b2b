package cluster

import (
	"context"
	"errors"
	"io"
	"net/url"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilnet "k8s.io/apimachinery/pkg/util/net"
)

// outage is how long a request is tried again: enough for an API server to restart.
const outage = 15 * time.Second

// Retry calls request until it succeeds, fails for good, or has failed for 15 seconds.
// The request may have taken effect although it failed, so it must be safe to repeat.
func Retry(ctx context.Context, request func() error) error {
	return retryIf(ctx, Transient, request)
}

// Insist is Retry for a write without a precondition, for which a conflict is only bad luck.
// A conflict with another field manager is final all the same.
func Insist(ctx context.Context, request func() error) error {
	return retryIf(ctx, func(err error) bool {
		return Transient(err) || apierrors.IsConflict(err) && !apierrors.HasStatusCause(err, metav1.CauseTypeFieldManagerConflict)
	}, request)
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

// overloaded leaves out two answers that have the code 500 and yet say something definite.
func overloaded(err error) bool {
	if WebhookDown(err) || Malformed(err) {
		return false
	}
	return apierrors.IsTooManyRequests(err) || apierrors.IsInternalError(err) || apierrors.IsServiceUnavailable(err) ||
		apierrors.IsServerTimeout(err) || apierrors.IsTimeout(err)
}

// WebhookDown reports whether the server could not call an admission or conversion webhook.
// Only the wording tells.
func WebhookDown(err error) bool {
	return err != nil && (strings.Contains(err.Error(), "failed calling webhook") || strings.Contains(err.Error(), "conversion webhook for"))
}

// Malformed reports whether a server-side apply met an unknown field, or a value of the wrong type.
func Malformed(err error) bool {
	return err != nil && strings.Contains(err.Error(), "failed to create typed")
}
