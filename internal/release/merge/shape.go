package merge

import (
	"reflect"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/third_party/forked/golang/json"
	"k8s.io/client-go/kubernetes/scheme"

	"opgrade.dev/opgrade/internal/kube"
)

// shape is what is known about the type of one value. It comes from the Go type for a built-in kind, and from the CRD
// for a custom resource.
type shape struct {
	// name is the Go struct and JSON field, such as "Container.args". Below a kind without a Go type it is
	// the kind and path, such as "APIService.spec.caBundle".
	name     string
	goType   reflect.Type
	mergeKey string
	// schemas are the value's schemas in the live and the new CRD.
	schemas []map[string]any
	// nextSchema is the value's schema after the upgrade, or nil if the new CRD does not have the value.
	nextSchema map[string]any
}

// csvDeployments is the shape name of the Deployments in a ClusterServiceVersion, which are merged like real
// Deployments.
const csvDeployments = "ClusterServiceVersion.spec.install.spec.deployments"

// shapeOf returns the shape of a whole object. For a custom resource, definitions are its live and new CRDs, in that
// order.
func shapeOf(o *kube.Object, definitions []*kube.Object) shape {
	gvk := o.GroupVersionKind()
	s := shape{name: gvk.Kind, goType: scheme.Scheme.AllKnownTypes()[gvk]}
	if kube.TypeOf(o) == kube.CRD {
		s.goType = reflect.TypeFor[apiextensionsv1.CustomResourceDefinition]()
	}
	for _, crd := range definitions {
		for _, version := range kube.Versions(crd) {
			if version["name"] == gvk.Version {
				s.nextSchema = kube.Map(version, "schema", "openAPIV3Schema")
				s.schemas = append(s.schemas, s.nextSchema)
			}
		}
	}
	return s
}

func (s shape) field(name string) shape {
	child := shape{name: s.name + "." + name}
	switch t := s.valueType(); {
	case t != nil && t.Kind() == reflect.Struct:
		if s.name != scaleUp && s.name != scaleDown {
			child.name = t.Name() + "." + name
		}
		child.goType, _, child.mergeKey, _ = json.LookupPatchMetadataForStruct(t, name) // An unknown field has no type.
	case t != nil && t.Kind() == reflect.Map:
		child = shape{name: s.name + "[]", goType: t.Elem()}
	case name == "metadata" && !strings.Contains(s.name, "."):
		child.goType = reflect.TypeFor[metav1.ObjectMeta]()
	case child.name == csvDeployments+"[].spec":
		child.goType = reflect.TypeFor[appsv1.DeploymentSpec]()
	}
	return child.below(s, func(schema map[string]any) map[string]any {
		if property := kube.Map(schema, "properties", name); property != nil {
			return property
		}
		return kube.Map(schema, "additionalProperties")
	})
}

func (s shape) element() shape {
	child := shape{name: s.name + "[]"}
	if s.is(reflect.Slice) {
		child.goType = s.valueType().Elem()
	}
	return child.below(s, func(schema map[string]any) map[string]any { return kube.Map(schema, "items") })
}

// below returns s with its schemas filled in. pick finds the schema of s within each schema of the parent.
func (s shape) below(parent shape, pick func(schema map[string]any) map[string]any) shape {
	for _, schema := range parent.schemas {
		if part := pick(schema); part != nil {
			s.schemas = append(s.schemas, part)
		}
	}
	s.nextSchema = pick(parent.nextSchema)
	return s
}

// valueType returns the Go type with any pointer removed, or nil if there is no Go type.
func (s shape) valueType() reflect.Type {
	if s.goType != nil && s.goType.Kind() == reflect.Pointer {
		return s.goType.Elem()
	}
	return s.goType
}

func (s shape) typeName() string {
	if s.goType == nil {
		return ""
	}
	return s.valueType().Name()
}

func (s shape) is(kind reflect.Kind) bool { return s.goType != nil && s.valueType().Kind() == kind }

// keyword returns the value of an OpenAPI keyword from the newest schema that has the keyword.
func (s shape) keyword(name string) any {
	for _, schema := range slices.Backward(s.schemas) {
		if value, ok := schema[name]; ok {
			return value
		}
	}
	return nil
}

// whole reports whether the value must be added and removed as a whole, because some of its fields are required.
func (s shape) whole() bool {
	if !s.is(reflect.Struct) {
		return s.goType == nil && s.keyword("required") != nil
	}
	if s.typeName() == "Probe" || s.emptyMatters() {
		return true
	}
	for field := range s.valueType().Fields() {
		if tag := field.Tag.Get("json"); tag != "" && !field.Anonymous && !strings.Contains(tag, ",omit") {
			return s.goType.Kind() == reflect.Pointer // A struct field that is not a pointer is never absent.
		}
	}
	return false
}

// emptyMatters reports whether an empty map differs in meaning from an absent field, as it does for emptyDir.
func (s shape) emptyMatters() bool {
	if s.goType == nil {
		return true
	}
	admission := strings.Contains(s.name, "Webhook.") || strings.HasPrefix(s.name, "MatchResources.")
	selector := s.typeName() == "LabelSelector" && !admission // Selectors of admission rules default to {}.
	return s.goType.Kind() == reflect.Pointer && (selector || strings.HasSuffix(s.typeName(), "VolumeSource"))
}

// inUnion reports whether name is one of the fields of this struct that exclude each other.
func (s shape) inUnion(name string) bool {
	switch s.typeName() {
	case "EnvVar", "Volume":
		return name != "name"
	case "Probe":
		return name == "exec" || name == "httpGet" || name == "tcpSocket" || name == "grpc"
	case "PodDisruptionBudgetSpec":
		return name == "minAvailable" || name == "maxUnavailable"
	case "EnvVarSource", "LifecycleHandler", "DeploymentStrategy", "DaemonSetUpdateStrategy",
		"StatefulSetUpdateStrategy":
		return true
	}
	return false
}
