package report

import (
	"fmt"
	"strings"
)

// lineBuffer collects the output of the text and Markdown renderers.
type lineBuffer struct{ strings.Builder }

// Line implements Renderer.
func (b *lineBuffer) Line(line string) { b.WriteString(line + "\n") }

func (b *lineBuffer) linef(format string, args ...any) { b.Line(fmt.Sprintf(format, args...)) }

// mapCells returns a copy of a table row with convert applied to each cell.
func mapCells(row []string, convert func(string) string) []string {
	converted := make([]string, len(row))
	for i, cell := range row {
		converted[i] = convert(cell)
	}
	return converted
}
