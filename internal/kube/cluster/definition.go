package cluster

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"opgrade.dev/opgrade/internal/kube"
)

// DiscoveryShows reports whether discovery reflects the CRD's served versions and storage version. Discovery lags a
// moment behind a write to the CRD.
func (c *Client) DiscoveryShows(ctx context.Context, crd *kube.Object) (bool, error) {
	kind := kube.DefinedKind(crd)
	sum := sha256.Sum256([]byte(kind.Group + "/" + kube.StorageVersion(crd) + "/" + kind.Kind))
	hash := base64.StdEncoding.EncodeToString(sum[:8])
	for _, version := range kube.Versions(crd) {
		resources, err := c.resources(ctx, kind.Group, kube.Field[string](version, "name"))
		if err != nil {
			return false, fmt.Errorf("asking how %s is served: %w", crd.GetName(), err)
		}
		i := slices.IndexFunc(resources, func(r metav1.APIResource) bool {
			return r.Name+"."+kind.Group == crd.GetName()
		})
		// The hash is an alpha field, which a server may leave out.
		listed := i >= 0
		otherStorage := listed && resources[i].StorageVersionHash != hash && resources[i].StorageVersionHash != ""
		if listed != (version["served"] == true) || otherStorage {
			return false, nil
		}
	}
	return true, nil
}

// resources returns the resources of a group version, or nil if it is not served. It uses the non-aggregated discovery
// endpoint, because only that one reports the storage version hash.
func (c *Client) resources(ctx context.Context, group, version string) ([]metav1.APIResource, error) {
	var list metav1.APIResourceList
	if err := read(ctx, c.REST.Get().AbsPath("/apis", group, version), &list); !apierrors.IsNotFound(err) {
		return list.APIResources, err
	}
	return nil, nil
}
