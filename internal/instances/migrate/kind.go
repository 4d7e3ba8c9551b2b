package migrate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/restmapper"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/kube/crd"
)

// Kind says how the instances of one CRD are read and written.
type Kind struct {
	schema.GroupVersionResource
	Name       string
	Namespaced bool
	mirror     mirror
	// definition is the live CRD. Only Find sets it, and only if the user may read the CRD.
	definition *crd.Definition
}

// mirror says how an instance's version is copied into its status.version.
type mirror int

const (
	// noMirror is for a CRD whose schema has no status.version.
	noMirror mirror = iota
	// mirrorWithSpec is for a CRD without the status subresource, whose status is written with the spec.
	mirrorWithSpec
	// mirrorToSubresource takes a separate write to the status subresource.
	mirrorToSubresource
	// mirrorIfPossible is for a CRD that the user may not read. The status is written, and an unknown field is no
	// error.
	mirrorIfPossible
)

// GroupKind returns the type of the instances.
func (k Kind) GroupKind() schema.GroupKind { return schema.GroupKind{Group: k.Group, Kind: k.Name} }

// address returns the address of an instance, or of the whole collection if name is empty.
func (k Kind) address(namespace, name string) kube.Address {
	at := kube.ListOf(k.GroupVersionResource, k.Name)
	if at.Name = name; k.Namespaced {
		at.Namespace = namespace
	}
	return at
}

// KindOf returns the Kind that a CRD defines, at the given API version. If version is empty it prefers the storage
// version, which needs no conversion and so loses no value.
func KindOf(definition *kube.Object, version string) (Kind, error) {
	var chosen map[string]any
	for _, v := range kube.Versions(definition) {
		if v["served"] == true && (v["name"] == version || version == "" && (chosen == nil || v["storage"] == true)) {
			chosen = v
		}
	}
	if chosen == nil {
		return Kind{}, fmt.Errorf("%s serves no version %s", kube.IDOf(definition), version)
	}
	defined := kube.DefinedKind(definition)
	kind := Kind{Name: defined.Kind, Namespaced: kube.Field[string](definition.Object, "spec", "scope") != "Cluster"}
	kind.Group, kind.Version = defined.Group, kube.Field[string](chosen, "name")
	kind.Resource = kube.Field[string](definition.Object, "spec", "names", "plural")
	if holdsText(kube.Map(chosen, "schema", "openAPIV3Schema"), "status", "version") {
		if kind.mirror = mirrorWithSpec; kube.Map(chosen, "subresources", "status") != nil {
			kind.mirror = mirrorToSubresource
		}
	}
	return kind, nil
}

// holdsText reports whether a schema keeps a string at path.
func holdsText(node map[string]any, path ...string) bool {
	for _, key := range path {
		child := kube.Map(node, "properties", key)
		if child == nil {
			child = kube.Map(node, "additionalProperties")
		}
		if child == nil {
			return node["x-kubernetes-preserve-unknown-fields"] == true
		}
		node = child
	}
	return node["type"] == "string" || node["type"] == nil
}

// Find looks a kind up by any name that kubectl takes: widgets, wd, Widget, widgets.v1.example.com.
func Find(ctx context.Context, client *cluster.Client, name string) (Kind, error) {
	if _, err := client.APIs(ctx); err != nil { // This request has a timeout, and its error says what to check.
		return Kind{}, err
	}
	mapping, version, err := mappingOf(ctx, client, name)
	if err != nil {
		return Kind{}, err
	}
	live, err := client.Get(ctx, kube.CRDAddress(mapping.Resource.GroupResource().String()))
	switch {
	// A user with permissions in one namespace only cannot read CRDs, so discovery has to do.
	case apierrors.IsForbidden(err) && strings.Contains(mapping.Resource.Group, "."):
		namespaced := mapping.Scope.Name() == meta.RESTScopeNameNamespace
		return Kind{GroupVersionResource: mapping.Resource, Name: mapping.GroupVersionKind.Kind, Namespaced: namespaced, mirror: mirrorIfPossible}, nil
	case err != nil:
		return Kind{}, err
	case live == nil:
		return Kind{}, fmt.Errorf("%s is not a custom resource; kubectl get crds lists those", mapping.Resource.GroupResource())
	}
	kind, err := KindOf(live, version)
	if err == nil {
		kind.definition, _ = crd.Parse(live) // A CRD that does not parse counts as one that may not be read.
	}
	return kind, err
}

// mappingOf resolves a resource name as kubectl does. It also returns the API version if the name includes one.
func mappingOf(ctx context.Context, client *cluster.Client, name string) (mapping *meta.RESTMapping, version string, err error) {
	// The mapper neither retries nor takes a context, so the cache that it reads is filled first.
	cached := memory.NewMemCacheClient(client.Discovery)
	groups, err := cluster.Ask(ctx, func() ([]*restmapper.APIGroupResources, error) {
		return restmapper.GetAPIGroupResourcesWithContext(ctx, discovery.ToDiscoveryInterfaceWithContext(cached))
	})
	if err != nil {
		return nil, "", fmt.Errorf("looking up %q: %w", name, err)
	}
	mapper := restmapper.NewShortcutExpander(restmapper.NewDiscoveryRESTMapper(groups), cached, nil)
	var kinds []schema.GroupVersionKind
	versioned, resource := schema.ParseResourceArg(strings.ToLower(name))
	if versioned != nil {
		if kinds, _ = mapper.KindsFor(*versioned); len(kinds) > 0 {
			version = versioned.Version
		}
	}
	if len(kinds) == 0 {
		kinds, err = mapper.KindsFor(resource.WithVersion(""))
	}
	if meta.IsNoMatchError(err) || err == nil && len(kinds) == 0 {
		return nil, "", fmt.Errorf("the cluster has no resource %q; kubectl get crds lists the custom ones", name)
	} else if err != nil {
		return nil, "", fmt.Errorf("looking up %q: %w", name, err)
	}
	if i := slices.IndexFunc(kinds, func(k schema.GroupVersionKind) bool { return k.Group == resource.Group }); i > 0 {
		kinds = kinds[i:] // The mapper also matches a prefix of a group, so an exact match is preferred.
	} else if i := slices.IndexFunc(kinds, func(k schema.GroupVersionKind) bool { return k.Group != kinds[0].Group }); i > 0 && kinds[0].Group != resource.Group {
		return nil, "", fmt.Errorf("%q could be %s or %s; add the group", name, kinds[0].GroupKind(), kinds[i].GroupKind())
	}
	mapping, err = mapper.RESTMapping(kinds[0].GroupKind(), kinds[0].Version)
	return mapping, version, err
}
