package kube

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

// Watched says which namespaces an operator's pod is configured to watch.
type Watched struct {
	// Namespaces is empty if the pod watches all namespaces.
	Namespaces []string
	// Setting is the environment variable or flag that limits the namespaces.
	Setting string
}

// Includes reports whether the namespace is watched.
func (w Watched) Includes(namespace string) bool {
	return len(w.Namespaces) == 0 || slices.Contains(w.Namespaces, namespace)
}

// Kubernetes has no standard for this setting, so it is recognised by its name, in upper case and without separators.
// A name that merely ends in NAMESPACE, such as POD_NAMESPACE, says where the operator runs and does not count.
var (
	watchSetting = regexp.MustCompile(`(WATCH(ED|ING)?|TARGET|SCOPE|MANAGED)NAMESPACES?$|NAMESPACES?TOWATCH$|` +
		`^(OPERATOR)?NAMESPACES$|^QUARKUSOPERATORSDK.*NAMESPACES$|^STRIMZINAMESPACE$`)
	variableReference = regexp.MustCompile(`\$\(\w+\)`)
)

// unknownValue stands for a value that is known only once the pod runs. It is not a valid name for a namespace.
const unknownValue = "?"

// WatchedBy returns the namespaces that a workload watches, going by WATCH_NAMESPACE and similar variables and flags.
// It returns false if such a setting has a value that it cannot resolve. get returns a ConfigMap, or nil.
func WatchedBy(workload *Object, get func(ID) *Object) (Watched, bool) {
	pod := PodOf(workload)
	if pod == nil {
		return Watched{}, false
	}
	settings := watchSettings(pod, func(name string) map[string]any {
		if o := get(ID{Kind: "ConfigMap", Namespace: pod.Namespace, Name: name}); o != nil {
			return Map(o.Object, "data")
		}
		return nil
	})
	var watched Watched
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		for namespace := range strings.FieldsSeq(strings.ReplaceAll(settings[name], ",", " ")) {
			if namespace == "*" {
				return Watched{}, true
			}
			if len(validation.IsDNS1123Label(namespace)) > 0 || namespace == "true" || namespace == "false" {
				return Watched{}, false
			}
			watched.Namespaces, watched.Setting = append(watched.Namespaces, namespace), name
		}
	}
	watched.Namespaces = slices.Compact(slices.Sorted(slices.Values(watched.Namespaces)))
	return watched, true
}

// watchSettings returns the values of a pod's variables and flags that limit the watched namespaces.
func watchSettings(pod *corev1.Pod, configMap func(name string) map[string]any) map[string]string {
	settings := map[string]string{}
	for _, container := range pod.Spec.Containers {
		variables := environment(pod, container, configMap)
		for name, value := range variables {
			if watchSetting.MatchString(settingKey(name)) {
				settings[name] = value
			}
		}
		addWatchFlags(settings, pod.Namespace, slices.Concat(container.Command, container.Args), variables)
	}
	return settings
}

func settingKey(name string) string {
	return strings.ToUpper(strings.NewReplacer("-", "", "_", "", ".", "").Replace(name))
}

// addWatchFlags adds the flags that limit the watched namespaces to settings. A repeated flag adds to its list.
func addWatchFlags(settings map[string]string, own string, arguments []string, variables map[string]string) {
	for i, argument := range arguments {
		name, value, hasValue := strings.Cut(argument, "=")
		if !hasValue && i+1 < len(arguments) {
			value = arguments[i+1]
		}
		switch key := settingKey(name); {
		case !strings.HasPrefix(name, "-"):
		case key == "NAMESPACE" || watchSetting.MatchString(key):
			settings[name] += "," + expand(strings.Trim(value, `"'`), variables)
		case key == "WATCHALLNAMESPACES" && value == "false":
			settings[argument] = own
		}
	}
}

// environment resolves a container's environment variables as far as the manifests allow.
func environment(pod *corev1.Pod, c corev1.Container, configMap func(string) map[string]any) map[string]string {
	variables := map[string]string{}
	for _, from := range c.EnvFrom {
		if from.ConfigMapRef != nil {
			for key, value := range configMap(from.ConfigMapRef.Name) {
				variables[from.Prefix+key], _ = value.(string)
			}
		}
	}
	for _, v := range c.Env {
		value := unknownValue
		switch from := v.ValueFrom; {
		case from == nil:
			value = expand(v.Value, variables)
		case from.FieldRef != nil && from.FieldRef.FieldPath == "metadata.namespace":
			value = pod.Namespace
		case from.FieldRef != nil && strings.HasPrefix(from.FieldRef.FieldPath, "metadata.annotations['"):
			value = pod.Annotations[strings.Split(from.FieldRef.FieldPath, "'")[1]]
		case from.ConfigMapKeyRef != nil:
			if text, found := configMap(from.ConfigMapKeyRef.Name)[from.ConfigMapKeyRef.Key].(string); found {
				value = text
			}
		}
		variables[v.Name] = value
	}
	return variables
}

// expand replaces each $(NAME) with that variable's value. Like the kubelet, it leaves unknown references as they are.
func expand(text string, variables map[string]string) string {
	return variableReference.ReplaceAllStringFunc(text, func(reference string) string {
		if value, found := variables[strings.Trim(reference, "$()")]; found {
			return value
		}
		return reference
	})
}
