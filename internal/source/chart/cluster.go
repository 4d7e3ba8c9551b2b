package chart

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"helm.sh/helm/v4/pkg/chart/common"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/kube"
)

// Cluster is what templates can learn about a cluster. The zero value renders as `helm template` does.
type Cluster struct {
	// APIs fills .Capabilities. Without kinds or a version, templates see those of the Kubernetes libraries in opgrade.
	APIs kube.APIs
	// ExtraAPIs are added to .Capabilities.APIVersions, like Helm's --api-versions.
	ExtraAPIs []string
	// Reader answers the template function lookup. If it is nil, lookup finds nothing.
	Reader Reader
}

// Reader reads live objects. A *cluster.Client is one.
type Reader interface {
	// Get returns nil if the object does not exist.
	Get(context.Context, kube.Address) (*kube.Object, error)
	List(ctx context.Context, at kube.Address, labels string, trim func(*kube.Object)) ([]*kube.Object, error)
}

func (c Cluster) capabilities() (*common.Capabilities, error) {
	capabilities := common.DefaultCapabilities.Copy()
	if version := c.APIs.Kubernetes.Version; version != "" {
		parsed, err := common.ParseKubeVersion(version)
		if err != nil {
			return nil, fmt.Errorf("%q is not a Kubernetes version; write it like 1.34.0", version)
		}
		capabilities.KubeVersion = *parsed
	}
	var served []string
	for kind, api := range c.APIs.Kinds {
		for _, version := range api.Versions {
			groupVersion := kind.WithVersion(version).GroupVersion().String()
			served = append(served, groupVersion, groupVersion+"/"+kind.Kind)
		}
	}
	if len(served) == 0 {
		served = capabilities.APIVersions
	}
	capabilities.APIVersions = slices.Compact(slices.Sorted(slices.Values(slices.Concat(served, c.ExtraAPIs))))
	return capabilities, nil
}

// lookups implements the template function lookup. It remembers its answers, so that the further renders with which a
// plan examines a chart see the same cluster as the first.
type lookups struct {
	cluster Cluster
	answers map[kube.Address]map[string]any
	// secrets are the Secrets that templates have read, whose values must stay out of errors.
	secrets []*kube.Object
}

func (l *lookups) lookup(ctx context.Context, apiVersion, kind, namespace, name string) (map[string]any, error) {
	gvk := schema.FromAPIVersionAndKind(apiVersion, kind)
	if l.cluster.Reader == nil {
		return map[string]any{}, nil
	}
	if !l.cluster.APIs.Serves(gvk) {
		if slices.Contains(l.cluster.APIs.Down, gvk.Group) {
			return nil, fmt.Errorf("the API %s does not respond; try again when it does", apiVersion)
		}
		return map[string]any{}, nil
	}
	if namespaced, _ := l.cluster.APIs.Scope(gvk.GroupKind()); !namespaced {
		namespace = ""
	}
	at, _ := l.cluster.APIs.Locate(kube.ID{Group: gvk.Group, Kind: kind, Namespace: namespace, Name: name}, gvk.Version)
	if _, known := l.answers[at]; !known {
		answer, err := l.read(ctx, at, apiVersion)
		if err != nil {
			return nil, err
		}
		l.answers[at] = answer
	}
	return copyValue(l.answers[at]), nil // Templates can change a map with set and merge.
}

func (l *lookups) read(ctx context.Context, at kube.Address, apiVersion string) (map[string]any, error) {
	if at.Name != "" {
		live, err := l.cluster.Reader.Get(ctx, at)
		l.note(live)
		return cmp.Or(live, &kube.Object{}).Object, err
	}
	objects, err := l.cluster.Reader.List(ctx, at, "", nil)
	items := make([]any, len(objects))
	for i, o := range objects {
		l.note(o)
		items[i] = o.Object
	}
	return map[string]any{"apiVersion": apiVersion, "kind": at.Kind + "List", "items": items}, err
}

func (l *lookups) note(o *kube.Object) {
	if o != nil && kube.TypeOf(o) == kube.Secret {
		l.secrets = append(l.secrets, o)
	}
}
