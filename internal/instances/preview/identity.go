package preview

import (
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/migration"
)

// identities returns the names that the workloads among the objects may write into an instance's owner label. A name is
// the workload's namespace, a dot, and its OPERATOR_NAME or else its own name. A container argument that looks like
// such a name counts too.
func identities(objects []*kube.Object) []string {
	index := kube.Index(objects)
	var found []string
	for _, o := range objects {
		for _, container := range kube.Containers(o) {
			variables, prefix := environment(container, o.GetNamespace(), index), o.GetNamespace()+"."
			if name := variables["OPERATOR_NAME"]; name == "" {
				found = append(found, prefix+o.GetName())
			} else if namespace := variables["POD_NAMESPACE"]; namespace != "" {
				found = append(found, namespace+"."+name)
			} else {
				found = append(found, prefix+name)
			}
			for _, argument := range kube.Field[[]any](container, "args") {
				text, _ := argument.(string)
				if value := text[strings.LastIndex(text, "=")+1:]; strings.HasPrefix(value, prefix) {
					found = append(found, value)
				}
			}
		}
	}
	for i, identity := range found {
		found[i] = migration.OwnerValue(identity)
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// environment returns those of a container's environment variables whose values can be found in the release.
func environment(container map[string]any, namespace string, index map[kube.ID]*kube.Object) map[string]string {
	data := func(ref map[string]any) map[string]any {
		if o := index[kube.ID{Kind: "ConfigMap", Namespace: namespace, Name: kube.Field[string](ref, "name")}]; o != nil {
			return kube.Map(o.Object, "data")
		}
		return nil
	}
	variables := map[string]string{}
	for _, from := range kube.Maps(container, "envFrom") {
		for key, value := range data(kube.Map(from, "configMapRef")) {
			variables[kube.Field[string](from, "prefix")+key], _ = value.(string)
		}
	}
	for _, variable := range kube.Maps(container, "env") {
		value := kube.Field[string](variable, "value")
		if ref := kube.Map(variable, "valueFrom", "configMapKeyRef"); ref != nil {
			value = kube.Field[string](data(ref), kube.Field[string](ref, "key"))
		}
		variables[kube.Field[string](variable, "name")] = value
	}
	return variables
}
