package cluster

import (
	"errors"
	"io"
	"net/url"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"
)

// Transient reports whether err says that the server or the way to it is in trouble, rather than the request.
func Transient(err error) bool {
	var network *url.Error
	return overloaded(err) || errors.As(err, &network) || errors.Is(err, io.ErrUnexpectedEOF) ||
		utilnet.IsConnectionReset(err) || utilnet.IsHTTP2ConnectionLost(err)
}

// overloaded leaves out the answers that can have the code 500 and yet say something definite.
func overloaded(err error) bool {
	if WebhookDown(err) || Malformed(err) || Denied(err) || StillHeld(err) {
		return false
	}
	return apierrors.IsTooManyRequests(err) || apierrors.IsInternalError(err) || apierrors.IsServiceUnavailable(err) ||
		apierrors.IsServerTimeout(err) || apierrors.IsTimeout(err)
}

// WebhookDown reports whether the server could not call an admission or conversion webhook.
// Only the wording tells.
func WebhookDown(err error) bool {
	return err != nil && !Denied(err) &&
		(strings.Contains(err.Error(), "failed calling webhook") || strings.Contains(err.Error(), "conversion webhook for"))
}

// Malformed reports whether a server-side apply met an unknown field, or a value of the wrong type.
func Malformed(err error) bool {
	return err != nil && (strings.Contains(err.Error(), "failed to create typed") || Outdated(err))
}

// UnknownFields reports whether a create, update or patch met a field that the schema lacks.
func UnknownFields(err error) bool {
	return err != nil && strings.Contains(err.Error(), "strict decoding error")
}

// Outdated reports whether a server-side apply cannot read the live object, because its CRD has since given
// one of its values another type. A merge patch can still correct that.
func Outdated(err error) bool {
	return err != nil && (strings.Contains(err.Error(), "failed to create typed live object") ||
		strings.Contains(err.Error(), "failed to create manager for existing fields")) // For an object without managers.
}
