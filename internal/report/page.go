package report

import (
	"fmt"
	"io"
	"os"
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/colorprofile"

	"opgrade.dev/opgrade/internal/text"
)

// page is output being put together, so that it is written at once.
type page struct {
	strings.Builder
	markdown, acceptOnly bool
}

func (p Printer) page() *page {
	return &page{markdown: p.Format == FormatMarkdown, acceptOnly: p.AcceptOnly}
}

// text escapes what came from a release or a cluster.
func (p *page) text(s string) string {
	if p.markdown {
		return Markdown(s)
	}
	return text.Printable(s)
}

func (p *page) title(s string) {
	if p.markdown {
		p.line("## %s", Markdown(s))
	} else {
		p.line("%s", bold(text.Printable(s)))
	}
}

// paragraphs prints each text after an empty line.
func (p *page) paragraphs(texts ...string) {
	for _, text := range texts {
		p.line("\n%s", p.text(text))
	}
}

func (p *page) line(format string, args ...any) { fmt.Fprintf(p, format+"\n", args...) }

func (p Printer) print(content *page) error {
	out := colorprofile.NewWriter(p.Out, os.Environ())
	if os.Getenv("NO_COLOR") != "" {
		out.Profile = colorprofile.NoTTY // The library would still use bold.
	}
	_, err := io.WriteString(out, content.String())
	return err
}

func bold(text string) string { return lipgloss.NewStyle().Bold(true).Render(text) }

func faint(text string) string { return lipgloss.NewStyle().Faint(true).Render(text) }

func red(text string) string { return lipgloss.NewStyle().Foreground(lipgloss.Red).Render(text) }

func green(text string) string { return lipgloss.NewStyle().Foreground(lipgloss.Green).Render(text) }

func yellow(text string) string { return lipgloss.NewStyle().Foreground(lipgloss.Yellow).Render(text) }

func blue(text string) string { return lipgloss.NewStyle().Foreground(lipgloss.Cyan).Render(text) }
