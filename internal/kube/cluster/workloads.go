package cluster

import (
	"context"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/health"
)

// Pods lists the pods that a workload selects.
func (c *Client) Pods(ctx context.Context, workload *kube.Object) ([]corev1.Pod, error) {
	var selector metav1.LabelSelector
	fields := kube.Map(workload.Object, "spec", "selector")
	if fields == nil {
		return nil, nil
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &selector); err != nil {
		return nil, err
	}
	pods, err := Ask(ctx, func() (*corev1.PodList, error) {
		options := metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(&selector)}
		return c.Typed.CoreV1().Pods(workload.GetNamespace()).List(ctx, options)
	})
	if err != nil {
		return nil, err
	}
	return pods.Items, nil
}

// Explain adds the reason why a workload's pods are not running to the workload's state. It returns the state unchanged
// if the workload is ready or its pods cannot be read.
func (c *Client) Explain(ctx context.Context, live *kube.Object, state health.State) health.State {
	if state.Ready || live == nil || !kube.TypeOf(live).IsWorkload() {
		return state
	}
	pods, _ := c.Pods(ctx, live)
	if trouble := health.Trouble(pods); trouble != "" {
		state.Reason = trouble + " (" + state.Reason + ")"
	}
	return state
}

// Autoscaled returns the targets of the HorizontalPodAutoscalers in a namespace.
func (c *Client) Autoscaled(ctx context.Context, namespace string) ([]kube.ID, error) {
	list, err := Ask(ctx, func() (*autoscalingv2.HorizontalPodAutoscalerList, error) {
		return c.Typed.AutoscalingV2().HorizontalPodAutoscalers(namespace).List(ctx, metav1.ListOptions{})
	})
	if err != nil {
		return nil, err
	}
	var targets []kube.ID
	for _, autoscaler := range list.Items {
		target := autoscaler.Spec.ScaleTargetRef
		group := schema.FromAPIVersionAndKind(target.APIVersion, target.Kind).Group
		targets = append(targets, kube.ID{Group: group, Kind: target.Kind, Namespace: namespace, Name: target.Name})
	}
	return targets, nil
}
