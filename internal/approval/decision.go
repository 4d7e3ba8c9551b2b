package approval

import (
	"fmt"
	"strings"
	"time"

	"opgrade.dev/opgrade/internal/check"
)

// Reason is the machine-readable reason why an offer is or is not approved.
type Reason string

// These reasons apply when there is nothing to decide.
const (
	InvalidPolicy    Reason = "InvalidPolicy"
	NotApplicable    Reason = "NotApplicable"
	NoPlan           Reason = "NoPlan"
	NothingToApprove Reason = "NothingToApprove"
	AlreadyApproved  Reason = "AlreadyApproved"
	Installing       Reason = "Installing"
	Failed           Reason = "Failed"
)

// These reasons apply to an offer that waits for approval. They appear in a policy's status.pending.reason.
const (
	Approved             Reason = "Approved"
	InformOnly           Reason = "InformOnly"
	Superseded           Reason = "Superseded"
	RolledBack           Reason = "RolledBack"
	ApprovalRequired     Reason = "ApprovalRequired"
	VersionNotAllowed    Reason = "VersionNotAllowed"
	UpgradeTooLarge      Reason = "UpgradeTooLarge"
	PreviousNotSucceeded Reason = "PreviousNotSucceeded"
	Held                 Reason = "Held"
	MinAgeNotReached     Reason = "MinAgeNotReached"
	OutsideWindow        Reason = "OutsideWindow"
	SharedPlan           Reason = "SharedPlan"
)

// Decision is the result of Decide.
type Decision struct {
	Reason  Reason
	Message string
	// Pending is true if the offer was waiting for approval, whether or not this decision approves it.
	Pending bool
	// NeedsApproval is true if the offer waits for a person, and nothing would block that person's approval.
	NeedsApproval bool
	// NotBefore is when the offer will have waited for minAge. It is zero if the offer need not wait.
	NotBefore time.Time
	// NextWindow is when the maintenance window that the offer waits for opens. It is zero if no window is closed.
	NextWindow time.Time
	// Findings holds the findings of every hop, with the severities that the rules give them, most severe first.
	Findings []check.Finding
}

// Approve reports whether the offer is to be approved now.
func (d Decision) Approve() bool { return d.Reason == Approved }

// Summarize describes the first few findings of one severity on one line, each with its field and first few objects.
func Summarize(findings []check.Finding, severity check.Severity) string {
	const most = 3
	var lines []string
	for _, f := range findings {
		if f.Severity != severity {
			continue
		}
		var objects []string
		for _, id := range f.Objects[:min(most, len(f.Objects))] {
			objects = append(objects, id.String())
		}
		line := fmt.Sprintf("%s: %s", f.Check, f.Message)
		if !strings.Contains(f.Message, f.Path) {
			line += " at " + f.Path
		}
		if len(objects) > 0 {
			line += " (" + list(objects, f.Count, ", ") + ")"
		}
		lines = append(lines, line)
	}
	return list(lines[:min(most, len(lines))], len(lines), "; ")
}

func list(first []string, total int, separator string) string {
	if total > len(first) {
		return fmt.Sprintf("%s%sand %d more", strings.Join(first, separator), separator, total-len(first))
	}
	return strings.Join(first, separator)
}
