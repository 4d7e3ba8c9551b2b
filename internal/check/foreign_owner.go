package check

import (
	"strings"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/owner"
)

// ManagedBy returns the foreign-owner finding for the objects that another tool or installation manages. It blocks,
// unless the user has asked to adopt the objects. In that case it warns of what follows from adopting them.
func ManagedBy(other owner.Owner, objects []kube.ID, adopt bool) Finding {
	advice := other.Advice()
	f := Finding{
		ID:    NewID(ForeignOwner, strings.ReplaceAll(other.Tool, " ", ""), other.Name),
		Check: ForeignOwner, Severity: Block, Final: true,
		Message: strings.TrimSpace("managed by " + advice.ManagedBy + " " + other.Name),
		Fix:     "pass --adopt to take them over, after which " + advice.AfterAdoption,
	}.About(objects...)
	if advice.Alternative != "" {
		f.Fix += "; or " + advice.Alternative
	}
	if adopt {
		f.Severity, f.Final = Warn, false
		f.Message, f.Fix = f.Message+"; once adopted, "+advice.AfterAdoption, ""
	}
	return f
}
