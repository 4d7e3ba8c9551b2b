package check

import (
	"strings"

	"opgrade.dev/opgrade/internal/source/chart"
	"opgrade.dev/opgrade/internal/text"
)

// UnreadValue is the check for a Helm value that the user sets and that the new chart ignores.
const UnreadValue Name = "unread-value"

// UnreadValues returns a warning for each value that chart.Output.UnreadValues found.
func UnreadValues(unread []chart.UnreadValue) []Finding {
	var findings []Finding
	for _, value := range unread {
		fix := "look in the chart's values.yaml for what replaces it, or remove it"
		if len(value.Similar) > 0 {
			fix = "set what replaces it, which may be " + strings.Join(text.Shorten(value.Similar, 3), ", ")
		}
		findings = append(findings, Finding{
			ID: NewID(UnreadValue, value.Path), Check: UnreadValue, Severity: Warn, Path: value.Path,
			Message: "you set the value " + value.Path + ", and the new chart no longer reads it", Fix: fix,
		})
	}
	return findings
}
