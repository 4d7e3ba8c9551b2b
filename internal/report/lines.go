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
