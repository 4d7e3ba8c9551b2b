// Package v1alpha1 defines OperatorPolicy, which says which operator a cluster runs, at which
// versions, and when it may be upgraded.
//
// Its fields are those of Open Cluster Management's OperatorPolicy, with the same meaning. It adds
// the fields upgrades, minAge, windows, checks, catalog, registry, patches and skip. Start with
// OperatorPolicySpec.
//
// +kubebuilder:object:generate=true
// +groupName=opgrade.dev
package v1alpha1

//go:generate go tool -modfile=../../tools/go.mod controller-gen object crd:maxDescLen=240 paths=. output:crd:dir=../../internal/controller/manifests
