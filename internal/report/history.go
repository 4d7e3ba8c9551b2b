package report

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"opgrade.dev/opgrade/internal/release/history"
)

// History prints an installation's revisions.
func (p Printer) History(log history.Log) error {
	var rows [][]string
	for _, r := range log {
		operation := string(r.Operation)
		if r.Restores > 0 {
			operation += " to " + strconv.Itoa(r.Restores)
		}
		rows = append(rows, []string{
			strconv.Itoa(r.Number), r.Time.Format(time.RFC3339), string(r.Status), operation, version(r.Version), cmp.Or(r.Error, r.Source),
		})
	}
	return p.Table(log, []string{"Revision", "Time", "Status", "Operation", "Version", "Source or error"}, rows)
}

func version(v string) string { return cmp.Or(v, "unknown") }

// runningVersion puts the version in the cluster first, where that is not the recorded one.
func runningVersion(s history.InstallationStatus) string {
	if s.Running == "" {
		return version(s.Version)
	}
	return fmt.Sprintf("%s (recorded as %s)", s.Running, version(s.Version))
}

func healthWord(s history.InstallationStatus) string {
	switch {
	case s.Mismatched:
		return "mismatched"
	case s.Healthy:
		return "healthy"
	}
	return "unhealthy"
}

// Standing prints one installation's version, health and edits.
func (p Printer) Standing(s history.InstallationStatus) error {
	if p.Format == FormatJSON {
		return p.JSON(s)
	}
	heading := fmt.Sprintf("%s %s: revision %d, %s, %s", s.Installation, runningVersion(s), s.Number, s.Status, healthWord(s))
	var rows [][]string
	for _, w := range s.Workloads {
		rows = append(rows, []string{w.Object.String(), cmp.Or(w.Reason, "ready")})
	}
	out := p.page()
	out.title(heading)
	out.paragraphs(remarks(s)...)
	if len(rows) > 0 {
		out.line("")
		out.table([]string{"Object", "Health"}, rows)
	}
	if out.markdown {
		out.markdownEdits(s.Edits)
	} else {
		out.textEdits(s.Edits)
	}
	return p.print(out)
}

func remarks(s history.InstallationStatus) []string {
	var all []string
	if s.Error != "" {
		all = append(all, "It failed: "+s.Error)
	}
	if s.Status != history.Succeeded {
		all = append(all, "Unless that run is still going, run its command again to finish it.")
	}
	if s.Base != nil {
		all = append(all, fmt.Sprintf("`opgrade rollback %s` returns to revision %d, version %s.", s.Installation, s.Base.Number, version(s.Base.Version)))
	}
	return append(all, s.Warnings...)
}
