package report

import (
	"slices"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/text"
)

const (
	// commentBytes keeps a review within GitHub's limit of 65,536 characters for a comment, with room to spare for
	// what a script adds.
	commentBytes = 60_000
	// commentMessageWidth and commentDetails limit one finding, so that no finding is too long to be shown at all.
	commentMessageWidth = 1000
	commentDetails      = 12
)

// importance says which parts of a comment are kept first.
type importance int

const (
	blocksFirst importance = iota
	thenFlags
	thenWarnings
	thenHeadings
	thenDetails
)

// commentPart is a piece of Markdown that is shown whole or not at all.
type commentPart struct {
	markdown   string
	importance importance
	// heading is the part that must be shown if this one is, or nil.
	heading *commentPart
	shown   bool
}

func newCommentPart(importance importance, heading *commentPart, write func(*markdownRenderer)) *commentPart {
	r := &markdownRenderer{}
	write(r)
	return &commentPart{markdown: r.String(), importance: importance, heading: heading}
}

// reviewComment returns a review as Markdown that fits in one comment on a pull request, unless it is asked for in
// full. The verdict comes first, and the changes are folded.
func (p Printer) reviewComment(view reviewView) string {
	var parts []*commentPart
	for _, u := range view.units {
		parts = append(parts, p.unitParts(u)...)
	}
	if len(view.notes) > 0 {
		parts = append(parts, newCommentPart(thenDetails, nil, func(r *markdownRenderer) {
			r.folded(text.Count(len(view.notes), "note"), func() { r.notes(view.notes) })
		}))
	}
	parts = append(parts, newCommentPart(thenFlags, nil, func(r *markdownRenderer) {
		r.unblock(view.advice, view.unblockFlags)
	}))

	r := &markdownRenderer{}
	r.linef("## %s\n\n%s. %s.", view.verdict, view.summary, escapeMarkdown(view.title))
	room := commentBytes
	if p.Full {
		room = unlimited
	}
	if left := choose(parts, room); left > 0 {
		r.Line("\nThis is shortened to fit in a comment; --full or another format shows everything.")
	}
	for _, part := range parts {
		if part.shown {
			r.WriteString(part.markdown)
		}
	}
	return r.String()
}

// unitParts returns a unit's heading, each of its findings, and its folded changes.
func (p Printer) unitParts(u unitView) []*commentPart {
	shown := p.planView(u.plan)
	heading := newCommentPart(thenHeadings, nil, func(r *markdownRenderer) {
		r.linef("\n### %s\n\n%s (%s)\n", escapeMarkdown(u.title), shown.Summary, codeSpan(u.place))
	})
	parts := []*commentPart{heading}
	limit := &viewBuilder{limits: limits{full: p.Full}}
	clip := func(line string) string { return limit.clip(line, commentMessageWidth) }
	for _, f := range shown.Findings {
		importance := thenWarnings
		if f.Severity == check.Block {
			importance = blocksFirst
		}
		if !p.Full {
			f.Details = text.Shorten(f.Details, commentDetails)
		}
		f.NextHasSameFix = false // The next finding may not fit.
		f.Message, f.Subject, f.Details = clip(f.Message), clip(f.Subject), mapped(f.Details, clip)
		parts = append(parts, newCommentPart(importance, heading, func(r *markdownRenderer) { r.finding(f) }))
	}
	if len(shown.Changes)+len(shown.Notes) == 0 {
		return parts
	}
	return append(parts, newCommentPart(thenDetails, heading, func(r *markdownRenderer) {
		r.folded("Details", func() {
			r.changes(shown.Changes)
			r.notes(shown.Notes)
			if shown.Omitted != "" {
				r.Paragraph(shown.Omitted)
			}
		})
	}))
}

// folded adds what content writes as a section that opens with a click. The summary must be opgrade's own wording.
func (r *markdownRenderer) folded(summary string, content func()) {
	r.linef("\n<details><summary>%s</summary>", summary)
	content()
	r.Line("\n</details>")
}

// choose marks the most important parts that fit in room as shown, and returns how many do not fit.
func choose(parts []*commentPart, room int) (left int) {
	byImportance := func(a, b *commentPart) int { return int(a.importance - b.importance) }
	for _, part := range slices.SortedStableFunc(slices.Values(parts), byImportance) {
		needed := slices.DeleteFunc([]*commentPart{part, part.heading}, func(p *commentPart) bool {
			return p == nil || p.shown
		})
		size := 0
		for _, p := range needed {
			size += len(withoutLogCommands(p.markdown, FormatMarkdown))
		}
		if size > room {
			left++
			continue
		}
		room -= size
		for _, p := range needed {
			p.shown = true
		}
	}
	return left
}
