package approval

import (
	"cmp"
	"time"

	"opgrade.dev/opgrade/internal/check"
)

// Waiting is one operator's upgrade that waits for approval, as opgrade pending lists it.
type Waiting struct {
	Namespace string `json:"namespace"`
	Package   string `json:"package"`
	// From is the name of the installed CSV. It is empty for a first install.
	From string `json:"from,omitempty"`
	// To is the name of the CSV that waits for approval. It is empty if the entry reports a policy's problem.
	To string `json:"to"`
	// InstallPlan names OLM's InstallPlan. It is empty if opgrade installs the operator from a catalog, without OLM.
	InstallPlan string `json:"installPlan,omitempty"`
	// Extension names OLM v1's ClusterExtension. To is empty if the extension's next version cannot be told.
	Extension string `json:"extension,omitempty"`
	// With names the other CSVs that the same approval would install.
	With []string `json:"with,omitempty"`

	Digest   string          `json:"digest"`
	Blocked  bool            `json:"blocked"`
	Findings []check.Finding `json:"findings"`

	// Policy names the operator's OperatorPolicy, if it has one. The remaining fields come from that policy's status.
	Policy     string    `json:"policy,omitempty"`
	Reason     Reason    `json:"reason,omitempty"`
	Message    string    `json:"message,omitempty"`
	NotBefore  time.Time `json:"notBefore,omitzero"`
	NextWindow time.Time `json:"nextWindow,omitzero"`
}

// Operator returns the name by which opgrade approve knows the operator.
// An invalid policy may leave either part unknown.
func (w Waiting) Operator() string {
	return cmp.Or(w.Extension, cmp.Or(w.Namespace, "?")+"/"+cmp.Or(w.Package, "?"))
}
