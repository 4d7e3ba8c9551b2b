package report

import (
	"cmp"
	"fmt"
	"strings"

	"opgrade.dev/opgrade/internal/approval"
	"opgrade.dev/opgrade/internal/plan"
)

// Pending prints a line for each waiting upgrade, and then what there is to say of each.
func (p Printer) Pending(all []approval.Waiting) error {
	if p.Format == FormatJSON {
		return p.JSON(struct {
			Pending []approval.Waiting `json:"pending"`
		}{append([]approval.Waiting{}, all...)})
	}
	var out page
	if len(all) == 0 {
		out.line("No upgrade waits for approval.")
		return p.print(&out)
	}
	var rows [][]string
	for _, w := range all {
		checks := summary(&plan.Plan{Operation: plan.Check, Findings: w.Findings})
		rows = append(rows, []string{w.Namespace + "/" + w.Package, cmp.Or(w.From, "-"), w.To, checks, cmp.Or(w.Policy, "-"), cmp.Or(string(w.Reason), "-")})
	}
	out.table(p.Format, []string{"Operator", "Installed", "Pending", "Checks", "Policy", "Reason"}, rows)
	for _, w := range all {
		out.waiting(p.Format, w)
	}
	return p.print(&out)
}

func (p *page) waiting(format Format, w approval.Waiting) {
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
	heading := fmt.Sprintf("%s/%s: %s", w.Namespace, w.Package, w.To)
	if format == FormatMarkdown {
		p.line("\n## %s", Markdown(heading))
		for _, remark := range remarks {
			p.line("\n%s", Markdown(remark))
		}
		p.markdownFindings(w.Findings)
		return
	}
	p.heading(Text(heading))
	for _, remark := range remarks {
		p.line("%s", Text(remark))
	}
	p.textFindings(w.Findings)
}
