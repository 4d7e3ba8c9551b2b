package cluster

import (
	"errors"
	"io"
	"net/url"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"
)

// Transient reports whether err comes from a temporary problem with the server or the network, so that the same request
// may succeed later.
func Transient(err error) bool {
	var network *url.Error
	return overloaded(err) || errors.As(err, &network) || errors.Is(err, io.ErrUnexpectedEOF) ||
		utilnet.IsConnectionReset(err) || utilnet.IsHTTP2ConnectionLost(err)
}

// overloaded reports whether the server is temporarily unable to handle requests. It excludes errors that can have
// status 500 but have a specific cause, such as a webhook's denial.
func overloaded(err error) bool {
	if WebhookDown(err) || Malformed(err) || Denied(err) || StillHeld(err) {
		return false
	}
	return apierrors.IsTooManyRequests(err) || apierrors.IsInternalError(err) || apierrors.IsServiceUnavailable(err) ||
		apierrors.IsServerTimeout(err) || apierrors.IsTimeout(err)
}

// WebhookDown reports whether the server could not call an admission or conversion webhook. Such errors can be
// recognised only by their message.
func WebhookDown(err error) bool {
	return err != nil && !Denied(err) &&
		(strings.Contains(err.Error(), "failed calling webhook") ||
			strings.Contains(err.Error(), "conversion webhook for"))
}

// Malformed reports whether a server-side apply failed on an unknown field or a value of the wrong type.
func Malformed(err error) bool {
	return err != nil && (strings.Contains(err.Error(), "failed to create typed") || LiveObjectUnreadable(err))
}

// UnknownFields reports whether a create, update or patch was rejected for a field that is not in the schema.
func UnknownFields(err error) bool {
	return err != nil && strings.Contains(err.Error(), "strict decoding error")
}

// LiveObjectUnreadable reports whether a server-side apply failed because the live object no longer fits its schema.
// This happens when a CRD changes the type of a field that the object has. A merge patch can still fix the object.
func LiveObjectUnreadable(err error) bool {
	return err != nil && (strings.Contains(err.Error(), "failed to create typed live object") ||
		strings.Contains(err.Error(), "failed to create manager for existing fields")) // It has no managedFields.
}
