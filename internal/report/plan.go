package report

import (
	"strings"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/release/merge"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/text"
)

// Plan prints a plan.
func (p Printer) Plan(shown *plan.Plan) error {
	out := p.page()
	switch p.Format {
	case FormatJSON:
		return p.JSON(shown)
	case FormatMarkdown:
		out.markdownPlan(shown)
	default:
		out.textPlan(shown)
	}
	return p.print(out)
}

func (p *page) textPlan(shown *plan.Plan) {
	heading := bold(text.Printable(title(shown)))
	if place := where(shown); place != "" {
		heading += faint(" (" + text.Printable(place) + ")")
	}
	p.line("%s\n%s", heading, summary(shown))
	p.textChanges(shown.Changes)
	p.textEdits(shown.Edits)
	p.textFindings(shown.Findings)
	if all := notes(shown); len(all) > 0 {
		p.heading("Notes")
		for _, note := range all {
			p.line("  %s", text.Printable(note))
		}
	}
	if shown.Blocked {
		flags, stuck := unblocking(shown, p.acceptOnly)
		p.line("\n%s", bold(red(verdict(flags, stuck))))
		for _, flag := range flags {
			p.line("  %s", flag)
		}
	}
	if shown.Digest != "" && shown.Writes() {
		p.line("\n%s", faint("Digest: "+shown.Digest))
	}
}

func (p *page) heading(text string) { p.line("\n%s", bold(text)) }

func signed(sign, text string) string {
	switch sign {
	case "+":
		return green(text)
	case "-":
		return red(text)
	case "~", "!":
		return yellow(text)
	}
	return text
}

func actionSign(action plan.Action) string {
	return map[plan.Action]string{plan.Create: "+", plan.Update: "~", plan.Recreate: "!", plan.Delete: "-", plan.Retain: "="}[action]
}

func (p *page) textChanges(changes []*plan.Change) {
	if len(changes) > 0 {
		p.heading("Changes")
	}
	for _, c := range changes {
		reason := ""
		if c.Reason != "" {
			reason = faint(" (" + text.Printable(c.Reason) + ")")
		}
		p.line("  %s %s%s", signed(actionSign(c.Action), pad(string(c.Action))), text.Printable(c.Object.String()), reason)
		for _, line := range changeLines(c) {
			p.line("      %s %s", signed(line.sign, line.sign), line.text)
		}
	}
}

// pad fills a word up to the longest action or outcome.
func pad(word string) string {
	return word + strings.Repeat(" ", max(0, len(merge.Conflict)-len(word)))
}

func (p *page) textEdits(edits []plan.Edit) {
	if len(edits) > 0 {
		p.heading("Edits")
	}
	for _, e := range edits {
		sign := map[merge.Outcome]string{merge.Kept: "+", merge.Taken: "~", merge.Conflict: "-"}[e.Outcome]
		p.line("  %s %s", signed(sign, pad(string(e.Outcome))), text.Printable(e.ID))
		p.line("      %s", text.Printable(editValues(e)))
	}
}

func (p *page) textFindings(findings []check.Finding) {
	if len(findings) > 0 {
		p.heading("Findings")
	}
	for i, f := range findings {
		colour := map[check.Severity]func(string) string{check.Block: red, check.Warn: yellow, check.Info: blue}[f.Severity]
		p.line("  %s %s: %s", colour(pad(string(f.Severity))), bold(checkName(f)), text.Printable(f.Message))
		if objects := subject(f); objects != "" {
			p.line("      %s", text.Printable(objects))
		}
		for _, detail := range details(f) {
			p.line("      %s", text.Printable(detail))
		}
		if repeated := i+1 < len(findings) && findings[i+1].Fix == f.Fix; f.Fix != "" && !repeated {
			p.line("      %s", faint("Fix: "+text.Printable(f.Fix)))
		}
	}
}

func checkName(f check.Finding) string {
	if f.Accepted {
		return string(f.Check) + " (accepted)"
	}
	return string(f.Check)
}
