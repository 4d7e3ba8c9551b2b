package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The names under which the API server serves policies.
const (
	Group    = "opgrade.dev"
	Version  = "v1alpha1"
	Kind     = "OperatorPolicy"
	Resource = "operatorpolicies"
)

// AddToScheme registers OperatorPolicy and its list.
func AddToScheme(scheme *runtime.Scheme) error {
	version := schema.GroupVersion{Group: Group, Version: Version}
	scheme.AddKnownTypes(version, &OperatorPolicy{}, &OperatorPolicyList{})
	metav1.AddToGroupVersion(scheme, version)
	return nil
}
