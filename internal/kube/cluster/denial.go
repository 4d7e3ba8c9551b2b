package cluster

import (
	"errors"
	"net/http"
	"regexp"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// An error from an admission webhook can be recognised only by its message.
var (
	webhookDenial  = regexp.MustCompile(`admission webhook "[^"]*" denied the request`)
	webhookFailure = regexp.MustCompile(`failed calling webhook "([^"]*)"`)
)

// Denied reports whether an admission webhook was called and refused the request.
func Denied(err error) bool {
	return err != nil && webhookDenial.MatchString(err.Error())
}

// UnreachableWebhook returns the name of the admission webhook that the server could not call, or "".
func UnreachableWebhook(err error) string {
	if !WebhookDown(err) {
		return ""
	}
	if match := webhookFailure.FindStringSubmatch(err.Error()); match != nil {
		return match[1]
	}
	return ""
}

// withDenialAsForbidden turns a webhook's denial into a Forbidden error. The server passes on whatever status code the
// webhook chose, so callers could otherwise mistake a denial for a conflict (409), a missing object (404) or an outage
// (500).
func withDenialAsForbidden(err error) error {
	var denial *apierrors.StatusError
	if !Denied(err) || !errors.As(err, &denial) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) {
		return err
	}
	status := denial.ErrStatus
	status.Code, status.Reason = http.StatusForbidden, metav1.StatusReasonForbidden
	return &apierrors.StatusError{ErrStatus: status}
}
