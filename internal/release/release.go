// Package release holds the objects of one version of one operator: their identity, normal form and order.
package release

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Release is the objects of one version of one operator. Its objects are shared, and never changed in place.
type Release struct {
	// Version is empty when unknown.
	Version string
	// Source says where the objects came from, without credentials.
	Source  string
	Objects []*Object
	// Hooks are the Helm and Argo CD hooks that the source held. They are never applied.
	Hooks []ID
}

// NewRelease makes a release of objects, which it takes over and normalises in place.
func NewRelease(source string, objects []*Object) Release {
	r := Release{Source: source}
	for _, o := range objects {
		if isHook(o) {
			r.Hooks = append(r.Hooks, IDOf(o))
			continue
		}
		Normalize(o)
		r.Objects = append(r.Objects, o)
	}
	r.Version = VersionOf(r.Objects)
	return r
}

// isHook spares CRDs and Namespaces, which charts mark as hooks only to have them installed first.
func isHook(o *Object) bool {
	if t := TypeOf(o); t == CRD || t == Namespace {
		return false
	}
	annotations := o.GetAnnotations()
	return annotations["helm.sh/hook"] != "" || annotations["argocd.argoproj.io/hook"] != ""
}

// Only returns the release with just the objects that keep accepts.
func (r Release) Only(keep func(*Object) bool) Release {
	r.Objects = slices.DeleteFunc(slices.Clone(r.Objects), func(o *Object) bool { return !keep(o) })
	return r
}

// Digest identifies the release's content, whatever the order of its objects.
func (r Release) Digest() string {
	sorted := slices.SortedFunc(slices.Values(r.Objects), func(a, b *Object) int { return IDOf(a).Compare(IDOf(b)) })
	hash := sha256.New()
	for _, o := range sorted {
		_ = json.NewEncoder(hash).Encode(o.Object) // What was decoded from JSON encodes again.
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// Scope says whether a kind is namespaced, and whether it is known at all.
type Scope func(schema.GroupKind) (namespaced, known bool)

// InNamespace puts the namespaced objects that name no namespace into namespace, and clears it on the
// cluster-scoped ones. The release's own CRDs say which are which, then scope.
func (r Release) InNamespace(namespace string, scope Scope) (Release, error) {
	defined := Definitions(r.Objects)
	seen := map[ID]*Object{}
	var placed []*Object
	for _, o := range r.Objects {
		kind := o.GroupVersionKind().GroupKind()
		namespaced, known := scope(kind)
		if crd := defined[kind]; crd != nil {
			namespaced, known = definesNamespaced(crd), true
		}
		if has := o.GetNamespace() != ""; known && namespaced != has {
			o = o.DeepCopy()
			o.SetNamespace("")
			if namespaced {
				o.SetNamespace(namespace)
			}
		}
		if first, twice := seen[IDOf(o)]; twice {
			if !reflect.DeepEqual(first.Object, o.Object) {
				return Release{}, fmt.Errorf("%s: %s appears twice with different content, once without its namespace; remove one", r.Source, IDOf(o))
			}
			continue
		}
		seen[IDOf(o)] = o
		placed = append(placed, o)
	}
	r.Objects = placed
	return r, nil
}

// As converts o to its Go type, such as appsv1.Deployment.
func As[T any](o *Object) (*T, error) {
	typed := new(T)
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, typed); err != nil {
		return nil, fmt.Errorf("%s: %w", IDOf(o), err)
	}
	return typed, nil
}
