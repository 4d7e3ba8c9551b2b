package report

import (
	"cmp"
	"fmt"
	"strings"

	"opgrade.dev/opgrade/internal/approval"
	"opgrade.dev/opgrade/internal/release/plan"
)

// Pending prints a line for each waiting upgrade, and then what there is to say of each.
func (p Printer) Pending(all []approval.Waiting) error {
	if p.Format == FormatJSON {
		return p.JSON(struct {
			Pending []approval.Waiting `json:"pending"`
		}{append([]approval.Waiting{}, all...)})
	}
	out := p.page()
	if len(all) == 0 {
		out.line("No upgrade waits for approval.")
		return p.print(out)
	}
	var rows [][]string
	for _, w := range all {
		checks := summary(&plan.Plan{Operation: plan.Check, Findings: w.Findings})
		rows = append(rows, []string{w.Namespace + "/" + w.Package, cmp.Or(w.From, "-"), w.To, checks, cmp.Or(w.Policy, "-"), cmp.Or(string(w.Reason), "-")})
	}
	out.table([]string{"Operator", "Installed", "Pending", "Checks", "Policy", "Reason"}, rows)
	for _, w := range all {
		out.waiting(w)
	}
	return p.print(out)
}

func (p *page) waiting(w approval.Waiting) {
	var remarks []string
	if len(w.With) > 0 {
		remarks = append(remarks, "The same plan installs "+strings.Join(w.With, ", ")+".")
	}
	if w.Message != "" && w.Reason != approval.Held { // The findings say that.
		remarks = append(remarks, w.Message)
	}
	if len(remarks)+len(w.Findings) == 0 {
		return
	}
	p.line("")
	p.title(fmt.Sprintf("%s/%s: %s", w.Namespace, w.Package, w.To))
	p.paragraphs(remarks...)
	if p.markdown {
		p.markdownFindings(w.Findings)
	} else {
		p.textFindings(w.Findings)
	}
}
