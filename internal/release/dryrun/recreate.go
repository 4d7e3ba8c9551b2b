package dryrun

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
	podresource "k8s.io/component-helpers/resource"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/release/plan"
)

// sendReplacement dry-runs the create that is the second half of a recreate. The old object still exists, so a refusal
// is ignored if only the old object causes it. The API server checks quotas and then the name after everything else,
// so either of those refusals means that all other checks have passed.
func (t dryRun) sendReplacement(ctx context.Context) (cluster.Answer, error) {
	c := t.change
	answer, err := t.cluster.DryRun().Create(ctx, c.At, withoutHeld(c.Body(), c.Live))
	if excess := cluster.QuotaExcess(err); apierrors.IsAlreadyExists(err) || excess != nil && frees(c, excess) {
		return answer, nil
	}
	return answer, err
}

// withoutHeld returns the replacement without the unique values that the old object still holds, such as its node
// ports.
func withoutHeld(replacement, old *kube.Object) *kube.Object {
	o := replacement.DeepCopy()
	if kube.TypeOf(o) == "PriorityClass.scheduling.k8s.io" && kube.Field[bool](old.Object, "globalDefault") {
		delete(o.Object, "globalDefault")
	}
	if kube.TypeOf(o) != kube.Service {
		return o
	}
	spec, oldSpec := kube.Map(o.Object, "spec"), kube.Map(old.Object, "spec")
	if ip := kube.Field[string](spec, "clusterIP"); ip != corev1.ClusterIPNone && ip == oldSpec["clusterIP"] {
		delete(spec, "clusterIP")
		delete(spec, "clusterIPs")
	}
	// A node port that the Service's type does not allow is left in, so that the API server reports it.
	held := append(nodePorts(old), kube.Field[int64](oldSpec, "healthCheckNodePort"))
	for _, port := range kube.Maps(spec, "ports") {
		if kube.UsesNodePorts(o) && slices.Contains(held, kube.Field[int64](port, "nodePort")) {
			delete(port, "nodePort")
		}
	}
	if kube.UsesHealthCheckPort(o) && slices.Contains(held, kube.Field[int64](spec, "healthCheckNodePort")) {
		delete(spec, "healthCheckNodePort")
	}
	return o
}

func nodePorts(service *kube.Object) []int64 {
	var ports []int64
	for _, port := range kube.Maps(service.Object, "spec", "ports") {
		if number := kube.Field[int64](port, "nodePort"); number != 0 {
			ports = append(ports, number)
		}
	}
	return ports
}

// frees reports whether deleting the old object frees enough quota to cover the amount by which its replacement
// exceeds it.
func frees(c *plan.Change, excess corev1.ResourceList) bool {
	for name, over := range excess {
		if over.Cmp(usage(c, name)) > 0 {
			return false
		}
	}
	return true
}

// usage returns how much of a quota's resource the old object is known to use.
func usage(c *plan.Change, name corev1.ResourceName) resource.Quantity {
	count := 0
	switch {
	case strings.HasPrefix(string(name), "count/"), string(name) == c.At.Resource:
		count = 1
	case name == corev1.ResourceServicesNodePorts:
		count = len(nodePorts(c.Live))
	case name == corev1.ResourceServicesLoadBalancers && kube.IsLoadBalancer(c.Live):
		count = 1
	case c.Object.Type() == kube.Pod:
		return podUsage(c.Live, name)
	}
	return *resource.NewQuantity(int64(count), resource.DecimalSI)
}

// podUsage returns a Pod's total for a quota's resource such as "limits.memory". A finished Pod is not charged.
func podUsage(o *kube.Object, name corev1.ResourceName) resource.Quantity {
	var pod corev1.Pod
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, &pod)
	if err != nil || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
		return resource.Quantity{}
	}
	totals, plain := podresource.PodRequests, strings.TrimPrefix(string(name), "requests.")
	if limited, ok := strings.CutPrefix(plain, "limits."); ok {
		totals, plain = podresource.PodLimits, limited
	}
	return totals(&pod, podresource.PodResourcesOptions{})[corev1.ResourceName(plain)]
}
