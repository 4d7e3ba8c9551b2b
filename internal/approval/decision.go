package approval

import (
	"fmt"
	"strings"
	"time"

	"opgrade.dev/opgrade/internal/check"
)

// Reason says in a word why an offer is approved or not.
type Reason string

// The reasons when there is nothing to decide.
const (
	InvalidPolicy    Reason = "InvalidPolicy"
	NotApplicable    Reason = "NotApplicable"
	NoPlan           Reason = "NoPlan"
	NothingToApprove Reason = "NothingToApprove"
	AlreadyApproved  Reason = "AlreadyApproved"
	Installing       Reason = "Installing"
	Failed           Reason = "Failed"
)

// The reasons for a waiting offer. They appear in status.pending.reason.
const (
	Approved             Reason = "Approved"
	InformOnly           Reason = "InformOnly"
	Superseded           Reason = "Superseded"
	RolledBack           Reason = "RolledBack"
	ApprovalRequired     Reason = "ApprovalRequired"
	VersionNotAllowed    Reason = "VersionNotAllowed"
	PreviousNotSucceeded Reason = "PreviousNotSucceeded"
	Held                 Reason = "Held"
	OutsideWindow        Reason = "OutsideWindow"
	SharedPlan           Reason = "SharedPlan"
)

// Decision is the answer to an offer.
type Decision struct {
	Reason  Reason
	Message string
	// Pending says that the offer was waiting, and so was judged.
	Pending bool
	// NextWindow is when a window that the offer needs opens. It is zero if none is closed.
	NextWindow time.Time
	// Findings are those of every hop, with the severities that the rules give them, gravest first.
	Findings []check.Finding
}

// Approve reports whether the offer is to be approved now.
func (d Decision) Approve() bool { return d.Reason == Approved }

// Summarize puts the findings of one severity on a line, each with its field and first objects.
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
