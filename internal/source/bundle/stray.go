package bundle

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/kube"
)

// typeOf returns the Go type of a built-in kind that a bundle can lead to, or nil for any other kind or version.
func typeOf(gvk schema.GroupVersionKind) reflect.Type {
	if gvk.Version != "v1" || !kube.BuiltIn(gvk.Group) {
		return nil
	}
	for _, typed := range []any{
		appsv1.Deployment{}, apiextensionsv1.CustomResourceDefinition{},
		corev1.ConfigMap{}, corev1.Secret{}, corev1.Service{}, corev1.ServiceAccount{},
		rbacv1.ClusterRole{}, rbacv1.ClusterRoleBinding{}, rbacv1.Role{}, rbacv1.RoleBinding{},
		networkingv1.NetworkPolicy{}, policyv1.PodDisruptionBudget{}, schedulingv1.PriorityClass{},
	} {
		if t := reflect.TypeOf(typed); t.Name() == gvk.Kind {
			return t
		}
	}
	return nil
}

// dropStrayFields removes the fields that an object's kind does not have, and returns their paths. OLM loses them by
// decoding into Go types, so published bundles have them, and server-side apply would refuse them. Decoding and
// encoding again would do the same, but would add empty fields and not say what was lost.
func dropStrayFields(o *kube.Object) []string {
	t := typeOf(o.GroupVersionKind())
	if t == nil {
		return nil
	}
	p := pruner{fields: map[reflect.Type]map[string]reflect.Type{}}
	p.prune(o.Object, t)
	return slices.Compact(slices.Sorted(slices.Values(p.dropped)))
}

type pruner struct {
	// fields caches the types of each struct's fields, by their JSON names.
	fields        map[reflect.Type]map[string]reflect.Type
	path, dropped []string
}

func (p *pruner) prune(value any, t reflect.Type) {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	// These types wrap a schema, and have their own JSON form.
	if strings.HasPrefix(t.Name(), "JSONSchemaPropsOr") {
		t = reflect.TypeFor[apiextensionsv1.JSONSchemaProps]()
	}
	switch v := value.(type) {
	case []any:
		if t.Kind() == reflect.Slice {
			for _, item := range v {
				p.descend("[]", item, t.Elem())
			}
		}
	case map[string]any:
		if t.Kind() == reflect.Map {
			for key, item := range v {
				p.descend("."+key, item, t.Elem())
			}
		} else if t.Kind() == reflect.Struct && len(p.fieldsOf(t)) > 0 { // A struct without fields holds any JSON.
			p.pruneStruct(v, p.fieldsOf(t))
		}
	}
}

func (p *pruner) pruneStruct(given map[string]any, known map[string]reflect.Type) {
	for _, name := range slices.Sorted(maps.Keys(given)) {
		value := given[name]
		if known[name] == nil {
			delete(given, name)
			// OLM's decoder ignores case, so a field such as imagepullPolicy takes effect there.
			proper := properName(name, known)
			if _, twice := given[proper]; proper == "" || twice {
				p.dropped = append(p.dropped, strings.TrimPrefix(strings.Join(p.path, "")+"."+name, "."))
				continue
			}
			name, given[proper] = proper, value
		}
		p.descend("."+name, value, known[name])
	}
}

func properName(name string, known map[string]reflect.Type) string {
	for proper := range known {
		if strings.EqualFold(name, proper) {
			return proper
		}
	}
	return ""
}

func (p *pruner) descend(step string, value any, t reflect.Type) {
	p.path = append(p.path, step)
	p.prune(value, t)
	p.path = p.path[:len(p.path)-1]
}

func (p *pruner) fieldsOf(t reflect.Type) map[string]reflect.Type {
	if p.fields[t] != nil {
		return p.fields[t]
	}
	fields := map[string]reflect.Type{}
	for field := range t.Fields() {
		switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case name == "" && field.Anonymous && field.Type.Kind() == reflect.Struct:
			maps.Copy(fields, p.fieldsOf(field.Type))
		case name != "" && name != "-":
			fields[name] = field.Type
		}
	}
	p.fields[t] = fields
	return fields
}
