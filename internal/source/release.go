package source

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/owner"
)

// Release is the objects of one version of one operator. Its objects are shared, and never changed in place.
type Release struct {
	// Version is empty when unknown.
	Version string
	// Source says where the objects came from, without credentials.
	Source  string
	Objects []*kube.Object
	// Origin says where to look for newer versions.
	Origin Origin
	// Hooks are the Helm and Argo CD hooks that the source held. They are never applied.
	Hooks []kube.ID
	// Unverified names the downloads that may have been cut off unnoticed, because they had no length and no pin.
	Unverified []string
	// EmptyFiles names the files of a folder that have no content at all, which a failed generator leaves behind.
	EmptyFiles []string
	// Ignored lists the parts of a bundle that are not in Objects, because OLM ignores them too.
	Ignored []Ignored
}

// Ignored is a field, an object or a document that a source left out.
type Ignored struct {
	// What names it, and says why it was left out.
	What string
	// Unreadable is true for a document that may have been meant as an object.
	Unreadable bool
}

// NewRelease returns a release of the objects, without the hooks among them. It normalises the objects in place.
func NewRelease(source string, objects []*kube.Object) Release {
	r := Release{Source: source}
	for _, o := range objects {
		if isHook(o) {
			r.Hooks = append(r.Hooks, kube.IDOf(o))
			continue
		}
		kube.Normalize(o)
		r.Objects = append(r.Objects, o)
	}
	r.Version = kube.VersionOf(r.Objects)
	return r
}

// isHook reports whether o is a Helm or Argo CD hook. CRDs and Namespaces never count, because charts mark them as
// hooks only to have them installed first.
func isHook(o *kube.Object) bool {
	if t := kube.TypeOf(o); t == kube.CRD || t == kube.Namespace {
		return false
	}
	return owner.MarkedAsHook(o)
}

// Only returns the release with just the objects that keep accepts.
func (r Release) Only(keep func(*kube.Object) bool) Release {
	r.Objects = slices.DeleteFunc(slices.Clone(r.Objects), func(o *kube.Object) bool { return !keep(o) })
	return r
}

// Digest returns a hash of the release's objects that does not depend on their order.
func (r Release) Digest() string {
	sorted := slices.SortedFunc(slices.Values(r.Objects), func(a, b *kube.Object) int { return kube.IDOf(a).Compare(kube.IDOf(b)) })
	hash := sha256.New()
	for _, o := range sorted {
		_ = json.NewEncoder(hash).Encode(o.Object) // What was decoded from JSON encodes again.
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// InNamespace returns the release with namespace set on each namespaced object that names none, and with no namespace
// on cluster-scoped objects. A kind's scope comes from the release's own CRDs, or else from the function scope.
func (r Release) InNamespace(namespace string, scope kube.Scope) (Release, error) {
	defined := kube.Definitions(r.Objects)
	seen := map[kube.ID]*kube.Object{}
	var placed []*kube.Object
	for _, o := range r.Objects {
		kind := o.GroupVersionKind().GroupKind()
		namespaced, known := scope(kind)
		if crd := defined[kind]; crd != nil {
			namespaced, known = kube.DefinesNamespaced(crd), true
		}
		if has := o.GetNamespace() != ""; known && namespaced != has {
			o = o.DeepCopy()
			o.SetNamespace("")
			if namespaced {
				o.SetNamespace(namespace)
			}
		}
		if first, twice := seen[kube.IDOf(o)]; twice {
			if !reflect.DeepEqual(first.Object, o.Object) {
				return Release{}, fmt.Errorf("%s: %s appears twice with different content, once without its namespace; remove one", r.Source, kube.IDOf(o))
			}
			continue
		}
		seen[kube.IDOf(o)] = o
		placed = append(placed, o)
	}
	r.Objects = placed
	return r, nil
}
