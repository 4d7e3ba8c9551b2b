package report

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"charm.land/lipgloss/v2"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/release/merge"
	"opgrade.dev/opgrade/internal/text"
)

// textRenderer is the Renderer for terminals and logs. It always adds colour, which Printer.print removes if need be.
type textRenderer struct{ lineBuffer }

func (r *textRenderer) Plan(view PlanView) {
	heading := bold(text.Printable(view.Title))
	r.linef("%s%s\n%s", heading, inParentheses(view.Cluster), view.Summary)
	if view.Blocked {
		r.Line(bold(red(view.Verdict)))
	} else if !view.verdictAddsNothing() {
		r.Line(bold(view.Verdict))
	}
	r.Findings(view.Findings)
	r.Edits(view.Edits)
	r.changes(view.Changes)
	r.notes(view.Notes)
	if view.Omitted != "" || view.Digest != "" {
		r.Line("")
	}
	if view.Omitted != "" {
		r.Line(faint(view.Omitted))
	}
	if view.Digest != "" {
		r.Line(faint("Digest: " + view.Digest))
	}
	r.unblock(view.Advice, view.UnblockFlags)
}

func (r *textRenderer) notes(notes []string) {
	r.section("Notes", len(notes))
	for _, note := range notes {
		r.linef("  %s", text.Printable(note))
	}
}

func (r *textRenderer) unblock(advice string, flags []string) {
	if advice != "" {
		r.linef("\n%s", bold(red(advice)))
	}
	for _, flag := range flags {
		r.linef("  %s", flag)
	}
}

func (r *textRenderer) changes(changes []ChangeView) {
	r.section("Changes", len(changes))
	for _, c := range changes {
		r.linef("  %s %s%s", colourBySign(c.Sign, pad(string(c.Action))), text.Printable(c.Object), inParentheses(c.Reason))
		for _, line := range c.Lines {
			r.linef("      %s %s", colourBySign(line.Sign, line.Sign), line.Text)
		}
	}
}

func (r *textRenderer) Edits(edits []EditView) {
	signs := map[merge.Outcome]string{merge.Kept: "+", merge.Taken: "~", merge.Conflict: "-"}
	r.section("Edits", len(edits))
	for _, e := range edits {
		r.linef("  %s %s", colourBySign(signs[e.Outcome], pad(string(e.Outcome))), text.Printable(e.ID))
		r.linef("      %s", text.Printable(e.Values))
	}
}

func (r *textRenderer) Findings(findings []FindingView) {
	colours := map[check.Severity]func(string) string{check.Block: red, check.Warn: yellow, check.Info: cyan}
	r.section("Findings", len(findings))
	for _, f := range findings {
		r.linef("  %s %s: %s", colours[f.Severity](pad(string(f.Severity))), bold(f.Check), text.Printable(f.Message))
		if f.Subject != "" {
			r.linef("      %s", text.Printable(f.Subject))
		}
		for _, detail := range f.Details {
			r.linef("      %s", text.Printable(detail))
		}
		if f.Fix != "" && !f.NextHasSameFix {
			r.linef("      %s", faint("Fix: "+text.Printable(f.Fix)))
		}
	}
}

// section adds a section's heading, unless the section has no entries.
func (r *textRenderer) section(heading string, entries int) {
	if entries > 0 {
		r.linef("\n%s", bold(heading))
	}
}

func (r *textRenderer) Title(title string) { r.Line(bold(text.Printable(title))) }

func (r *textRenderer) Paragraph(paragraph string) { r.linef("\n%s", text.Printable(paragraph)) }

func (r *textRenderer) Item(item, detail string) {
	r.linef("%s", text.Printable(item))
	if detail != "" {
		r.linef("  %s", faint(text.Printable(detail)))
	}
}

func (r *textRenderer) Table(header []string, rows [][]string) {
	var aligned strings.Builder
	columns := tabwriter.NewWriter(&aligned, 0, 0, 3, ' ', 0)
	for _, row := range append([][]string{mapped(header, strings.ToUpper)}, rows...) {
		fmt.Fprintln(columns, strings.Join(mapped(row, text.Printable), "\t"))
	}
	_ = columns.Flush() // Writing to a strings.Builder cannot fail.
	for line := range strings.Lines(aligned.String()) {
		r.Line(strings.TrimRight(line, " \n"))
	}
}

func (r *textRenderer) Diff(unified string) {
	if unified == "" {
		return
	}
	for line := range strings.Lines(unified) {
		switch line = text.Printable(strings.TrimRight(line, "\r\n")); {
		case strings.HasPrefix(line, "-"):
			line = red(line)
		case strings.HasPrefix(line, "+"):
			line = green(line)
		}
		r.Line(line)
	}
	r.Line("")
}

// inParentheses formats a remark for the end of a line. It returns "" for an empty remark.
func inParentheses(remark string) string {
	if remark == "" {
		return ""
	}
	return faint(" (" + text.Printable(remark) + ")")
}

// pad widens a word to the length of the longest action, outcome or severity, so that the next column lines up.
func pad(word string) string {
	return word + strings.Repeat(" ", max(0, len(merge.Conflict)-len(word)))
}

// colourBySign gives s the colour that a diff uses for the sign.
func colourBySign(sign, s string) string {
	switch sign {
	case "+":
		return green(s)
	case "-":
		return red(s)
	case "~", "!":
		return yellow(s)
	}
	return s
}

func bold(s string) string { return lipgloss.NewStyle().Bold(true).Render(s) }

func faint(s string) string { return lipgloss.NewStyle().Faint(true).Render(s) }

func red(s string) string { return lipgloss.NewStyle().Foreground(lipgloss.Red).Render(s) }

func green(s string) string { return lipgloss.NewStyle().Foreground(lipgloss.Green).Render(s) }

func yellow(s string) string { return lipgloss.NewStyle().Foreground(lipgloss.Yellow).Render(s) }

func cyan(s string) string { return lipgloss.NewStyle().Foreground(lipgloss.Cyan).Render(s) }
