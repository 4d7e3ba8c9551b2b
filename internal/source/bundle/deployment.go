package bundle

import (
	"maps"
	"strings"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"opgrade.dev/opgrade/internal/kube"
)

const conditionVariable = "OPERATOR_CONDITION_NAME"

func isConditionVariable(v corev1.EnvVar) bool { return v.Name == conditionVariable }

func (r *renderer) deployment(d deployment) *kube.Object {
	spec := runtime.DeepCopyJSON(d.Spec)
	spec["revisionHistoryLimit"] = int64(1)
	o := newObject(kube.Deployment, r.Namespace, d.Name, map[string]any{"spec": spec})
	r.dropStrayFields(o)
	if len(d.Labels) > 0 {
		o.SetLabels(d.Labels)
	}
	template := kube.Map(spec, "template")
	addAnnotations(template, r.csv.Metadata.Annotations)
	// Operators read these two through the downward API.
	annotationsOf(template)["olm.targetNamespaces"] = strings.Join(r.targets, ",")
	annotationsOf(template)["olm.operatorNamespace"] = r.Namespace
	return o
}

// configure applies a Subscription's spec.config to a Deployment in the same way as OLM.
func configure(deployment *kube.Object, config *operatorsv1alpha1.SubscriptionConfig) {
	if config == nil {
		return
	}
	template := kube.Map(deployment.Object, "spec", "template")
	pod := kube.Map(template, "spec")
	addAnnotations(deployment.Object, config.Annotations)
	addAnnotations(template, config.Annotations)
	fields := fieldsOf(config)
	overrideBy("name", pod, "volumes", kube.Maps(fields, "volumes")...)
	extend(pod, "tolerations", kube.Maps(fields, "tolerations"))
	if len(config.NodeSelector) > 0 {
		pod["nodeSelector"] = fields["nodeSelector"]
	}
	if config.Affinity != nil {
		overrideAffinity(pod, kube.Map(fields, "affinity"))
	}
	for _, container := range kube.Maps(pod, "containers") {
		fields := runtime.DeepCopyJSON(fields)
		overrideBy("name", container, "env", kube.Maps(fields, "env")...)
		overrideBy("name", container, "volumeMounts", kube.Maps(fields, "volumeMounts")...)
		extend(container, "envFrom", kube.Maps(fields, "envFrom"))
		if config.Resources != nil {
			container["resources"] = fields["resources"]
		}
	}
}

// overrideAffinity replaces each kind of affinity (node, pod, anti-pod) that is in given. An empty value removes that
// kind, and an empty given removes all affinity.
func overrideAffinity(pod, given map[string]any) {
	affinity := mapAt(pod, "affinity")
	maps.Copy(affinity, given)
	maps.DeleteFunc(affinity, func(kind string, _ any) bool { return len(kube.Map(affinity, kind)) == 0 })
	if len(given) == 0 || len(affinity) == 0 {
		delete(pod, "affinity")
	}
}
