package plan

import (
	"slices"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
)

// Operation is what a plan does to an installation.
type Operation = check.Operation

// These are the operations.
const (
	Install   = check.Install
	Upgrade   = check.Upgrade
	Rollback  = check.Rollback
	Uninstall = check.Uninstall
	// Orphan deletes an installation's revisions, and leaves its objects in the cluster.
	Orphan Operation = "orphan"
	// Adopt is never a plan's operation. It marks the revision that records what another tool had installed.
	Adopt Operation = "adopt"
	// Check is a plan that has only findings, for an upgrade that another tool performs.
	Check Operation = "check"
	// MigrateStorage is a storage migration on its own. The plan's Installation is the CRD's name.
	MigrateStorage Operation = "migrate-storage"
)

// Plan is an upgrade as data. Its JSON form is a public interface, and never contains a Secret's value.
type Plan struct {
	Installation string    `json:"installation,omitempty"`
	Operation    Operation `json:"operation"`
	// From and To are versions, empty when unknown.
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
	// Context and Server name the cluster.
	Context string `json:"context,omitempty"`
	Server  string `json:"server,omitempty"`

	Blocked bool `json:"blocked"`
	// Digest changes whenever the plan would do something different. It does not depend on the user's permissions.
	Digest   string          `json:"digest"`
	Changes  []*Change       `json:"changes"`
	Edits    []Edit          `json:"edits"`
	Findings []check.Finding `json:"findings"`
	// Adopted are the objects that the installation takes over, whether or not their content changes.
	Adopted []kube.ID `json:"adopted,omitempty"`
	// Hooks are the Helm and Argo CD hooks that are skipped.
	Hooks []kube.ID `json:"hooks,omitempty"`
	Notes []string  `json:"notes,omitempty"`
	Steps []Step    `json:"steps"`

	// Secrets are the values to remove from progress messages and errors while the plan is carried out.
	Secrets kube.SecretValues `json:"-"`
}

// Writes reports whether carrying out the plan would write to the cluster.
func (p *Plan) Writes() bool {
	return slices.ContainsFunc(p.Steps, func(s Step) bool { return s.Kind != StepWait })
}

// RewritesInstances reports whether a step writes custom resources that the plan's changes do not list.
func (p *Plan) RewritesInstances() bool {
	return slices.ContainsFunc(p.Steps, func(s Step) bool { return s.WritesInstances })
}
