package installplan

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/source/manifest"
)

// reference is what an InstallPlan step holds instead of a manifest when OLM has unpacked the bundle into a ConfigMap.
type reference struct {
	Kind             string `json:"kind"`
	Name             string `json:"name"`
	Namespace        string `json:"namespace"`
	Catalog          string `json:"catalogSourceName"`
	CatalogNamespace string `json:"catalogSourceNamespace"`
	Properties       string `json:"properties"`
}

func parseReference(manifest string) (ref reference, ok bool) {
	ok = json.Unmarshal([]byte(manifest), &ref) == nil && ref.Kind == string(kube.ConfigMap) &&
		ref.Name != "" && ref.Namespace != "" && ref.Catalog != "" && ref.CatalogNamespace != ""
	return ref, ok
}

// unpacker reads a bundle's ConfigMap once, however many steps refer to it.
type unpacker struct {
	client  *cluster.Client
	loaded  kube.ID
	objects []*kube.Object
	err     error
}

func (u *unpacker) find(ctx context.Context, ref reference, step olm.StepResource) (*kube.Object, error) {
	if id := (kube.ID{Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name}); id != u.loaded {
		u.loaded = id
		u.objects, u.err = u.load(ctx, id)
	}
	for _, o := range u.objects {
		if o.GetKind() == step.Kind && o.GetName() == step.Name {
			return o, nil
		}
	}
	return nil, u.err
}

func (u *unpacker) load(ctx context.Context, id kube.ID) ([]*kube.Object, error) {
	live, err := u.client.Get(ctx, kube.Address{ID: id, Version: "v1", Resource: "configmaps"})
	if err != nil {
		return nil, err
	}
	if live == nil {
		return nil, fmt.Errorf("%s, which held the unpacked bundle, is gone", id)
	}
	configMap, err := kube.As[corev1.ConfigMap](live)
	if err != nil {
		return nil, err
	}
	objects, err := unpack(configMap)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", id, err)
	}
	return objects, nil
}

// unpack returns the first document of each file in a bundle's ConfigMap. Like OLM, it skips files that hold no
// object.
func unpack(configMap *corev1.ConfigMap) ([]*kube.Object, error) {
	files := configMap.Data
	if configMap.Annotations["olm.contentEncoding"] == "gzip+base64" {
		files = map[string]string{}
		budget := manifest.NewBudget(manifest.MaxSize)
		// The names are sorted so that a broken bundle always gives the same error, and a policy's status stays
		// stable.
		for _, name := range slices.Sorted(maps.Keys(configMap.BinaryData)) {
			text, err := inflate(configMap.BinaryData[name], budget)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
			files[name] = string(text)
		}
	}
	var objects []*kube.Object
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if o, err := firstObject(name, strings.NewReader(files[name])); err == nil && o.GetKind() != "" {
			objects = append(objects, o)
		}
	}
	return objects, nil
}

// inflate decodes and decompresses one file, and fails if the bundle exceeds its size budget.
func inflate(packed []byte, budget *manifest.Budget) ([]byte, error) {
	r, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(packed)))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(budget.Reader(r))
}

func firstObject(name string, r io.Reader) (*kube.Object, error) {
	for document, err := range manifest.Documents(name, r) {
		o := &kube.Object{}
		if err == nil {
			err = document.Into(&o.Object)
		}
		return o, err
	}
	return nil, fmt.Errorf("%s: the manifest is empty", name)
}
