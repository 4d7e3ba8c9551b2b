package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"

	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/report"
	"opgrade.dev/opgrade/internal/text"
)

// confirmPlan asks the user to confirm a plan that was already printed in the given format. The question names the
// cluster.
func (a *app) confirmPlan(ctx context.Context, question string, p *plan.Plan, format report.Format) error {
	if a.showsAgain(format) {
		if err := (report.Printer{Out: a.ErrOut, Full: a.full}).Plan(p); err != nil {
			return err
		}
	}
	return a.confirm(ctx, question+" "+strings.TrimSpace(p.Context+" "+p.Server)+"?")
}

// showsAgain reports whether a plan has to be shown on the terminal before the question, because it went to a pipe or
// was not printed as text.
func (a *app) showsAgain(format report.Format) bool {
	return report.IsTerminal(a.ErrOut) && (format != report.FormatText || !report.IsTerminal(a.Out))
}

// confirm asks a yes-or-no question. If standard input is not a terminal, as when a release is piped in, it opens the
// terminal directly.
func (a *app) confirm(ctx context.Context, question string) error {
	a.progress.Clear()
	terminal := a.In
	if !report.IsTerminal(terminal) {
		tty, err := openTerminal()
		if err == nil {
			defer tty.Close()
		}
		if err != nil || !report.IsTerminal(a.ErrOut) {
			return errors.New("there is no terminal to ask on, and nothing was written; pass --yes to go ahead")
		}
		terminal = tty
	}
	fmt.Fprintf(a.ErrOut, "\n%s [y/N] ", text.Printable(question))
	if answer := strings.ToLower(readLine(ctx, terminal)); answer != "y" && answer != "yes" {
		return errors.New("cancelled, and nothing was written")
	}
	return nil
}

func openTerminal() (*os.File, error) {
	if runtime.GOOS == "windows" {
		return os.OpenFile("CONIN$", os.O_RDWR, 0)
	}
	return os.Open("/dev/tty")
}

// readLine reads one line, or returns "" when ctx is cancelled. It reads in a goroutine, because Ctrl-C does not
// interrupt a blocked read.
func readLine(ctx context.Context, from io.Reader) string {
	read := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(from).ReadString('\n')
		read <- strings.TrimSpace(line)
	}()
	select {
	case line := <-read:
		return line
	case <-ctx.Done():
		return ""
	}
}
