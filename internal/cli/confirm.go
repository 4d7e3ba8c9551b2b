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

// confirmPlan asks about a plan that has been printed in that format, and names its cluster.
func (a *app) confirmPlan(ctx context.Context, question string, p *plan.Plan, format report.Format) error {
	if report.IsTerminal(a.ErrOut) && (format != report.FormatText || !report.IsTerminal(a.Out)) {
		if err := (report.Printer{Out: a.ErrOut}).Plan(p); err != nil { // Nobody should answer unseen.
			return err
		}
	}
	return a.confirm(ctx, question+" "+strings.TrimSpace(p.Context+" "+p.Server)+"?")
}

// confirm asks on the terminal, which standard input is not when a release is piped in.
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

// readLine gives up on Ctrl-C, which does not interrupt a read.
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
