package bundle

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source"
)

// APIs returns the APIs that the bundle provides, through CRDs or an aggregated API server.
func (b *Bundle) APIs() []schema.GroupVersionKind {
	provided := kube.DefinedAPIs(b.objects)
	for _, owned := range b.csv.Spec.APIServices.Owned {
		provided = append(provided, owned.gvk())
	}
	return provided
}

// DependenciesOf returns what a CSV on a cluster requires, from its required CRDs and the properties that OLM has
// recorded on it. It returns nil if those are malformed.
func DependenciesOf(installed *kube.Object) *source.Dependencies {
	var recorded struct{ Properties []Property }
	text := installed.GetAnnotations()["operatorframework.io/properties"]
	if text != "" && json.Unmarshal([]byte(text), &recorded) != nil {
		return nil
	}
	c, err := parseCSV(installed)
	if err != nil {
		return nil
	}
	required, err := requirementsOf(c, recorded.Properties)
	if err != nil {
		return nil
	}
	return required.Dependencies()
}
