package cluster

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"

	"opgrade.dev/opgrade/internal/release"
)

// Uses reports whether discovery shows a CRD's served versions and its storage version, as it does a moment
// after the CRD was written.
func (c *Client) Uses(ctx context.Context, crd *release.Object) (bool, error) {
	kind, versions := release.DefinedKind(crd), release.Maps(crd.Object, "spec", "versions")
	var hash string
	for _, version := range versions {
		if version["storage"] == true {
			sum := sha256.Sum256([]byte(kind.Group + "/" + release.Field[string](version, "name") + "/" + kind.Kind))
			hash = base64.StdEncoding.EncodeToString(sum[:8])
		}
	}
	for _, version := range versions {
		resources, err := c.resources(ctx, kind.Group, release.Field[string](version, "name"))
		if err != nil {
			return false, fmt.Errorf("asking how %s is served: %w", crd.GetName(), err)
		}
		i := slices.IndexFunc(resources, func(r metav1.APIResource) bool { return r.Name+"."+kind.Group == crd.GetName() })
		// The hash is an alpha field, which a server may leave out.
		if (i >= 0) != (version["served"] == true) || i >= 0 && resources[i].StorageVersionHash != hash && resources[i].StorageVersionHash != "" {
			return false, nil
		}
	}
	return true, nil
}

// resources asks the older form of discovery, as only that has the storage version.
func (c *Client) resources(ctx context.Context, group, version string) ([]metav1.APIResource, error) {
	var list metav1.APIResourceList
	err := Retry(ctx, func() error {
		result := c.REST.Get().AbsPath("/apis", group, version).SetHeader("Accept", "application/json").Do(ctx)
		if err := result.Error(); err != nil {
			return err
		}
		body, _ := result.Raw()
		return json.Unmarshal(body, &list)
	})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return list.APIResources, err
}

// PatchStatus sends a JSON merge patch to the status subresource.
func (w Writer) PatchStatus(ctx context.Context, at release.Address, patch map[string]any) (Answer, error) {
	return w.send(ctx, w.rest.Patch(types.MergePatchType).AbsPath(at.Collection(), at.Name, "status"), patch)
}

// Replace puts o in place of the live object, if that still has o's resource version.
func (w Writer) Replace(ctx context.Context, at release.Address, o *release.Object) (Answer, error) {
	return w.send(ctx, w.rest.Put().AbsPath(at.Collection(), at.Name).SetHeader("Content-Type", "application/json"), o.Object)
}
