package report

import (
	"cmp"
	"strings"

	"opgrade.dev/opgrade/internal/release/plan"
)

// Move is one installation's part in a run that installs or upgrades several.
type Move struct {
	// Path names the CSV of every hop. It is empty if the installation stays at its version.
	Path []string `json:"path"`
	// Plan is that of the first hop.
	Plan *plan.Plan `json:"plan"`
}

// Together prints the plan of each move, in order, and then a table of them all. It has no JSON form.
func (p Printer) Together(moves []Move) error {
	var plans []*plan.Plan
	var rows [][]string
	for _, m := range moves {
		plans = append(plans, m.Plan)
		rows = append(rows, []string{
			m.Plan.Installation, cmp.Or(m.Plan.From, "-"), cmp.Or(strings.Join(m.Path, ", "), "-"), verdict(m.Plan),
		})
	}
	if p.Format == FormatHTML {
		return p.page(page{
			Title:        "Plan for " + plans[len(plans)-1].Installation + " and its dependencies",
			Introduction: "The installations move in this order.",
		}, plans...)
	}
	for _, shown := range plans {
		gap := p.renderer()
		gap.Line("")
		if err := cmp.Or(p.Plan(shown), p.print(gap)); err != nil {
			return err
		}
	}
	out := p.renderer()
	out.Title("Together, in this order")
	out.Table([]string{"Installation", "Installed", "Path", "Result"}, rows)
	return p.print(out)
}
