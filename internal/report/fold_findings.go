package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/merge"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/text"
)

// findings returns the views of findings, which must be sorted by severity and check.
func (b *viewBuilder) findings(findings []check.Finding) []FindingView {
	type section struct {
		severity check.Severity
		check    check.Name
		whole    bool
	}
	var views []FindingView
	if b.full {
		views = mapped(findings, b.finding)
	} else {
		for _, same := range groupBy(findings, func(f check.Finding) section {
			return section{f.Severity, f.Check, neverFolded(f)}
		}) {
			views = append(views, b.findingsOfOneCheck(same)...)
		}
	}
	for i := 1; i < len(views); i++ {
		views[i-1].NextHasSameFix = views[i-1].Fix == views[i].Fix
	}
	return views
}

// neverFolded reports whether a finding is always shown whole and on its own.
func neverFolded(f check.Finding) bool {
	return f.Severity == check.Block || f.Accepted || f.Check == check.DataLoss || f.Check == check.Conflict
}

// comesInBulk reports whether a release can have hundreds of findings like f, each with long lists or rules.
func comesInBulk(f check.Finding) bool {
	return f.Check == check.SchemaChange || f.Check == check.Permissions
}

// finding returns the whole view of one finding.
func (b *viewBuilder) finding(f check.Finding) FindingView {
	view := FindingView{
		Severity: f.Severity, Check: string(f.Check), Message: f.Message, Subject: b.subject(f),
		Details: f.Details, Fix: f.Fix,
	}
	if f.Accepted {
		view.Check += " (accepted)"
	}
	return view
}

// subject names a finding's objects and field, leaving out what the finding's message already names.
func (b *viewBuilder) subject(f check.Finding) string {
	objects := b.locatedNames(f)
	if f.Count == 1 && strings.Contains(f.Message, objects) {
		objects = ""
	}
	if f.Path == "" || strings.Contains(f.Message, f.Path) {
		return objects
	}
	return strings.TrimPrefix(objects+": "+f.Path, ": ")
}

// findingsOfOneCheck folds findings that have the same check and severity.
func (b *viewBuilder) findingsOfOneCheck(findings []check.Finding) []FindingView {
	if neverFolded(findings[0]) {
		return mapped(findings, b.finding)
	}
	var used, unused []check.Finding
	for _, f := range findings {
		if f.NoInstances {
			unused = append(unused, f)
		} else {
			used = append(used, f)
		}
	}
	// Other checks give few warnings, each about a risk of its own, so they keep the most generous limits.
	within := foldingLevels()[0]
	if comesInBulk(findings[0]) {
		within = b.limits
	}
	causes, rest := groupBy(used, causeOf), []check.Finding(nil)
	if len(causes) > within.warnings+1 {
		rarestFixFirst(causes)
		causes, rest = causes[:within.warnings], slices.Concat(causes[within.warnings:]...)
	}
	views := mapped(causes, func(same []check.Finding) FindingView { return b.oneCause(same, within.details) })
	if len(rest) > 0 {
		b.omitted = true
		message := fmt.Sprintf("and %d more, about %s", len(rest), b.list(mapped(rest, topic), listWidth*2/3))
		views = append(views, FindingView{
			Severity: rest[0].Severity, Check: string(rest[0].Check), Message: message, Fix: views[len(views)-1].Fix,
		})
	}
	if len(unused) > 0 {
		views = append(views, b.withoutInstances(unused))
	}
	return views
}

// rarestFixFirst moves the unusual warnings to the front, such as a removed API version among many changed fields.
func rarestFixFirst(causes [][]check.Finding) {
	count := map[string]int{}
	for _, same := range causes {
		count[same[0].Fix]++
	}
	slices.SortStableFunc(causes, func(a, b []check.Finding) int { return count[a[0].Fix] - count[b[0].Fix] })
}

// cutTopic splits a message such as "Widget: spec.size is removed" after its first word. If the message does not start
// that way, the topic is empty.
func cutTopic(message string) (topic, rest string) {
	if topic, rest, found := strings.Cut(message, ": "); found && !strings.Contains(topic, " ") {
		return topic, rest
	}
	return "", message
}

// topic returns a short name for what a finding is about.
func topic(f check.Finding) string {
	word, _ := cutTopic(f.Message)
	if word == "" && len(f.Objects) > 0 {
		return f.Objects[0].String()
	}
	return cmp.Or(word, f.ID)
}

// causeOf returns a key that is equal for findings that say the same thing about different objects.
func causeOf(f check.Finding) string {
	word, message := cutTopic(f.Message)
	if word == "" && len(f.Objects) > 0 {
		message = strings.ReplaceAll(message, f.Objects[0].String(), "")
	}
	return fmt.Sprintf("%t %q %q %q %q", word == "", message, f.Path, f.Details, f.Fix)
}

// oneCause returns one view for findings that have the same cause, with at most mostDetails details.
func (b *viewBuilder) oneCause(same []check.Finding, mostDetails int) FindingView {
	merged := same[0]
	for _, f := range same[1:] {
		merged.Objects, merged.Count = slices.Concat(merged.Objects, f.Objects), merged.Count+f.Count
		merged.Locations = slices.Concat(merged.Locations, f.Locations)
	}
	word, rest := cutTopic(merged.Message)
	switch {
	case word != "":
		merged.Message = b.list(mapped(same, topic), listWidth/2) + ": " + rest
		if !slices.ContainsFunc(merged.Objects, func(id kube.ID) bool { return id.Type() != kube.CRD }) &&
			(b.brief || len(same) > 1) {
			merged.Objects = nil // The message names the kinds, so the names of their CRDs would add nothing.
		}
	case len(same) > 1 && same[1].Message != merged.Message:
		merged.Message += fmt.Sprintf(" (likewise for %s)", text.Count(len(same)-1, "other object"))
	}
	view := b.finding(merged)
	view.Details = text.Shorten(view.Details, mostDetails)
	b.omitted = b.omitted || len(view.Details) < len(merged.Details)
	if comesInBulk(merged) {
		clip := func(line string) string { return b.clipBeforeRemark(line, valueWidth) }
		view.Message, view.Details = clip(view.Message), mapped(view.Details, clip)
	}
	if len(same) > 1 && len(merged.Objects) == merged.Count && merged.Path == "" && len(merged.Locations) == 0 {
		view.Subject = b.list(mapped(merged.Objects, kube.ID.String), lineWidth)
	}
	return view
}

// withoutInstances returns one line for all findings about kinds that have no instances on the cluster.
func (b *viewBuilder) withoutInstances(findings []check.Finding) FindingView {
	first := findings[0]
	view := FindingView{Severity: first.Severity, Check: string(first.Check)}
	if len(findings) == 1 && len(first.Details) == 0 {
		view.Message = b.clip(first.Message, lineWidth) + "; the kind has no instances"
		return view
	}
	b.omitted = true
	kinds := distinct(mapped(findings, topic))
	view.Message = fmt.Sprintf("%s about %s with no instances: %s",
		text.Count(len(findings), "warning"), text.Count(len(kinds), "kind"), b.list(kinds, listWidth*2/3))
	return view
}

// edits returns the views of edits. If the plan must be brief, an edit that is kept on several objects is shown once.
func (b *viewBuilder) edits(edits []plan.Edit) []EditView {
	sameEdit := func(e plan.Edit) string {
		if !b.brief || e.Outcome != merge.Kept || e.Refused || e.Doubtful {
			return e.ID
		}
		return fmt.Sprint(e.Path, e.Live, e.New, e.Managers)
	}
	return mapped(groupBy(edits, sameEdit), func(same []plan.Edit) EditView {
		view := EditView{Outcome: same[0].Outcome, ID: same[0].ID, Values: b.editValues(same[0])}
		if len(same) > 1 {
			b.omitted = true
			view.Values += fmt.Sprintf(" (likewise on %s)", text.Count(len(same)-1, "other object"))
		}
		return view
	})
}
