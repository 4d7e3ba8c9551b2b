package report

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/term"

	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/text"
)

// logEvery is the minimum time between detail lines when the output is not a terminal, where lines cannot be
// overwritten.
const logEvery = 10 * time.Second

// Progress prints one line for each step. On a terminal, a last line shows the latest detail and is overwritten in
// place.
type Progress struct {
	out io.Writer

	mu   sync.Mutex
	step string
	// live is true while a detail line is on the terminal and must be erased before the next output.
	live   bool
	logged time.Time
}

// NewProgress returns a Progress that prints to out.
func NewProgress(out io.Writer) *Progress { return &Progress{out: out, logged: time.Now()} }

// IsTerminal reports whether a stream is a terminal.
func IsTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Show prints a progress event. It has the signature of plan.Progress.
func (p *Progress) Show(e plan.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.clear()
	if e.Step != "" && e.Step != p.step {
		p.step, p.logged = e.Step, time.Now()
		fmt.Fprintf(p.out, "• %s\n", text.Printable(e.Step))
	}
	detail := []rune("  " + text.Printable(e.Detail))
	switch width := p.width(); {
	case e.Detail == "":
	case width > 0:
		fmt.Fprint(p.out, string(detail[:min(len(detail), width-1)]))
		p.live = true
	case time.Since(p.logged) > logEvery:
		fmt.Fprintln(p.out, string(detail))
		p.logged = time.Now()
	}
}

// Clear erases the detail line. Call it before printing anything else.
func (p *Progress) Clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.clear()
}

func (p *Progress) clear() {
	if p.live {
		fmt.Fprint(p.out, "\r\x1b[K")
		p.live = false
	}
}

// width returns the terminal's width, or 0 if the output is not a terminal that can erase a line.
func (p *Progress) width() int {
	file, ok := p.out.(*os.File)
	if !ok || os.Getenv("TERM") == "dumb" {
		return 0
	}
	width, _, err := term.GetSize(int(file.Fd()))
	if err != nil {
		return 0
	}
	return width
}
