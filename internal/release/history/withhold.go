package history

import (
	"context"
	"regexp"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"opgrade.dev/opgrade/internal/kube"
)

// withholding is a client for the store's Secrets that removes the messages of admission control from its errors. Such
// a message could quote a revision's content, which includes the release's own Secrets.
type withholding struct{ typedcorev1.SecretInterface }

// admissionText matches the words with which the API server introduces a message from admission control, and the
// message.
var admissionText = regexp.MustCompile(`(?s)(denied the request|denied request|failed calling webhook "[^"]*"): .*`)

func withhold(err error) error {
	if err == nil {
		return nil
	}
	return kube.Reworded(err,
		admissionText.ReplaceAllString(err.Error(), "$1; the reason may quote the Secret and is withheld"))
}

func (w withholding) Create(ctx context.Context, s *corev1.Secret, o metav1.CreateOptions) (*corev1.Secret, error) {
	s, err := w.SecretInterface.Create(ctx, s, o)
	return s, withhold(err)
}

func (w withholding) Update(ctx context.Context, s *corev1.Secret, o metav1.UpdateOptions) (*corev1.Secret, error) {
	s, err := w.SecretInterface.Update(ctx, s, o)
	return s, withhold(err)
}

func (w withholding) Patch(
	ctx context.Context, name string, t types.PatchType, patch []byte, o metav1.PatchOptions, subresources ...string,
) (*corev1.Secret, error) {
	s, err := w.SecretInterface.Patch(ctx, name, t, patch, o, subresources...)
	return s, withhold(err)
}

func (w withholding) Delete(ctx context.Context, name string, o metav1.DeleteOptions) error {
	return withhold(w.SecretInterface.Delete(ctx, name, o))
}
