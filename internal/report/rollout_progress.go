package report

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"charm.land/lipgloss/v2"
	"golang.org/x/term"

	"opgrade.dev/opgrade/internal/rollout"
	"opgrade.dev/opgrade/internal/text"
)

// RolloutProgress prints one line for each step of each cluster. On a terminal, a row for each cluster that is being
// worked on follows those lines, and is overwritten in place.
type RolloutProgress struct {
	out io.Writer
	// size returns the terminal's size, or zeros if the output is not a terminal that can erase a line.
	size func() (width, height int)

	mu     sync.Mutex
	active []*activeCluster
	// drawn is the number of rows that must be erased before the next output.
	drawn int
}

type activeCluster struct {
	context, step, detail string
	logged                time.Time
}

// NewRolloutProgress returns a RolloutProgress that prints to out.
func NewRolloutProgress(out io.Writer) *RolloutProgress {
	return &RolloutProgress{out: out, size: func() (width, height int) {
		if file, ok := out.(*os.File); ok && os.Getenv("TERM") != "dumb" {
			width, height, _ = term.GetSize(int(file.Fd())) // It fails if the file is no terminal.
		}
		return max(width, 0), max(height, 0)
	}}
}

// Show prints an event. No rows are left on the terminal once every cluster has sent its last event.
func (p *RolloutProgress) Show(e rollout.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var out strings.Builder
	if p.drawn > 0 {
		fmt.Fprintf(&out, "\r\x1b[%dA\x1b[J", p.drawn)
	}
	i := slices.IndexFunc(p.active, func(c *activeCluster) bool { return c.context == e.Context })
	if i < 0 {
		i, p.active = len(p.active), append(p.active, &activeCluster{context: e.Context, logged: time.Now()})
	}
	c, prefix := p.active[i], strings.TrimPrefix(e.Context+": ", ": ")
	width, height := p.size()
	if e.Step != "" && e.Step != c.step {
		c.step, c.logged = e.Step, time.Now()
		fmt.Fprintf(&out, "• %s\n", text.Printable(prefix+e.Step))
	}
	// Many clusters share the log, so each adds a detail less often than a single cluster does.
	if c.detail = e.Detail; width == 0 && e.Detail != "" && time.Since(c.logged) > time.Minute {
		c.logged = time.Now()
		fmt.Fprintf(&out, "  %s\n", text.Printable(prefix+e.Detail))
	}
	if e.Last {
		p.active = slices.Delete(p.active, i, i+1)
	}
	p.draw(&out, width, height)
	_, _ = io.WriteString(p.out, out.String()) // Progress that cannot be shown must not stop an upgrade.
}

// draw adds the rows of the active clusters. A row that wrapped or scrolled out of view could not be erased, so the
// rows are cut to the terminal's size.
func (p *RolloutProgress) draw(out *strings.Builder, width, height int) {
	p.drawn = 0
	if width < 2 || height < 3 {
		return
	}
	var rows []string
	for _, c := range p.active {
		rows = append(rows, c.context+": "+strings.Trim(c.step+", "+c.detail, ", "))
	}
	for _, row := range text.Shorten(rows, height-2) {
		out.WriteString(lipgloss.NewStyle().MaxWidth(width-1).Render("  "+text.Printable(row)) + "\n")
		p.drawn++
	}
}
