package bundle

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation"

	"opgrade.dev/opgrade/internal/kube"
)

// csv holds the fields of a ClusterServiceVersion that rendering needs. OLM's own Go type is not used, because it would
// drop Deployment fields that are newer than the type, and add empty ones. Every field counts in Bundle.Digest, which
// revisions store, so a new field must be omitted from JSON when it is empty.
type csv struct {
	Metadata struct {
		Name        string            `json:"name"`
		Annotations map[string]string `json:"annotations"`
	} `json:"metadata"`
	Spec struct {
		Version        string                          `json:"version"`
		MinKubeVersion string                          `json:"minKubeVersion"`
		InstallModes   []operatorsv1alpha1.InstallMode `json:"installModes"`
		Install        struct {
			Strategy string   `json:"strategy"`
			Spec     strategy `json:"spec"`
		} `json:"install"`
		CRDs        descriptions `json:"customresourcedefinitions"`
		APIServices struct {
			Owned    []ownedAPI `json:"owned"`
			Required []api      `json:"required"`
		} `json:"apiservicedefinitions"`
		NativeAPIs []api     `json:"nativeAPIs"`
		Webhooks   []webhook `json:"webhookdefinitions"`
	} `json:"spec"`
}

// parseCSV converts o by way of JSON, because JSON errors name the offending field and those of kube.As do not.
func parseCSV(o *kube.Object) (*csv, error) {
	c := &csv{}
	text, err := json.Marshal(o.Object)
	if err == nil {
		err = utiljson.Unmarshal(text, c)
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("unexpected %s at .%s; correct it, or quote it if it is text", mismatch.Value, mismatch.Field)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", o.GetName(), err)
	}
	return c, nil
}

type (
	webhook    = operatorsv1alpha1.WebhookDescription
	permission = operatorsv1alpha1.StrategyDeploymentPermissions
)

type strategy struct {
	Deployments        []deployment `json:"deployments"`
	Permissions        []permission `json:"permissions"`
	ClusterPermissions []permission `json:"clusterPermissions"`
}

type deployment struct {
	Name   string            `json:"name"`
	Labels map[string]string `json:"label"`
	Spec   map[string]any    `json:"spec"`
}

type descriptions struct {
	Owned    []api `json:"owned"`
	Required []api `json:"required"`
}

// api is a CSV's description of a kind. For a CRD, Group is empty and the group is part of Name.
type api struct {
	Name    string `json:"name"`
	Group   string `json:"group"`
	Version string `json:"version"`
	Kind    string `json:"kind"`
}

// ownedAPI is a kind of an aggregated API that one of the CSV's deployments serves.
type ownedAPI struct {
	api
	DeploymentName string `json:"deploymentName"`
	ContainerPort  int32  `json:"containerPort"`
}

func (a api) gvk() schema.GroupVersionKind {
	_, group, _ := strings.Cut(a.Name, ".")
	return schema.GroupVersionKind{Group: cmp.Or(a.Group, group), Version: a.Version, Kind: a.Kind}
}

// modes returns the install modes that the operator supports.
func (c *csv) modes() []operatorsv1alpha1.InstallModeType {
	var supported []operatorsv1alpha1.InstallModeType
	for _, mode := range c.Spec.InstallModes {
		if mode.Supported {
			supported = append(supported, mode.Type)
		}
	}
	return supported
}

// targets returns the sorted namespaces that the operator will watch, or nil for all namespaces. It returns an error if
// the CSV's install modes do not allow them.
func (c *csv) targets(namespace string, watch []string) ([]string, error) {
	targets := slices.Compact(slices.Sorted(slices.Values(watch)))
	if slices.Equal(targets, []string{""}) { // An OperatorGroup lists all namespaces this way.
		targets = nil
	} else if len(targets) == 0 && !slices.Contains(c.modes(), operatorsv1alpha1.InstallModeTypeAllNamespaces) {
		targets = []string{namespace}
	}
	for _, name := range append([]string{namespace}, targets...) {
		if len(validation.IsDNS1123Label(name)) > 0 {
			return nil, fmt.Errorf("%q is not a namespace's name", name)
		}
	}
	for _, mode := range modesFor(namespace, targets) {
		if !slices.Contains(c.modes(), mode) {
			return nil, fmt.Errorf("%s does not support the install mode %s, which watching %s needs; "+
				"it supports %v, so change --watch-namespace",
				c.Metadata.Name, mode, cmp.Or(strings.Join(targets, ", "), "all namespaces"), c.modes())
		}
	}
	return targets, nil
}

// modesFor returns the install modes that an operator in namespace must support in order to watch targets.
func modesFor(namespace string, targets []string) []operatorsv1alpha1.InstallModeType {
	var needed []operatorsv1alpha1.InstallModeType
	own := slices.Contains(targets, namespace)
	if own {
		needed = append(needed, operatorsv1alpha1.InstallModeTypeOwnNamespace)
	}
	switch {
	case len(targets) == 0:
		needed = append(needed, operatorsv1alpha1.InstallModeTypeAllNamespaces)
	case len(targets) > 1:
		needed = append(needed, operatorsv1alpha1.InstallModeTypeMultiNamespace)
	case !own:
		needed = append(needed, operatorsv1alpha1.InstallModeTypeSingleNamespace)
	}
	return needed
}
