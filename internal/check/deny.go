package check

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Lacking is NotRun for every check that, according to the registry, needs any part of what the command lacks.
func (o Overrides) Lacking(lacks Need, why string) []Finding {
	return o.NotRun(why, needing(lacks)...)
}

// NotRun returns an unchecked finding for each of the checks that is denied, which Apply then makes a block. It is for
// checks that a command cannot run at all, and that would otherwise be noise in every result.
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

// blockIfSkipped makes a block of the warning that a denied check could not run. Whoever denies a check relies on it.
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

// Skipped returns the checks that an unchecked finding says could not run in full. It reads the ID, which unlike a
// further field is also in a policy's status. To stand in for a check, give a finding the ID unchecked:CHECK[:...].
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
		return needing(NeedsBase | NeedsRevisions)
	case subject == kubernetesSubject:
		return []Name{InvalidInstance, Rejected}
	case strings.Contains(subject, ".") && len(validation.IsDNS1123Subdomain(subject)) == 0: // The name of a CRD.
		return []Name{DataLoss, InvalidInstance}
	}
	return nil
}
