package report

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
)

// Format is an output format. *Format implements pflag.Value, so that it can back the --output flag.
type Format string

// These are the output formats.
const (
	FormatText     Format = "text"
	FormatJSON     Format = "json"
	FormatMarkdown Format = "markdown"
)

// Formats returns the names of the output formats.
func Formats() []string {
	return []string{string(FormatText), string(FormatJSON), string(FormatMarkdown)}
}

// Set parses a format's name.
func (f *Format) Set(name string) error { return f.setOneOf(Formats(), name) }

func (f *Format) setOneOf(names []string, name string) error {
	if name = strings.ToLower(name); !slices.Contains(names, name) {
		return fmt.Errorf("use one of %s", strings.Join(names, ", "))
	}
	*f = Format(name)
	return nil
}

func (f *Format) String() string { return string(*f) }

// Type returns the placeholder that help shows for the flag's value.
func (*Format) Type() string { return "format" }

// Printer prints results in one format. Text has colour on a terminal, unless NO_COLOR is set.
type Printer struct {
	Out    io.Writer
	Format Format
	// Full turns off the folding of plans and findings.
	Full bool
	// AcceptOnly is true for a command whose only way to override a block is --accept, so no other flag is suggested.
	AcceptOnly bool
	// Sources names the two releases that are compared without a cluster. Only the HTML page shows them.
	Sources Sources
}

// Table prints rows under a header. In JSON format it prints value instead, which holds the same data.
func (p Printer) Table(value any, header []string, rows [][]string) error {
	if p.Format == FormatJSON {
		return p.JSON(value)
	}
	out := p.renderer()
	out.Table(header, rows)
	return p.print(out)
}

// JSON prints a value as JSON, regardless of the Printer's format.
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
