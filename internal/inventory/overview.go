// Package inventory finds the operators on a cluster, whichever tool installed them, and the risks that they carry.
//
// Start reading at Surveyor.Survey, which works from the cluster's CRDs to the workloads that serve them. operators.go
// decides which CRDs and workloads are one operator, and each installer has a file for what only it knows. fleet.go
// compares the results for many clusters.
package inventory

import (
	"cmp"
	"slices"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/owner"
	"opgrade.dev/opgrade/internal/release/history"
)

// Overview is every operator on a cluster.
type Overview struct {
	// Context is the name of the kubeconfig context. It is empty when opgrade runs inside a pod.
	Context string `json:"context,omitempty"`
	Server  string `json:"server,omitempty"`
	// Kubernetes is the server's version, if the user may read it.
	Kubernetes string `json:"kubernetes,omitempty"`
	// Error says why a cluster of a Fleet could not be read. The lists are then empty.
	Error string `json:"error,omitempty"`

	Installations []Installation `json:"installations"`
	// Operators are the operators that opgrade did not install.
	Operators []Operator `json:"operators"`
	// Damaged are the installations whose status could not be determined.
	Damaged []Damage `json:"damaged,omitempty"`
	// KubeVersion is the version of Kubernetes that the operators were checked against, if any.
	KubeVersion string `json:"kubeVersion,omitempty"`
	// Risks are those that could not be traced to one operator.
	Risks []Risk `json:"risks,omitempty"`
	// Warnings say what else could not be read.
	Warnings []string `json:"warnings,omitempty"`
}

// All returns the installations, the damaged ones and the other operators in one list, sorted by title.
func (o Overview) All() []Operator {
	var all []Operator
	for _, i := range o.Installations {
		all = append(all, Operator{
			Name: i.Installation, Installer: kube.Manager, Version: i.RunningVersion, Details: i.Details,
		})
	}
	for _, damage := range o.Damaged {
		all = append(all, Operator{
			Name: damage.Installation, Installer: kube.Manager, Details: Details{Health: Unreadable},
		})
	}
	all = append(all, o.Operators...)
	slices.SortStableFunc(all, func(a, b Operator) int { return cmp.Compare(a.Title(), b.Title()) })
	return all
}

// Installation is an operator that has revisions.
type Installation struct {
	history.InstallationStatus
	// RunningVersion is the version that runs, even while a revision is unfinished. It is empty if unknown.
	RunningVersion string `json:"runningVersion"`
	Details
}

// Damage is the error that prevents an installation from being shown.
type Damage struct {
	Installation string `json:"installation"`
	Error        string `json:"error"`
}

// Operator is an operator that was found through its CRDs.
type Operator struct {
	// Name is the name under which the operator was installed, or else its API group.
	Name string `json:"name"`
	// Workload is the name of the operator's workload. It is set only if Name does not tell which operator this is.
	Workload string `json:"workload,omitempty"`
	// Namespace is the namespace of the operator's Helm release or Flux object, whose name is unique only there.
	// With any other installer, it is where the operator runs.
	Namespace string `json:"namespace,omitempty"`
	// Installer is a tool such as Helm, OLM or kubectl. It is empty if unknown.
	Installer string `json:"installer"`
	// Version is the version that runs. It is empty if unknown.
	Version string `json:"version"`
	Details
}

// Title returns what to call the operator in a table. kapp's name on an object is only a timestamp, so it is left out.
func (o Operator) Title() string {
	switch {
	case o.Workload == "":
		return o.Name
	case o.Installer == owner.Kapp:
		return o.Workload
	}
	return o.Name + "/" + o.Workload
}

// Details is what the inventory says about an operator, whichever tool installed it.
type Details struct {
	// Namespaces are those in which the operator runs.
	Namespaces []string `json:"namespaces,omitempty"`
	Chart      Chart    `json:"chart,omitzero"`
	// Bundle is the name of the installed OLM bundle.
	Bundle string `json:"bundle,omitempty"`
	Health Health `json:"health"`
	// Unfinished is Failed or Pending if the last install, upgrade or rollback has not succeeded.
	Unfinished history.Status `json:"unfinished,omitempty"`
	// Instances is the total over all CRDs. It is nil if the instances of any CRD could not be counted.
	Instances *int         `json:"instances"`
	CRDs      []Definition `json:"crds"`
	Risks     []Risk       `json:"risks,omitempty"`
	// Update is nil unless newer versions were asked for.
	Update *Update `json:"update,omitempty"`
	// Unchecked says what could not be seen of this operator, and why.
	Unchecked []string `json:"unchecked,omitempty"`
}

// Chart is the Helm chart that an operator was installed from.
type Chart struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

// Health is the state of an operator's workloads.
type Health string

// These are the states of an operator.
const (
	Healthy   Health = "healthy"
	Unhealthy Health = "unhealthy"
	// Stopped means that the operator is scaled to zero.
	Stopped Health = "stopped"
	// NotFound means that the cluster has the CRDs, but no workload that serves them.
	NotFound Health = "not found"
	// Mismatched means that an installation's objects are of another release than its last revision.
	Mismatched Health = "mismatched"
	// Unreadable means that an installation is damaged.
	Unreadable Health = "unreadable"
	// Unknown means that the workloads or the roles could not be read.
	Unknown Health = "unknown"
)

// Definition is one of an Operator's CRDs.
type Definition struct {
	Name string `json:"name"`
	// Instances is nil if the instances could not be counted.
	Instances *int `json:"instances"`
	// OldStoredVersions are API versions in which instances may still be stored, although new writes use another.
	OldStoredVersions []string `json:"oldStoredVersions,omitempty"`
}

// Risk is a problem that the cluster has now, or will have at another version of Kubernetes.
type Risk struct {
	Kind    RiskKind `json:"kind"`
	Message string   `json:"message"`
	Details []string `json:"details,omitempty"`
	Fix     string   `json:"fix,omitempty"`
}

// RiskKind names a kind of Risk. docs/inventory.md explains each.
type RiskKind string

// These are the kinds of risk.
const (
	NotReady          RiskKind = "not-ready"
	UnfinishedUpgrade RiskKind = "unfinished-upgrade"
	MixedVersions     RiskKind = "mixed-versions"
	StaleCRD          RiskKind = "stale-crd"
	OldStoredVersion  RiskKind = "old-stored-version"
	NoOperator        RiskKind = "no-operator"
	ConversionWebhook RiskKind = "conversion-webhook"
	HelmEdit          RiskKind = "helm-edit"
	// KubeVersionLimit and RemovedAPI are looked for only if a version of Kubernetes is given.
	KubeVersionLimit RiskKind = "kube-version-limit"
	RemovedAPI       RiskKind = "removed-api"
)
