package kube

import (
	"encoding/json"
	"fmt"
	"maps"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// Field returns the value at path without copying it. It returns the zero T if the value is missing or has another
// type.
func Field[T any](fields map[string]any, path ...string) T {
	value, _, _ := unstructured.NestedFieldNoCopy(fields, path...)
	typed, _ := value.(T)
	return typed
}

// Map returns the map at path, without copying it, or nil.
func Map(fields map[string]any, path ...string) map[string]any {
	return Field[map[string]any](fields, path...)
}

// Maps returns the maps in the list at path, without copying them.
func Maps(fields map[string]any, path ...string) []map[string]any {
	var found []map[string]any
	for _, item := range Field[[]any](fields, path...) {
		if m, ok := item.(map[string]any); ok {
			found = append(found, m)
		}
	}
	return found
}

// Condition returns the status condition of a type, without copying it, or nil.
func Condition(o *Object, conditionType string) map[string]any {
	for _, condition := range Maps(o.Object, "status", "conditions") {
		if condition["type"] == conditionType {
			return condition
		}
	}
	return nil
}

// PodTemplates returns the pod templates in o, those of a CSV's Deployments included, without copying them.
func PodTemplates(o *Object) []map[string]any {
	var template map[string]any
	switch t := TypeOf(o); {
	case t == CSV:
		var templates []map[string]any
		for _, d := range Maps(o.Object, "spec", "install", "spec", "deployments") {
			if template := Map(d, "spec", "template"); template != nil {
				templates = append(templates, template)
			}
		}
		return templates
	case t == Pod:
		template = o.Object
	case t == CronJob:
		template = Map(o.Object, "spec", "jobTemplate", "spec", "template")
	case t.IsWorkload():
		template = Map(o.Object, "spec", "template")
	}
	if template == nil {
		return nil
	}
	return []map[string]any{template}
}

// Containers returns the containers in o, each pod's init containers last, without copying them.
func Containers(o *Object) []map[string]any {
	var containers []map[string]any
	for _, template := range PodTemplates(o) {
		containers = append(containers, Maps(template, "spec", "containers")...)
		containers = append(containers, Maps(template, "spec", "initContainers")...)
	}
	return containers
}

// CABundleHolders returns the maps in o that can have a caBundle field, such as a webhook's clientConfig. The maps are
// not copied.
func CABundleHolders(o *Object) []map[string]any {
	switch t := TypeOf(o); {
	case t == CRD:
		return []map[string]any{Map(ConversionWebhook(o), "clientConfig")}
	case t == APIService:
		return []map[string]any{Map(o.Object, "spec")}
	case t.IsWebhooks():
		var holders []map[string]any
		for _, webhook := range Maps(o.Object, "webhooks") {
			holders = append(holders, Map(webhook, "clientConfig"))
		}
		return holders
	}
	return nil
}

// MergePatch returns the JSON merge patch that turns from into to. Both maps must hold only JSON values.
func MergePatch(from, to map[string]any) []byte {
	a, _ := json.Marshal(from)
	b, _ := json.Marshal(to)
	patch, _ := jsonpatch.CreateMergePatch(a, b) // Only invalid JSON objects make this fail.
	return patch
}

// WithOwnMetadata returns a shallow copy of o with its own metadata map, so that setters such as SetLabels do not
// change o. Everything else is shared with o, because an object can be a megabyte in size.
func WithOwnMetadata(o *Object) *Object {
	fields := maps.Clone(o.Object)
	fields["metadata"] = maps.Clone(Map(fields, "metadata"))
	return &Object{Object: fields}
}

// CalledService returns the Service that a webhook's clientConfig refers to. The ID's name is empty if the webhook is
// called by URL.
func CalledService(config map[string]any) ID {
	service := Map(config, "service")
	return ID{Kind: "Service", Namespace: Field[string](service, "namespace"), Name: Field[string](service, "name")}
}

// As converts o to its Go type, such as appsv1.Deployment.
func As[T any](o *Object) (*T, error) {
	typed := new(T)
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, typed); err != nil {
		return nil, fmt.Errorf("%s: %w", IDOf(o), err)
	}
	return typed, nil
}
