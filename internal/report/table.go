package report

import (
	"slices"
	"strings"
	"text/tabwriter"

	"opgrade.dev/opgrade/internal/text"
)

// Table prints rows under a header, or, as JSON, the value that they were made from.
func (p Printer) Table(value any, header []string, rows [][]string) error {
	if p.Format == FormatJSON {
		return p.JSON(value)
	}
	out := p.page()
	out.table(header, rows)
	return p.print(out)
}

func (p *page) table(header []string, rows [][]string) {
	cells := func(row []string, escape func(string) string) []string {
		row = slices.Clone(row)
		for i := range row {
			row[i] = escape(row[i])
		}
		return row
	}
	if p.markdown {
		p.line("| %s |", strings.Join(header, " | "))
		p.line("|%s", strings.Repeat("---|", len(header)))
		for _, row := range rows {
			p.line("| %s |", strings.Join(cells(row, Markdown), " | "))
		}
		return
	}
	var aligned page
	columns := tabwriter.NewWriter(&aligned, 0, 0, 3, ' ', 0)
	for _, row := range append([][]string{cells(header, strings.ToUpper)}, rows...) {
		_, _ = columns.Write([]byte(strings.Join(cells(row, text.Printable), "\t") + "\n")) // A page takes everything.
	}
	_ = columns.Flush()
	for line := range strings.Lines(aligned.String()) {
		p.line("%s", strings.TrimRight(line, " \n"))
	}
}
