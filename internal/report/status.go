package report

import (
	"cmp"
	"fmt"

	"opgrade.dev/opgrade/internal/release/history"
)

// runningVersion returns the version that runs in the cluster, followed by the recorded version if they differ.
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

// Status prints one installation's version, health and edits.
func (p Printer) Status(s history.InstallationStatus) error {
	if p.Format == FormatJSON {
		return p.JSON(s)
	}
	heading := fmt.Sprintf("%s %s: revision %d, %s, %s",
		s.Installation, runningVersion(s), s.Number, s.Status, healthWord(s))
	var rows [][]string
	for _, w := range s.Workloads {
		rows = append(rows, []string{w.Object.String(), cmp.Or(w.Reason, "ready")})
	}
	out := p.renderer()
	out.Title(heading)
	for _, remark := range remarks(s) {
		out.Paragraph(remark)
	}
	if len(rows) > 0 {
		out.Line("")
		out.Table([]string{"Object", "Health"}, rows)
	}
	out.Edits((&viewBuilder{limits: foldingLevels()[0]}).edits(s.Edits))
	return p.print(out)
}

// remarks returns the paragraphs under a status heading: any failure, the next steps, and the warnings.
func remarks(s history.InstallationStatus) []string {
	var all []string
	if s.Error != "" {
		all = append(all, "It failed: "+s.Error)
	}
	if s.Status != history.Succeeded {
		all = append(all, "Unless that run is still going, run its command again to finish it.")
	}
	if s.Base != nil {
		all = append(all, fmt.Sprintf("`opgrade rollback %s` returns to revision %d, version %s.",
			s.Installation, s.Base.Number, version(s.Base.Version)))
	}
	return append(all, s.Warnings...)
}
