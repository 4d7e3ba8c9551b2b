package history

import (
	"context"
	"encoding/json"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
)

// SetOwner gives the Secrets of a revision an owner, so that Kubernetes deletes them when the owner is deleted.
func (s Store) SetOwner(ctx context.Context, installation string, number int, owner metav1.OwnerReference) error {
	secrets, err := s.list(ctx, fmt.Sprintf("%s=%s,%s=%d", kube.InstallationLabel, installation, revisionLabel, number))
	if err != nil {
		return err
	}
	meta := metav1.ObjectMeta{OwnerReferences: []metav1.OwnerReference{owner}}
	patch, _ := json.Marshal(metav1.PartialObjectMetadata{ObjectMeta: meta}) // Metadata always encodes.
	for _, secret := range secrets.Items {
		err := cluster.RetryOnConflict(ctx, func() error {
			options := metav1.PatchOptions{FieldManager: kube.Manager}
			_, err := s.secrets().Patch(ctx, secret.Name, types.MergePatchType, patch, options)
			return err
		})
		if err != nil {
			return fmt.Errorf("setting the owner of revision %d of %s: %w", number, installation, err)
		}
	}
	return nil
}
