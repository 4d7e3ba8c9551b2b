package report

import (
	"fmt"

	"sigs.k8s.io/yaml"

	"opgrade.dev/opgrade/internal/kube"
)

// Manifests prints objects as a YAML stream, regardless of the Printer's format.
func (p Printer) Manifests(objects []*kube.Object) error {
	for _, o := range objects {
		document, err := yaml.Marshal(o.Object)
		if err != nil {
			return fmt.Errorf("%s: %w", kube.IDOf(o), err)
		}
		if _, err := fmt.Fprintf(p.Out, "---\n%s", document); err != nil {
			return err
		}
	}
	return nil
}
