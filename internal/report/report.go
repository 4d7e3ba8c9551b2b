// Package report prints plans, lists and progress as text, JSON or Markdown.
//
// Names, values and messages come from releases and clusters, so each passes through Text or Markdown
// on its way out.
package report

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
)

// Format is an output format. A pointer to it is a command-line flag's value.
type Format string

// The formats.
const (
	FormatText     Format = "text"
	FormatJSON     Format = "json"
	FormatMarkdown Format = "markdown"
)

// Formats lists the formats.
func Formats() []string {
	return []string{string(FormatText), string(FormatJSON), string(FormatMarkdown)}
}

// Set parses a format's name.
func (f *Format) Set(name string) error {
	if name = strings.ToLower(name); !slices.Contains(Formats(), name) {
		return fmt.Errorf("use one of %s", strings.Join(Formats(), ", "))
	}
	*f = Format(name)
	return nil
}

func (f *Format) String() string { return string(*f) }

// Type names the flag's value in help.
func (*Format) Type() string { return "format" }

// Printer prints results in one format. Text has colour on a terminal, unless NO_COLOR is set.
type Printer struct {
	Out    io.Writer
	Format Format
	// AcceptOnly says that the command has no flag to lift a block but --accept.
	AcceptOnly bool
}

// JSON prints a value, whatever the format.
func (p Printer) JSON(value any) error {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := io.WriteString(p.Out, escapeInJSON(out.String()))
	return err
}
