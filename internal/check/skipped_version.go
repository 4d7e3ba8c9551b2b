package check

import (
	"context"
	"fmt"
	"regexp"

	"github.com/blang/semver/v4"

	"opgrade.dev/opgrade/internal/kube"
)

// SkippedVersion is the check that an upgrade passes over no minor version. Many operators migrate their data one minor
// version at a time, and say so only in their documentation.
const SkippedVersion Name = "skipped-version"

func checkSkippedVersion(_ context.Context, in Input, _ Reader) (Result, error) {
	if in.Operation == Rollback || in.Operation == Uninstall || !kube.Lower(in.From, in.To) {
		return Result{}, nil
	}
	from, to := in.versions()
	skipped := skippedBetween(from, to)
	dated := yearAndMonth.MatchString(in.From) || yearAndMonth.MatchString(in.To)
	if skipped == "" || dated || in.Edges.Allow(from) {
		return Result{}, nil
	}
	return Result{Findings: []Finding{Finding{
		ID: NewID(SkippedVersion), Check: SkippedVersion, Severity: Warn,
		Message: fmt.Sprintf("the upgrade from %s to %s skips %s", in.From, in.To, skipped),
		Fix:     "upgrade one minor version at a time, unless the operator's documentation allows this jump",
	}.About()}}, nil
}

// versions returns From and To, which kube.Lower must have found comparable.
func (in Input) versions() (from, to semver.Version) {
	from, _ = semver.ParseTolerant(in.From)
	to, _ = semver.ParseTolerant(in.To)
	return from, to
}

// skippedBetween names the versions that the numbers alone show to lie between two versions, or returns "". Nothing
// shows which minor version was the last of its major version, so 2.0 may follow any 1.x.
func skippedBetween(from, to semver.Version) string {
	const (
		// A number this high is a year or a date, as in 2025.3.1 and 0.20250209.0.
		fullYear = 1000
		// A larger jump is a new way of numbering, as from 1.11 to 22.9.
		mostMajors = 10
	)
	switch majors := to.Major - from.Major; {
	case to.Major >= fullYear, to.Minor >= fullYear, majors > mostMajors:
		return ""
	case majors > 1:
		return span("%d.x", from.Major+1, to.Major-1)
	case majors == 1 && to.Minor > 0:
		return span(fmt.Sprint(to.Major)+".%d", 0, to.Minor-1)
	case majors == 0 && to.Minor > from.Minor+1:
		return span(fmt.Sprint(to.Major)+".%d", from.Minor+1, to.Minor-1)
	}
	return ""
}

// yearAndMonth matches a version such as 24.09.0. Only the zero tells it from a version such as 26.1.0, which is no
// date. An operator with such versions does not release in every month.
var yearAndMonth = regexp.MustCompile(`^v?\d\d\.0[1-9]\b`)

func span(format string, first, last uint64) string {
	if first == last {
		return fmt.Sprintf(format, first)
	}
	return fmt.Sprintf(format+" to "+format, first, last)
}
