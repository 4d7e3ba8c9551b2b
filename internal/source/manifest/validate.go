package manifest

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source"
)

// validate checks an object's type, name, namespace, labels and annotations. The API server validates the rest.
func validate(fields map[string]any) error {
	metadata := kube.Map(fields, "metadata")
	if err := requireText("kind", fields["kind"]); err != nil {
		return err
	}
	if err := requireText("apiVersion", fields["apiVersion"]); err != nil {
		return err
	}
	version, err := schema.ParseGroupVersion(kube.Field[string](fields, "apiVersion"))
	if err != nil || version.Version == "" {
		return errors.New("apiVersion must be VERSION or GROUP/VERSION")
	}
	o := &kube.Object{Object: fields}
	if metadata["name"] == nil && o.GetGenerateName() != "" &&
		source.NewRelease("", []*kube.Object{o.DeepCopy()}).Hooks != nil {
		o.SetName(o.GetGenerateName()) // Argo CD hooks often have no name. They are never applied.
	}
	if err := requireText("metadata.name", metadata["name"]); err != nil {
		return err
	}
	if !isText(metadata["namespace"]) {
		return errors.New("metadata.namespace must be a string; quote it")
	}
	for _, field := range []string{"labels", "annotations"} {
		values := kube.Map(metadata, field)
		for _, key := range slices.Sorted(maps.Keys(values)) {
			if !isText(values[key]) {
				return fmt.Errorf("metadata.%s[%q] must be a string; quote it", field, key)
			}
		}
	}
	return nil
}

func isText(value any) bool {
	_, ok := value.(string)
	return ok || value == nil
}

func requireText(field string, value any) error {
	switch {
	case value == nil || value == "":
		return fmt.Errorf("the object has no %s; add it, or remove the document if it is not a Kubernetes object",
			field)
	case !isText(value):
		return fmt.Errorf("%s must be a string; quote it", field)
	}
	return nil
}
