package bundle

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	admissionv1 "k8s.io/api/admissionregistration/v1"

	"opgrade.dev/opgrade/internal/kube"
)

// validate rejects the bundles that OLM would reject.
func (b *Bundle) validate() error {
	spec := b.csv.Spec
	for _, owned := range spec.CRDs.Owned {
		if b.crd(owned.Name) == nil {
			return fmt.Errorf("%s owns the CRD %s, which is not in the bundle; add it to manifests/",
				b.Name, owned.Name)
		}
	}
	for _, o := range b.objects {
		if _, allowed := scopeOf(o.GetKind()); !allowed {
			return fmt.Errorf("%s: a bundle may not hold this kind; give it as a source of its own, beside the bundle",
				kube.IDOf(o))
		}
	}
	if err := cmp.Or(b.validateDeployments(), b.validateAPIServices()); err != nil {
		return fmt.Errorf("%s: %w", b.Name, err)
	}
	taken := map[string]bool{}
	for _, w := range spec.Webhooks {
		if err := b.validateWebhook(w, taken); err != nil {
			return fmt.Errorf("%s: webhook %q: %w", b.Name, w.GenerateName, err)
		}
	}
	return nil
}

// scopeOf reports whether a kind is namespaced, and whether a bundle may contain it besides the CSV. Like OLM, it
// ignores the API group, which published bundles rely on.
func scopeOf(kind string) (namespaced, allowed bool) {
	switch kind {
	case "Role", "RoleBinding", "Service", "ServiceAccount", "Secret", "ConfigMap", "PodDisruptionBudget",
		"NetworkPolicy", "VerticalPodAutoscaler", "PrometheusRule", "ServiceMonitor", "PodMonitor":
		return true, true
	case "CustomResourceDefinition", "ClusterRole", "ClusterRoleBinding", "PriorityClass",
		"ConsoleYAMLSample", "ConsoleQuickStart", "ConsoleCLIDownload", "ConsoleLink", "ConsolePlugin":
		return false, true
	}
	return false, false
}

func (b *Bundle) validateDeployments() error {
	install := b.csv.Spec.Install
	if install.Strategy != "" && install.Strategy != operatorsv1alpha1.InstallStrategyNameDeployment {
		return fmt.Errorf("the install strategy is %q, and only deployment exists", install.Strategy)
	}
	if len(install.Spec.Deployments) == 0 {
		return errors.New("spec.install.spec.deployments is empty, so there is no operator to run")
	}
	seen := map[string]bool{}
	for _, d := range install.Spec.Deployments {
		if d.Name == "" || seen[d.Name] {
			return fmt.Errorf("each deployment needs a name of its own, and %q is not one", d.Name)
		}
		if len(kube.Maps(d.Spec, "template", "spec", "containers")) == 0 {
			return fmt.Errorf("the deployment %s has no containers", d.Name)
		}
		seen[d.Name] = true
	}
	return nil
}

// validateServer checks that a Service can be made for the deployment with that name.
func (b *Bundle) validateServer(name string) error {
	deployments := b.csv.Spec.Install.Spec.Deployments
	i := slices.IndexFunc(deployments, func(d deployment) bool { return d.Name == name })
	if i < 0 {
		return fmt.Errorf("the CSV has no deployment %q", name)
	}
	if len(kube.Map(deployments[i].Spec, "selector", "matchLabels")) == 0 {
		return fmt.Errorf("the deployment %s has no selector.matchLabels for a Service to select", name)
	}
	return nil
}

// validateWebhook checks one webhook definition. taken records the webhook names and converted CRDs seen so far, to
// detect duplicates.
func (b *Bundle) validateWebhook(w webhook, taken map[string]bool) error {
	if err := b.validateServer(w.DeploymentName); err != nil {
		return err
	}
	switch w.Type {
	case operatorsv1alpha1.ConversionWebhook:
		return b.validateConversion(w, taken)
	case operatorsv1alpha1.ValidatingAdmissionWebhook, operatorsv1alpha1.MutatingAdmissionWebhook:
		key := string(w.Type) + "/" + webhookName(w)
		if webhookName(w) == "" || taken[key] {
			return errors.New("each webhook of a type needs a generateName of its own")
		}
		taken[key] = true
		return validateRules(w.Rules)
	}
	return fmt.Errorf("unknown type %q", w.Type)
}

func (b *Bundle) validateConversion(w webhook, taken map[string]bool) error {
	onlyAllNamespaces := []operatorsv1alpha1.InstallModeType{operatorsv1alpha1.InstallModeTypeAllNamespaces}
	if len(w.ConversionCRDs) > 0 && !slices.Equal(b.csv.modes(), onlyAllNamespaces) {
		return errors.New("conversion serves the whole cluster, " +
			"so the CSV must support the install mode AllNamespaces and no other")
	}
	for _, name := range w.ConversionCRDs {
		switch {
		case !slices.ContainsFunc(b.csv.Spec.CRDs.Owned, func(owned api) bool { return owned.Name == name }):
			return fmt.Errorf("it converts the CRD %s, which the CSV does not own", name)
		case taken[name]:
			return fmt.Errorf("another webhook already converts the CRD %s", name)
		case kube.Field[bool](b.crd(name).Object, "spec", "preserveUnknownFields"):
			return fmt.Errorf("the CRD %s sets spec.preserveUnknownFields, which rules out conversion", name)
		}
		taken[name] = true
	}
	return nil
}

// validateRules rejects rules that are so broad that a broken webhook could block the writes needed to fix it.
func validateRules(rules []admissionv1.RuleWithOperations) error {
	onWebhooks := func(resource string) bool {
		matching := []string{"*", "*/*", "mutatingwebhookconfigurations", "validatingwebhookconfigurations"}
		return slices.Contains(matching, resource)
	}
	for _, rule := range rules {
		for _, group := range rule.APIGroups {
			switch {
			case group == "*":
				return errors.New("a rule may not cover all API groups")
			case group == operatorsv1alpha1.GroupName || group == "olm.operatorframework.io":
				return fmt.Errorf("a rule may not cover OLM's API group %s", group)
			case group == admissionv1.GroupName && slices.ContainsFunc(rule.Resources, onWebhooks):
				return errors.New("a rule may not cover webhook configurations")
			}
		}
	}
	return nil
}
