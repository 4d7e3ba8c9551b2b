package report

import (
	"fmt"
	"strings"

	"opgrade.dev/opgrade/internal/instances/ruletest"
	"opgrade.dev/opgrade/internal/text"
)

// RuleTests prints the results of `opgrade rules test`.
func (p Printer) RuleTests(results ruletest.Results) error {
	if p.Format == FormatJSON {
		return p.JSON(results)
	}
	out := p.renderer()
	for _, result := range results {
		if result.Passed {
			out.Item("ok   "+result.Name, "")
			continue
		}
		// The lines after the first are a diff, or further problems.
		reason, more, _ := strings.Cut(result.Message, "\n")
		out.Item("FAIL "+result.Name, reason)
		out.Diff(more)
	}
	failed := results.Failed()
	out.Paragraph(fmt.Sprintf("%s: %d passed, %d failed.", text.Count(len(results), "case"), len(results)-failed, failed))
	return p.print(out)
}
