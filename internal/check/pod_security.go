package check

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"

	"opgrade.dev/opgrade/internal/kube"
)

// PodSecurity reports a workload whose pods Pod Security Admission would reject in its namespace. A dry run does not
// catch this: the server accepts the workload with a warning, and then rejects each pod.
func PodSecurity(workload *kube.Object, namespaceLabels map[string]string, server kube.Kubernetes) []Finding {
	open := api.LevelVersion{Level: api.LevelPrivileged, Version: api.LatestVersion()}
	// A label that does not parse counts as restricted, as it does on the server.
	levels, _ := api.PolicyToEvaluate(namespaceLabels, api.Policy{Enforce: open})
	templates := kube.PodTemplates(workload)
	if levels.Enforce.Level == api.LevelPrivileged || len(templates) == 0 {
		return nil
	}
	// A server applies the rules of its own version if the label says "latest" or names a newer version.
	var newest *api.Version
	if server.Minor != 0 {
		newest = new(api.MajorMinorVersion(1, server.Minor))
	}
	evaluator, err := policy.NewEvaluator(policy.DefaultChecks(), newest)
	if err != nil {
		panic(err) // The library's own checks are valid.
	}
	id := kube.IDOf(workload)
	for _, fields := range templates {
		var template corev1.PodTemplateSpec
		if runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &template) != nil {
			continue // The dry run reports a malformed template.
		}
		result := policy.AggregateCheckResults(evaluator.EvaluatePod(levels.Enforce, &template.ObjectMeta, &template.Spec))
		if !result.Allowed {
			return []Finding{Finding{
				ID: NewID(Rejected, id.String(), "pod-security"), Check: Rejected, Severity: Block, Final: true,
				Message: fmt.Sprintf("namespace %s enforces the pod security level %q, which refuses its pods: %s",
					id.Namespace, levels.Enforce.Level, result.ForbiddenDetail()),
				Fix: "give the pods a security context that meets the level, or lower the namespace's " +
					api.EnforceLevelLabel + " label",
			}.About(id)}
		}
	}
	return nil
}
