package history

import (
	"fmt"
	"slices"

	"opgrade.dev/opgrade/internal/release/plan"
)

// RollbackTarget returns the revision that a rollback returns to. If number is 0, it chooses the first of these that
// applies: the target of an unfinished rollback, the last succeeded revision if later ones are unfinished, and the
// last succeeded revision of a different release.
func (l Log) RollbackTarget(number int) (Revision, error) {
	last := l.Last()
	base, attempts := l.Current()
	if number == 0 && len(attempts) > 0 && last.Operation == plan.Rollback {
		number = last.Restores
	}
	for _, r := range slices.Backward(l) {
		switch {
		case r.Number == number && r.Status != Succeeded && r.Operation != plan.Rollback:
			return r, fmt.Errorf("revision %d of %s is %s; choose a succeeded one from `opgrade history %[2]s`",
				number, r.Installation, r.Status)
		case r.Number == number:
			return r, nil
		case number == 0 && r.Status == Succeeded && (len(attempts) > 0 || r.Digest != base.Digest):
			return r, nil
		}
	}
	if number == 0 {
		return last, fmt.Errorf("%s has no earlier release to roll back to; see `opgrade history %[1]s`", last.Installation)
	}
	if number == last.Restores && len(attempts) > 0 {
		// The target was deleted to make room for the rollback's own revision, which has the same objects.
		return last, nil
	}
	return last, fmt.Errorf("%s has no revision %d; see `opgrade history %[1]s`", last.Installation, number)
}
