package report

import (
	"cmp"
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
			strconv.Itoa(r.Number), r.Time.Format(time.RFC3339), string(r.Status), operation,
			version(r.Version), cmp.Or(r.Error, r.Source),
		})
	}
	return p.Table(log, []string{"Revision", "Time", "Status", "Operation", "Version", "Source or error"}, rows)
}

func version(v string) string { return cmp.Or(v, "unknown") }
