package report

import (
	"strings"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/text"
)

// markdownPlan puts findings first, as a pull request's reader decides by them.
func (p *page) markdownPlan(shown *plan.Plan) {
	p.line("## %s\n\n%s.", Markdown(title(shown)), summary(shown))
	if place := where(shown); place != "" {
		p.line("\nCluster: %s", code(place))
	}
	p.markdownFindings(shown.Findings)
	if shown.Blocked {
		flags, stuck := unblocking(shown, p.acceptOnly)
		p.line("\n**%s**", verdict(flags, stuck))
		p.block("", flags)
	}
	p.markdownEdits(shown.Edits)
	p.markdownChanges(shown.Changes)
	if all := notes(shown); len(all) > 0 {
		p.line("\n### Notes\n")
		for _, note := range all {
			p.line("- %s", Markdown(note))
		}
	}
	if shown.Digest != "" && shown.Writes() {
		p.line("\nDigest: %s", code(shown.Digest))
	}
}

func (p *page) block(language string, lines []string) {
	if content := strings.Join(lines, "\n"); content != "" {
		p.line("\n%s%s\n%s\n%[1]s", fence(content, 3), language, content)
	}
}

func (p *page) markdownFindings(findings []check.Finding) {
	if len(findings) > 0 {
		p.line("\n### Findings\n")
	}
	for _, f := range findings {
		p.line("- **%s** %s: %s", f.Severity, checkName(f), Markdown(f.Message))
		if objects := subject(f); objects != "" {
			p.line("  - %s", code(objects))
		}
		for _, detail := range f.Details {
			p.line("  - %s", code(detail))
		}
		if f.Fix != "" {
			p.line("  - Fix: %s", Markdown(f.Fix))
		}
	}
}

func (p *page) markdownEdits(edits []plan.Edit) {
	if len(edits) > 0 {
		p.line("\n### Edits\n")
	}
	for _, e := range edits {
		p.line("- **%s** %s: %s", e.Outcome, code(e.ID), Markdown(editValues(e)))
	}
}

func (p *page) markdownChanges(changes []*plan.Change) {
	var lines []string
	for _, c := range changes {
		heading := actionSign(c.Action) + " " + string(c.Action) + " " + text.Printable(c.Object.String())
		if c.Reason != "" {
			heading += " (" + text.Printable(c.Reason) + ")"
		}
		lines = append(lines, heading)
		for _, line := range changeLines(c) {
			lines = append(lines, line.sign+"     "+line.text)
		}
	}
	if len(lines) > 0 {
		p.line("\n### Changes")
		p.block("diff", lines)
	}
}
