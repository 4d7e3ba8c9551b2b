package upgrade

import "opgrade.dev/opgrade/internal/check"

// withUnwritableFinal marks the blocks of the cluster checks that opgrade could not write past, so that no --accept is
// offered for them. `opgrade check` leaves them acceptable, because there another tool writes.
func withUnwritableFinal(findings []check.Finding) []check.Finding {
	for i, f := range findings {
		if f.Severity == check.Block && (f.Check == check.Requirements || f.Check == check.StoredVersion) {
			findings[i].Final = true
		}
	}
	return findings
}
