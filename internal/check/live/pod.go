package live

import (
	"context"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
)

// DryRunPod implements check.Reader.
func (r *Reader) DryRunPod(ctx context.Context, pod *corev1.Pod) (refusal string, _ error) {
	r.requests <- struct{}{}
	defer func() { <-r.requests }()
	options := metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}, FieldManager: kube.Manager}
	_, err := cluster.Ask(ctx, func() (*corev1.Pod, error) {
		return r.client.Typed.CoreV1().Pods(pod.Namespace).Create(ctx, pod, options)
	})
	switch {
	case cluster.Denied(err) || cluster.WebhookDown(err):
		return err.Error(), nil
	case err == nil || apierrors.IsAlreadyExists(err): // The name is checked after admission.
		return "", nil
	case apierrors.IsForbidden(err) && strings.Contains(err.Error(), `cannot create resource "pods"`):
		return "", fmt.Errorf("a dry run needs the permission to create pods in namespace %s", pod.Namespace)
	case cluster.Transient(err) || apierrors.IsUnauthorized(err) || !errors.As(err, new(*apierrors.StatusError)),
		strings.Contains(err.Error(), "does not support dry run"),
		strings.Contains(err.Error(), "status unknown for quota"): // The quota is new, and has no usage yet.
		return "", err
	}
	return err.Error(), nil
}
