package kube

import (
	"cmp"
	"slices"
)

// Reference is one object's use of another, which it names.
type Reference struct {
	From, To ID
	// Port is the port that is called, if To is a Service.
	Port int64
	// Optional is true if From keeps working when To is missing.
	Optional bool
}

// References returns the objects that a workload's pods use, or the Services that a webhook configuration, a CRD or an
// APIService calls. An object that is used in several ways appears several times.
func References(o *Object) []Reference {
	var references []Reference
	if TypeOf(o).IsWorkload() {
		for _, template := range PodTemplates(o) {
			references = append(references, podReferences(IDOf(o), Map(template, "spec"))...)
		}
	} else {
		references = serviceReferences(o)
	}
	return slices.DeleteFunc(references, func(r Reference) bool { return r.To.Name == "" })
}

func serviceReferences(o *Object) []Reference {
	const defaultPort = 443
	if IsCRD(o) && len(Versions(o)) < 2 {
		return nil // With one version there is nothing to convert, so the API server never calls the webhook.
	}
	var references []Reference
	webhooks := Maps(o.Object, "webhooks")
	for i, config := range CABundleHolders(o) {
		// A webhook without rules is not called until its operator adds some.
		optional := i < len(webhooks) &&
			(webhooks[i]["failurePolicy"] == "Ignore" || len(Maps(webhooks[i], "rules")) == 0)
		references = append(references, Reference{
			From: IDOf(o), To: CalledService(config), Port: cmp.Or(Field[int64](config, "service", "port"), defaultPort),
			Optional: optional,
		})
	}
	return references
}

func podReferences(from ID, pod map[string]any) []Reference {
	var references []Reference
	add := func(kind, name string, optional bool) {
		to := ID{Kind: kind, Namespace: from.Namespace, Name: name}
		references = append(references, Reference{From: from, To: to, Optional: optional})
	}
	addSource := func(kind string, source map[string]any, unused bool) {
		name := cmp.Or(Field[string](source, "name"), Field[string](source, "secretName"))
		add(kind, name, unused || Field[bool](source, "optional"))
	}
	add("ServiceAccount", cmp.Or(Field[string](pod, "serviceAccountName"), Field[string](pod, "serviceAccount")), false)
	for _, secret := range Maps(pod, "imagePullSecrets") {
		addSource("Secret", secret, true) // The kubelet tries to pull without a pull secret that is missing.
	}
	mounted := map[string]bool{}
	for _, container := range slices.Concat(Maps(pod, "containers"), Maps(pod, "initContainers")) {
		for _, variable := range Maps(container, "env") {
			addSource("Secret", Map(variable, "valueFrom", "secretKeyRef"), false)
			addSource("ConfigMap", Map(variable, "valueFrom", "configMapKeyRef"), false)
		}
		for _, source := range Maps(container, "envFrom") {
			addSource("Secret", Map(source, "secretRef"), false)
			addSource("ConfigMap", Map(source, "configMapRef"), false)
		}
		for _, mount := range Maps(container, "volumeMounts") {
			mounted[Field[string](mount, "name")] = true
		}
	}
	for _, volume := range Maps(pod, "volumes") {
		unused := !mounted[Field[string](volume, "name")] // The kubelet sets up only the volumes that are mounted.
		for _, source := range append(Maps(volume, "projected", "sources"), volume) {
			addSource("Secret", Map(source, "secret"), unused)
			addSource("ConfigMap", Map(source, "configMap"), unused)
		}
	}
	priority := ID{Group: "scheduling.k8s.io", Kind: "PriorityClass", Name: Field[string](pod, "priorityClassName")}
	runtime := ID{Group: "node.k8s.io", Kind: "RuntimeClass", Name: Field[string](pod, "runtimeClassName")}
	return append(references, Reference{From: from, To: priority}, Reference{From: from, To: runtime})
}
