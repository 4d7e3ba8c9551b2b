package predict

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/owner"
	"opgrade.dev/opgrade/internal/release/plan"
)

func causesOf(err error) []metav1.StatusCause {
	var status *apierrors.StatusError
	if errors.As(err, &status) && status.ErrStatus.Details != nil {
		return status.ErrStatus.Details.Causes
	}
	return nil
}

// conflictsIn describes the fields on which a server-side apply conflicted, and who owns each.
func conflictsIn(err error, ignoreHelm bool) []string {
	var fields []string
	for _, cause := range causesOf(err) {
		var manager string
		_, _ = fmt.Sscanf(cause.Message, "conflict with %q", &manager) // The server names it only in the message.
		if cause.Type == metav1.CauseTypeFieldManagerConflict && (!ignoreHelm || manager != owner.HelmManager) {
			fields = append(fields, strings.TrimPrefix(cause.Field, ".")+", set by "+manager)
		}
	}
	slices.Sort(fields)
	return fields
}

// refusal returns the server's reason for refusing a write. It leaves out the invalid values that the server quotes,
// because one can be a whole pod template with the user's values in it.
func refusal(id kube.ID, err error) string {
	var reasons []string
	for _, cause := range causesOf(err) {
		if !apierrors.IsInvalid(err) || cause.Field == "" || id.Type() == kube.Secret {
			continue
		}
		reason, _, _ := strings.Cut(cause.Message, "\n")
		if i := strings.LastIndex(reason, ": "); i >= 0 && cause.Type == metav1.CauseTypeFieldValueInvalid {
			reason = reason[i+2:]
		}
		reasons = append(reasons, cause.Field+": "+reason)
	}
	if len(reasons) == 0 {
		return plan.Refusal(id, err)
	}
	return strings.Join(reasons, "; ")
}

func rejected(id kube.ID, why string) check.Finding {
	f := check.Finding{
		ID: check.NewID(check.Rejected, id.String()), Check: check.Rejected, Severity: check.Block,
		Message: fmt.Sprintf("`helm upgrade` would fail half-way on %s: %s", id, why),
		Fix:     "correct the chart or its values",
	}
	if kube.BuiltIn(id.Group) && !id.Type().HoldsData() {
		f.Fix += "; if the field is immutable, `opgrade helm upgrade` recreates the object"
	}
	return f.About(id)
}

func unknownFields(id kube.ID, warnings []string) check.Finding {
	return check.Finding{
		ID: check.NewID(check.Rejected, id.String(), "unknown-fields"), Check: check.Rejected, Severity: check.Warn,
		Message: "the server would drop fields of " + id.String() + " that its schema lacks", Details: warnings,
		Fix: "upgrade its CRD first, or correct the chart or its values",
	}.About(id)
}

func (w objectWrite) ownershipError() check.Finding {
	state := "lacks the marks of this release"
	if other, marked := owner.HelmReleaseOf(w.current); marked && !w.Release.HasHelmMarks(w.current) {
		state = fmt.Sprintf("belongs to the release %s in namespace %s", other.Name, other.Namespace)
	}
	return check.Finding{
		ID: check.NewID(check.ForeignOwner, w.at.ID.String()), Check: check.ForeignOwner, Severity: check.Block,
		Message: fmt.Sprintf("`helm upgrade` would fail on ownership: %s exists and %s", w.at.ID, state),
		Fix:     "pass --take-ownership if the release should own it, or leave it out with the chart's values",
	}.About(w.at.ID)
}

// uncheckedFindings returns one warning for each reason why objects had no dry run.
func uncheckedFindings(byReason map[string][]kube.ID) []check.Finding {
	var findings []check.Finding
	for _, reason := range slices.Sorted(maps.Keys(byReason)) {
		objects := slices.SortedFunc(slices.Values(byReason[reason]), kube.ID.Compare)
		findings = append(findings, check.Finding{
			ID: check.NewID(check.Unchecked, "dry-run", objects[0].String()), Check: check.Unchecked,
			Severity: check.Warn, Message: "Helm's write was not checked by the server in a dry run: " + reason,
		}.About(objects...))
	}
	return findings
}
