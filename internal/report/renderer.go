package report

import (
	"fmt"
	"io"
	"os"

	"github.com/charmbracelet/colorprofile"
)

// Renderer builds one document in one markup. Its methods append to the document.
//
// Callers decide what is shown, and a Renderer decides how it looks. Arguments may hold text from a release or a
// cluster, so a Renderer escapes them unless a method's comment says otherwise.
type Renderer interface {
	// Plan adds a whole plan.
	Plan(PlanView)
	// Findings adds a section of findings, or nothing if there are none.
	Findings([]FindingView)
	// Edits adds a section of edits, or nothing if there are none.
	Edits([]EditView)

	// Title adds a top-level heading.
	Title(title string)
	// Paragraph adds text after an empty line.
	Paragraph(paragraph string)
	// Line adds a line without escaping it. The line must be opgrade's own wording, and may be empty.
	Line(line string)
	// Item adds a list entry with a secondary detail.
	Item(item, detail string)
	// Table adds a table. The header must be opgrade's own wording.
	Table(header []string, rows [][]string)
	// Diff adds a unified diff, or nothing if the diff is empty.
	Diff(unified string)

	// String returns the document.
	String() string
}

// renderer returns an empty document in the Printer's format. JSON has no Renderer, because it encodes the data itself.
func (p Printer) renderer() Renderer {
	if p.Format == FormatMarkdown {
		return &markdownRenderer{}
	}
	return &textRenderer{}
}

// print writes a finished document, and removes the colours that the output cannot show.
func (p Printer) print(document fmt.Stringer) error {
	out := colorprofile.NewWriter(p.Out, os.Environ())
	if os.Getenv("NO_COLOR") != "" {
		out.Profile = colorprofile.NoTTY // Under NO_COLOR the library would still print bold text.
	}
	_, err := io.WriteString(out, document.String())
	return err
}
