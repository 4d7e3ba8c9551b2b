package history

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
)

func (s Store) secrets() typedcorev1.SecretInterface {
	return withholding{s.Cluster.Typed.CoreV1().Secrets(s.Namespace)}
}

func (s Store) get(ctx context.Context, name string) (*corev1.Secret, error) {
	return cluster.Ask(ctx, func() (*corev1.Secret, error) { return s.secrets().Get(ctx, name, metav1.GetOptions{}) })
}

func (s Store) put(ctx context.Context, secret *corev1.Secret) error {
	return cluster.RetryOnConflict(ctx, func() error {
		_, err := s.secrets().Create(ctx, secret, metav1.CreateOptions{FieldManager: kube.Manager})
		if apierrors.IsAlreadyExists(err) {
			_, err = s.secrets().Update(ctx, secret, metav1.UpdateOptions{FieldManager: kube.Manager})
		}
		return err
	})
}

func (s Store) list(ctx context.Context, selector string) (*metav1.PartialObjectMetadataList, error) {
	secrets := s.Cluster.Metadata.Resource(corev1.SchemeGroupVersion.WithResource("secrets")).Namespace(s.Namespace)
	list, err := cluster.Ask(ctx, func() (*metav1.PartialObjectMetadataList, error) {
		return secrets.List(ctx, metav1.ListOptions{LabelSelector: selector})
	})
	if apierrors.IsForbidden(err) {
		return nil, fmt.Errorf("reading revisions: %w; they are Secrets in namespace %s, "+
			"so get and list are needed there (`opgrade check` needs none)", err, s.Namespace)
	}
	if err != nil {
		return nil, fmt.Errorf("reading revisions in namespace %s: %w", s.Namespace, err)
	}
	return list, nil
}
