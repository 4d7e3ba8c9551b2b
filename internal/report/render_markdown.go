package report

import (
	"fmt"
	"strings"

	"opgrade.dev/opgrade/internal/text"
)

// markdownRenderer is the Renderer for pull request comments and CI summaries.
type markdownRenderer struct{ lineBuffer }

func (r *markdownRenderer) Plan(view PlanView) {
	r.Title(view.Title)
	if view.verdictAddsNothing() {
		r.linef("\n**%s**", view.Verdict)
	} else {
		r.linef("\n%s. **%s**", view.Summary, view.Verdict)
	}
	if view.Cluster != "" {
		r.linef("\nCluster: %s", codeSpan(view.Cluster))
	}
	r.Findings(view.Findings)
	r.Edits(view.Edits)
	r.changes(view.Changes)
	r.notes(view.Notes)
	if view.Omitted != "" {
		r.Paragraph(view.Omitted)
	}
	if view.Digest != "" {
		r.linef("\nDigest: %s", codeSpan(view.Digest))
	}
	r.unblock(view.Advice, view.UnblockFlags)
}

func (r *markdownRenderer) notes(notes []string) {
	r.section("Notes", len(notes))
	for _, note := range notes {
		r.linef("- %s", escapeMarkdown(note))
	}
}

func (r *markdownRenderer) unblock(advice string, flags []string) {
	if advice != "" {
		r.linef("\n**%s**", advice)
	}
	r.codeBlock("", flags)
}

func (r *markdownRenderer) Findings(findings []FindingView) {
	r.section("Findings", len(findings))
	for _, f := range findings {
		r.finding(f)
	}
}

func (r *markdownRenderer) finding(f FindingView) {
	r.linef("- **%s** %s: %s", f.Severity, f.Check, escapeMarkdown(f.Message))
	if f.Subject != "" {
		r.linef("  - %s", codeSpan(f.Subject))
	}
	for _, detail := range f.Details {
		r.linef("  - %s", codeSpan(detail))
	}
	if f.Fix != "" && !f.NextHasSameFix {
		r.linef("  - Fix: %s", escapeWithCommands(f.Fix))
	}
}

func (r *markdownRenderer) Edits(edits []EditView) {
	r.section("Edits", len(edits))
	for _, e := range edits {
		r.linef("- **%s** %s: %s", e.Outcome, codeSpan(e.ID), escapeMarkdown(e.Values))
	}
}

func (r *markdownRenderer) changes(changes []ChangeView) {
	var lines []string
	for _, c := range changes {
		heading := fmt.Sprintf("%s %s %s", c.Sign, c.Action, text.Printable(c.Object))
		if c.Reason != "" {
			heading += " (" + text.Printable(c.Reason) + ")"
		}
		lines = append(lines, heading)
		for _, line := range c.Lines {
			lines = append(lines, line.Sign+"     "+line.Text)
		}
	}
	if len(lines) > 0 {
		r.Line("\n### Changes")
		r.codeBlock("diff", lines)
	}
}

// section adds a section's heading, unless the section has no entries.
func (r *markdownRenderer) section(heading string, entries int) {
	if entries > 0 {
		r.linef("\n### %s\n", heading)
	}
}

// codeBlock adds a fenced code block, unless there are no lines.
func (r *markdownRenderer) codeBlock(language string, lines []string) {
	if content := strings.Join(lines, "\n"); content != "" {
		r.linef("\n%s%s\n%s\n%[1]s", fence(content, 3), language, content)
	}
}

func (r *markdownRenderer) Title(title string) { r.linef("## %s", escapeMarkdown(title)) }

func (r *markdownRenderer) Paragraph(paragraph string) { r.linef("\n%s", escapeMarkdown(paragraph)) }

func (r *markdownRenderer) Item(item, detail string) {
	if detail != "" {
		detail = " (" + escapeMarkdown(detail) + ")"
	}
	r.linef("- %s%s", escapeMarkdown(item), detail)
}

func (r *markdownRenderer) Table(header []string, rows [][]string) {
	r.linef("| %s |", strings.Join(header, " | "))
	r.linef("|%s", strings.Repeat("---|", len(header)))
	for _, row := range rows {
		r.linef("| %s |", strings.Join(mapped(row, escapeMarkdown), " | "))
	}
}

func (r *markdownRenderer) Diff(unified string) {
	if unified == "" {
		return
	}
	r.linef("%sdiff", fence(unified, 3))
	for line := range strings.Lines(unified) {
		r.Line(text.Printable(strings.TrimRight(line, "\r\n")))
	}
	r.linef("%s\n", fence(unified, 3))
}
