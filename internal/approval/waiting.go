package approval

import (
	"time"

	"opgrade.dev/opgrade/internal/check"
)

// Waiting is one operator's upgrade that waits for approval, as opgrade pending lists it.
type Waiting struct {
	Namespace string `json:"namespace"`
	Package   string `json:"package"`
	// From and To are names of CSVs. From is empty for a first install.
	From string `json:"from,omitempty"`
	To   string `json:"to"`
	// InstallPlan is empty if opgrade installs the operator itself.
	InstallPlan string `json:"installPlan,omitempty"`
	// With names the other CSVs that the same approval would install.
	With []string `json:"with,omitempty"`

	Digest   string          `json:"digest"`
	Blocked  bool            `json:"blocked"`
	Findings []check.Finding `json:"findings"`

	// Policy is the operator's policy, if it has one. The fields after it are from its status.
	Policy     string    `json:"policy,omitempty"`
	Reason     Reason    `json:"reason,omitempty"`
	Message    string    `json:"message,omitempty"`
	NextWindow time.Time `json:"nextWindow,omitzero"`
}
