package kube

import corev1 "k8s.io/api/core/v1"

// IsLoadBalancer reports whether a Service is of the type LoadBalancer.
func IsLoadBalancer(service *Object) bool {
	return Field[string](service.Object, "spec", "type") == string(corev1.ServiceTypeLoadBalancer)
}

// UsesNodePorts reports whether a Service's type allows its ports a nodePort.
func UsesNodePorts(service *Object) bool {
	return IsLoadBalancer(service) ||
		Field[string](service.Object, "spec", "type") == string(corev1.ServiceTypeNodePort)
}

// UsesHealthCheckPort reports whether a Service may have a healthCheckNodePort.
func UsesHealthCheckPort(service *Object) bool {
	policy := Field[string](service.Object, "spec", "externalTrafficPolicy")
	return IsLoadBalancer(service) && policy == string(corev1.ServiceExternalTrafficPolicyLocal)
}
