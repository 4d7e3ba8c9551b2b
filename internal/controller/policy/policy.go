// Package policy decodes and validates OperatorPolicies, both opgrade's own and those of Open Cluster Management
// (OCM), into one type. Start with Decode.
package policy

import (
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"opgrade.dev/opgrade/api/v1alpha1"
	"opgrade.dev/opgrade/internal/approval"
	"opgrade.dev/opgrade/internal/kube"
)

// Group is one of the API groups that policies are served in.
type Group string

// These are the API groups: opgrade's own, and that of Open Cluster Management.
const (
	Native Group = v1alpha1.Group
	OCM    Group = "policy.open-cluster-management.io"
)

// Kind returns the group's OperatorPolicy kind.
func (g Group) Kind() schema.GroupVersionKind {
	if g == OCM {
		return schema.GroupVersionKind{Group: string(g), Version: "v1beta1", Kind: v1alpha1.Kind}
	}
	return schema.GroupVersionKind{Group: string(g), Version: v1alpha1.Version, Kind: v1alpha1.Kind}
}

// Key names a policy within the controller's namespace.
type Key struct {
	Group Group
	Name  string
}

// KeyOf returns the key of a policy's object.
func KeyOf(o *kube.Object) Key {
	return Key{Group: Group(o.GroupVersionKind().Group), Name: o.GetName()}
}

// Policy is an OperatorPolicy with its templates run and its defaults filled in.
type Policy struct {
	Key Key
	// Object is the policy as it was read.
	Object *kube.Object
	Spec   v1alpha1.OperatorPolicySpec
	// Status is the status that the previous reconciliation wrote.
	Status v1alpha1.OperatorPolicyStatus
	Rules  approval.Rules
	// Templated is true if the spec contains templates, and so may depend on other objects.
	Templated bool
}

// InvalidError says which field of a policy is wrong, and why. The controller makes no changes for an invalid policy.
type InvalidError struct{ Err error }

// Invalid returns an InvalidError, formatted as by fmt.Errorf.
func Invalid(format string, args ...any) error {
	return &InvalidError{Err: fmt.Errorf(format, args...)}
}

// Error joins all validation errors on one line.
func (e *InvalidError) Error() string { return strings.ReplaceAll(e.Err.Error(), "\n", "; ") }

// Unwrap returns the underlying validation errors.
func (e *InvalidError) Unwrap() error { return e.Err }

// IsInvalid reports whether err is or wraps an InvalidError.
func IsInvalid(err error) bool {
	_, invalid := errors.AsType[*InvalidError](err)
	return invalid
}

// Package returns the operator's package.
func (p *Policy) Package() string { return p.Spec.Subscription.Name }

// Namespace returns the operator's namespace, which is empty until a driver has resolved its default.
func (p *Policy) Namespace() string { return p.Spec.Subscription.Namespace }

// Label returns <package>.<namespace>, truncated as OLM does for its operator label, or "" if either part is unknown.
func (p *Policy) Label() string {
	if p.Package() == "" || p.Namespace() == "" {
		return ""
	}
	label := p.Package() + "." + p.Namespace()
	return strings.TrimRight(label[:min(len(label), validation.LabelValueMaxLength)], ".-_")
}

// Owner returns <policy's namespace>.<policy's name>, which marks the objects that the policy manages.
func (p *Policy) Owner() string { return p.Object.GetNamespace() + "." + p.Key.Name }
