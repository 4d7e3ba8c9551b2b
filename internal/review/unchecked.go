package review

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/source/gitops"
)

const expandFix = "correct that fault, or check the unit by other means and accept this finding"

// finding starts a finding about a unit, whose ID has the form CHECK:KIND/NAMESPACE/NAME[:DETAIL].
func (s *side) finding(name check.Name, severity check.Severity, detail ...string) check.Finding {
	unit := kube.ID{Kind: string(s.ID.Kind), Namespace: s.ID.Namespace, Name: s.ID.Name}
	id := check.NewID(name, append([]string{unit.String()}, detail...)...)
	return check.Finding{ID: id, Check: name, Severity: severity}
}

// unexpanded blocks a changed unit whose objects cannot be had on one side.
func unexpanded(p *pair) []check.Finding {
	f := p.latest().finding(check.Unchecked, check.Block)
	if p.after != nil && p.after.failure != nil {
		f.Message = fmt.Sprintf("%s cannot be expanded, so the change went unchecked: %v", p.after.ID, p.after.failure)
	} else {
		f.Message = fmt.Sprintf("%s cannot be expanded as it was before the change, so the change went unchecked: %v",
			p.before.ID, p.before.failure)
	}
	f.Message, f.Fix = strings.Join(strings.Fields(f.Message), " "), expandFix // Helm's errors have several lines.
	return []check.Finding{f}
}

// unreadValues reports the values that a unit's new chart ignores, or blocks the unit if they cannot be found in time.
func unreadValues(ctx context.Context, p *pair) []check.Finding {
	unread, err := p.after.UnreadValues(ctx, &p.before.Rendered)
	if err == nil {
		return check.UnreadValues(unread)
	}
	f := p.after.finding(check.Unchecked, check.Block, "values")
	f.Message, f.Fix = fmt.Sprintf("%s was not checked for values that its chart ignores: %v", p.after.ID, err), expandFix
	return []check.Finding{f}
}

// movedPins blocks a unit that moves to or from a tag or commit of this repository. The files under review stand in for
// both revisions, so the comparison does not show what that move deploys.
func movedPins(p *pair) []check.Finding {
	if p.before == nil || p.after == nil || slices.Equal(p.before.Pins, p.after.Pins) {
		return nil
	}
	revisions := func(s *side) string {
		return cmp.Or(strings.Join(s.Pins, ", "), "a branch")
	}
	f := p.after.finding(check.Unchecked, check.Block, "revision")
	f.Message = fmt.Sprintf("%s moves from %s to %s of this repository, and those revisions were not compared",
		p.after.ID, revisions(p.before), revisions(p.after))
	f.Fix = "check out the new revision, review it with --against the old one, and accept this finding"
	return []check.Finding{f}
}

// incompleteInputs warns that a unit was expanded without some of its inputs, such as encrypted values.
func incompleteInputs(s *side, warnings []string) []check.Finding {
	if len(warnings) == 0 {
		return nil
	}
	f := s.finding(check.Unchecked, check.Warn, "inputs")
	f.Message = fmt.Sprintf("%s was expanded without some of its inputs, so its objects may differ", s.ID)
	f.Details, f.Fix = slices.Clone(warnings), "make sure that those inputs do not bear on this change"
	return []check.Finding{f}
}

// unseenInstances reports what an unchanged unit may hide. changedKinds are the kinds whose CRD the change touches.
func unseenInstances(s *side, changedKinds map[schema.GroupKind]bool) []check.Finding {
	switch {
	case s.failure != nil && len(changedKinds) > 0:
		f := s.finding(check.Unchecked, check.Block)
		f.Message = fmt.Sprintf("a CRD changes, and %s cannot be expanded to find its instances: %v", s.ID, s.failure)
		f.Fix = expandFix
		return []check.Finding{f}
	case s.failure != nil && s.ID.Kind == gitops.ApplicationSet:
		f := s.finding(check.Unchecked, check.Warn)
		f.Message = fmt.Sprintf("%s cannot be expanded, so a change to what its Applications deploy would go unseen: %v",
			s.ID, s.failure)
		f.Fix = "pass the folders that they deploy as further paths"
		return []check.Finding{f}
	case slices.ContainsFunc(s.Objects, func(o *kube.Object) bool { return changedKinds[kube.IDOf(o).GroupKind()] }):
		return incompleteInputs(s, s.WarningsAbout(func(id kube.ID) bool { return changedKinds[id.GroupKind()] }))
	}
	return nil
}

// notRun reports the denied checks that a review cannot run, and a unit for which --live had no effect.
func (r *reviewer) notRun(s *side, changes []*plan.Change) []check.Finding {
	lacks, why := check.NeedsRevisions|check.NeedsDryRun, "a review makes no dry run, and reads no record of a release"
	never := []check.Name{check.DroppedValue, check.WrongSource}
	if r.Live == nil || s.Destination != "" {
		lacks, why = lacks|check.NeedsCluster, "the review has no cluster, and reads no record of a release"
	} else {
		never = append(never, check.Conflict, check.ForeignOwner, check.HelmEdit)
	}
	if slices.ContainsFunc(changes, (*plan.Change).MayRecreate) {
		never = append(never, check.Recreate)
	}
	findings := append(r.Overrides.Lacking(lacks, why), r.Overrides.NotRun(why, never...)...)
	if r.Live != nil && s.Destination != "" {
		f := s.finding(check.Unchecked, check.Warn, "live")
		f.Message = fmt.Sprintf("%s deploys to the cluster %s, which --live did not read", s.ID, s.Destination)
		f.Fix = "run `opgrade check` on that cluster"
		findings = append(findings, f)
	}
	return findings
}
