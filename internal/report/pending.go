package report

import (
	"cmp"
	"strings"

	"opgrade.dev/opgrade/internal/approval"
	"opgrade.dev/opgrade/internal/release/plan"
)

// Pending prints a table of the upgrades that wait for approval, and then each upgrade's messages and findings.
func (p Printer) Pending(all []approval.Waiting) error {
	if p.Format == FormatHTML {
		return p.pendingPage(all)
	}
	if p.Format == FormatJSON {
		return p.JSON(struct {
			Pending []approval.Waiting `json:"pending"`
		}{append([]approval.Waiting{}, all...)})
	}
	out := p.renderer()
	if len(all) == 0 {
		out.Line("No upgrade waits for approval.")
		return p.print(out)
	}
	var rows [][]string
	for _, w := range all {
		checks := summary(&plan.Plan{Operation: plan.Check, Findings: w.Findings})
		if w.To == "" && len(w.Findings) == 0 {
			checks = "-" // There was nothing to check.
		}
		rows = append(rows, []string{
			w.Operator(), cmp.Or(w.From, "-"), cmp.Or(w.To, "-"), checks,
			cmp.Or(w.Policy, "-"), cmp.Or(string(w.Reason), "-"),
		})
	}
	out.Table([]string{"Operator", "Installed", "Pending", "Checks", "Policy", "Reason"}, rows)
	// Several upgrades share the screen, so each gets less room than a plan of its own would.
	builder := &viewBuilder{limits: foldingLevels()[1]}
	if p.Full {
		builder.limits = everything()
	}
	for _, w := range all {
		addPendingDetails(out, w, builder.findings(w.Findings))
	}
	if omission := builder.omission(); omission != "" {
		out.Paragraph(omission)
	}
	return p.print(out)
}

// addPendingDetails adds a section for one waiting upgrade, unless it has neither messages nor findings.
func addPendingDetails(out Renderer, w approval.Waiting, findings []FindingView) {
	remarks := pendingRemarks(w)
	if len(remarks)+len(w.Findings) == 0 {
		return
	}
	out.Line("")
	out.Title(w.Operator() + ": " + cmp.Or(w.To, string(w.Reason)))
	for _, remark := range remarks {
		out.Paragraph(remark)
	}
	out.Findings(findings)
}

// pendingRemarks returns what there is to say about a waiting upgrade apart from its findings.
func pendingRemarks(w approval.Waiting) []string {
	var remarks []string
	if len(w.With) > 0 {
		remarks = append(remarks, "The same plan installs "+strings.Join(w.With, ", ")+".")
	}
	// The message of a held upgrade would only repeat the findings.
	if w.Message != "" && w.Reason != approval.Held {
		remarks = append(remarks, w.Message)
	}
	return remarks
}
