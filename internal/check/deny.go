package check

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Lacking returns an "unchecked" finding for each check that the user has denied and that cannot run, because the check
// needs something that the command lacks. The registry says what each check needs.
func (o Overrides) Lacking(lacks Need, why string) []Finding {
	return o.NotRun(why, needing(lacks)...)
}

// NotRun returns an unchecked finding for each of the given checks that the user has denied. Apply turns these
// findings into blocks. Checks that are not denied get no finding, because a command that can never run them would
// repeat it in every result.
func (o Overrides) NotRun(why string, checks ...Name) []Finding {
	var findings []Finding
	for _, name := range checks {
		if o.denies(name) {
			findings = append(findings, Finding{
				ID: NewID(Unchecked, string(name)), Check: Unchecked, Severity: Warn,
				Message: fmt.Sprintf("the check %s did not run: %s", name, why),
				Fix:     fmt.Sprintf("give the check what it lacks, or do not deny %s here", name),
			}.About())
		}
	}
	return findings
}

// blockIfSkipped turns a warning that a check could not run into a block, if that check is denied. A user who denies
// a check relies on it having run.
func (o Overrides) blockIfSkipped(f *Finding) {
	skipped := f.Skipped()
	if i := slices.IndexFunc(skipped, o.denies); i >= 0 && f.Severity == Warn {
		f.Severity = Block
		f.Details = append(slices.Clone(f.Details), fmt.Sprintf("this blocks because %s is denied", skipped[i]))
	}
}

// denies reports whether the check, or one of its findings, is denied and the check is not accepted as a whole.
func (o Overrides) denies(name Name) bool {
	return !slices.Contains(o.Accept, string(name)) && slices.ContainsFunc(o.Deny, func(denied string) bool {
		return CheckOf(denied) == name
	})
}

// CheckOf returns the check that a finding's ID belongs to.
func CheckOf(id string) Name {
	name, _, _ := strings.Cut(id, ":")
	return Name(name)
}

// Skipped returns the checks that could not run in full, if f is an unchecked finding. It works from the ID, because
// a policy's status stores the ID and would not store a new field. A check that cannot run should therefore give its
// finding the ID unchecked:CHECK or unchecked:CHECK:DETAIL.
func (f Finding) Skipped() []Name {
	about, isUnchecked := strings.CutPrefix(f.ID, string(Unchecked)+":")
	subject, _, _ := strings.Cut(about, ":")
	switch {
	case !isUnchecked:
		return nil
	case slices.Contains(Names(), Name(subject)):
		return []Name{Name(subject)}
	case subject == "dry-run":
		return needing(NeedsDryRun)
	case subject == "revisions":
		return needing(NeedsBase | NeedsVersions | NeedsRevisions)
	case subject == kubernetesSubject:
		return []Name{InvalidInstance, Rejected}
	case strings.Contains(subject, ".") && len(validation.IsDNS1123Subdomain(subject)) == 0: // The name of a CRD.
		return []Name{DataLoss, InvalidInstance}
	}
	return nil
}
