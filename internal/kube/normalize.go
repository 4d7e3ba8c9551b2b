package kube

import (
	"encoding/base64"
	"encoding/pem"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Normalize prepares o for comparison and for server-side apply, changing it in place. It removes the fields that
// generators and API servers add to manifests, and rewrites the rest into the form that the server stores.
func Normalize(o *Object) {
	delete(o.Object, "status")
	DropServerMetadata(o)
	undoStop(o)
	if TypeOf(o) != CRD { // A null in a schema can be a default or an enum value.
		dropNullTimestamps(o.Object)
	}
	for _, holder := range CABundleHolders(o) {
		if !HasCertificate(holder) { // A placeholder would overwrite an injected CA bundle.
			delete(holder, "caBundle")
		}
	}
	for _, container := range Containers(o) {
		fillProtocols(Maps(container, "ports"))
		dropShadowedVariables(container)
	}
	for _, template := range PodTemplates(o) {
		resolveAccountAlias(Map(template, "spec"))
	}
	switch TypeOf(o) {
	case Service:
		fillProtocols(Maps(o.Object, "spec", "ports"))
	case Secret:
		foldStringData(o.Object)
	case ClusterRole:
		if o.Object["aggregationRule"] != nil {
			delete(o.Object, "rules") // Sending even an empty list wipes what the controller aggregated.
		}
	}
}

// DropServerMetadata removes the metadata that the API server sets, and kubectl's last-applied annotation.
func DropServerMetadata(o *Object) {
	metadata := Map(o.Object, "metadata")
	for _, field := range []string{
		"uid", "resourceVersion", "generation", "managedFields", "selfLink",
		"creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds",
	} {
		delete(metadata, field)
	}
	unstructured.RemoveNestedField(metadata, "annotations", corev1.LastAppliedConfigAnnotation)
}

// dropNullTimestamps removes every "creationTimestamp: null", which generators emit for embedded metadata.
func dropNullTimestamps(value any) {
	switch v := value.(type) {
	case map[string]any:
		if v["creationTimestamp"] == nil {
			delete(v, "creationTimestamp")
		}
		for _, child := range v {
			dropNullTimestamps(child)
		}
	case []any:
		for _, child := range v {
			dropNullTimestamps(child)
		}
	}
}

// HasCertificate reports whether the caBundle in holder contains PEM data, and not a placeholder such as "Cg==". The
// holder is one of the maps that CABundleHolders returns.
func HasCertificate(holder map[string]any) bool {
	decoded, _ := base64.StdEncoding.DecodeString(Field[string](holder, "caBundle"))
	block, _ := pem.Decode(decoded)
	return block != nil
}

// fillProtocols sets each missing port protocol to TCP. Server-side apply uses the protocol as part of a port's key,
// and older schemas have no default for it.
func fillProtocols(ports []map[string]any) {
	for _, port := range ports {
		if port["protocol"] == nil || port["protocol"] == "" {
			port["protocol"] = string(corev1.ProtocolTCP)
		}
	}
}

// dropShadowedVariables keeps only the last environment variable of each name, which is the one that the kubelet uses.
// Server-side apply rejects duplicate names.
func dropShadowedVariables(container map[string]any) {
	variables := Maps(container, "env")
	seen := map[string]bool{}
	var kept []any
	for _, variable := range slices.Backward(variables) {
		if name := Field[string](variable, "name"); !seen[name] {
			seen[name] = true
			kept = append(kept, variable)
		}
	}
	if len(kept) < len(variables) {
		slices.Reverse(kept)
		container["env"] = kept
	}
}

// resolveAccountAlias replaces the deprecated serviceAccount field of a pod spec with serviceAccountName.
func resolveAccountAlias(pod map[string]any) {
	if alias := Field[string](pod, "serviceAccount"); alias != "" && Field[string](pod, "serviceAccountName") == "" {
		pod["serviceAccountName"] = alias
	}
	delete(pod, "serviceAccount")
}

// foldStringData moves stringData into data, as the API server does, so that a Secret compares equal to its live form.
// Values that are not strings stay in stringData, so that validation rejects them later.
func foldStringData(secret map[string]any) {
	plain := Map(secret, "stringData")
	for key, value := range plain {
		text, ok := value.(string)
		if !ok {
			continue
		}
		if Map(secret, "data") == nil {
			secret["data"] = map[string]any{}
		}
		Map(secret, "data")[key] = base64.StdEncoding.EncodeToString([]byte(text))
		delete(plain, key)
	}
	if len(plain) == 0 && (plain != nil || secret["stringData"] == nil) {
		delete(secret, "stringData")
	}
}
