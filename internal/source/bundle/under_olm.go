package bundle

import (
	"fmt"
	"slices"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"opgrade.dev/opgrade/internal/kube"
)

// UnderOLM is what OLM makes of a CSV, as far as the checks need it.
type UnderOLM struct {
	// Objects are the service accounts, RBAC objects, Deployments and webhook configurations. Only the accounts and the
	// Deployments have the names that OLM gives them. The other names do not depend on the CSV's version.
	Objects []*kube.Object
	// Generated lists the Services and certificate Secrets, which OLM creates and replaces as needed.
	Generated []kube.ID
}

// RenderUnderOLM renders a CSV without the rest of its bundle, and does not check its install modes. targets lists the
// watched namespaces, where an empty list or [""] means all namespaces. config may be nil.
func RenderUnderOLM(
	definition *kube.Object, namespace string, targets []string, config *operatorsv1alpha1.SubscriptionConfig,
) (UnderOLM, error) {
	c, err := parseCSV(definition)
	if err != nil {
		return UnderOLM{}, fmt.Errorf("reading the CSV: %w", err)
	}
	if slices.Contains(targets, "") {
		targets = nil
	}
	r := &renderer{Options: Options{Namespace: namespace}, csv: c, targets: targets}
	var result UnderOLM
	if result.Objects, err = r.access(); err != nil {
		return UnderOLM{}, err
	}
	for _, d := range c.Spec.Install.Spec.Deployments {
		if kube.Map(d.Spec, "template", "spec") == nil {
			continue // The API server refuses such a Deployment, so it has no pods to check.
		}
		deployment := r.deployment(d)
		s := server{service: serviceName(d.Name)}
		s.secret = s.service + certificateSuffix
		serves := len(c.apisOf(d.Name)) > 0
		for _, w := range c.Spec.Webhooks {
			serves = serves || w.DeploymentName == d.Name
			if w.DeploymentName == d.Name && w.Type != operatorsv1alpha1.ConversionWebhook {
				result.Objects = append(result.Objects, r.admission(w, s))
			}
		}
		if serves {
			mountCertificate(kube.Map(deployment.Object, "spec", "template"), s)
			result.Generated = append(result.Generated,
				kube.ID{Kind: "Service", Namespace: namespace, Name: s.service},
				kube.ID{Kind: "Secret", Namespace: namespace, Name: s.secret})
		}
		configure(deployment, config)
		result.Objects = append(result.Objects, deployment)
	}
	return result, nil
}
