package review

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/owner"
	"opgrade.dev/opgrade/internal/source/gitops"
	"opgrade.dev/opgrade/internal/text"
)

// pruner words the findings about the objects that a unit deletes.
func pruner(p *pair) check.Pruner {
	id := p.latest().ID
	words := check.Pruner{Name: "Flux", Cause: fmt.Sprintf("%s no longer has it, and prunes", id)}
	switch id.Kind {
	case gitops.HelmRelease:
		words.Cause, words.KeepAnnotation = "the new chart's templates do not have it", "helm.sh/resource-policy=keep"
	case gitops.Kustomization:
		words.KeepAnnotation = "kustomize.toolkit.fluxcd.io/prune=disabled"
	case gitops.Application, gitops.ApplicationSet:
		words.Name, words.KeepAnnotation = "Argo CD", syncOptionsAnnotation+"=Prune=false,Delete=false"
	case gitops.Folder:
		words = check.Pruner{
			Name: "a tool that prunes", Cause: "the folder no longer has it",
			KeepAnnotation: "your tool's mark against pruning",
		}
	}
	if p.after == nil {
		words.Cause = fmt.Sprintf("%s is removed", id)
	} else if len(identityChanges(p)) > 0 {
		words.Cause = "it uninstalls the release before it installs it again"
	}
	return words
}

// keepFix tells the user how to keep objects that a unit deletes.
func keepFix(p *pair) string {
	return "to keep an object, first annotate it with " + pruner(p).KeepAnnotation +
		", and let that change reach the cluster"
}

// idsOf returns the sorted IDs of the departures that are wanted.
func idsOf(departures []departure, wanted func(departure) bool) []kube.ID {
	var ids []kube.ID
	for _, d := range departures {
		if wanted(d) {
			ids = append(ids, kube.IDOf(d.object))
		}
	}
	slices.SortFunc(ids, kube.ID.Compare)
	return ids
}

// removedUnit says what becomes of the objects of a unit that leaves the repository.
func removedUnit(p *pair, departures []departure) []check.Finding {
	if p.after != nil {
		return nil
	}
	f := p.before.finding(check.RemovedUnit, check.Warn)
	if gone := idsOf(departures, func(d departure) bool { return d.outcome == deleted }); len(gone) > 0 {
		f.Message = fmt.Sprintf("%s is removed, so %s would delete %s",
			p.before.ID, pruner(p).Name, text.Count(len(gone), "object"))
		f.Fix = keepFix(p)
		return []check.Finding{f.About(gone...)}
	}
	i := slices.IndexFunc(departures, func(d departure) bool { return d.to == nil })
	if i < 0 {
		return nil
	}
	left := idsOf(departures, func(d departure) bool { return d.to == nil })
	f.Message = fmt.Sprintf("%s is removed, and leaves %s in the cluster: %s",
		p.before.ID, text.Count(len(left), "object"), departures[i].reason)
	f.Fix = "delete what you no longer need by hand"
	return []check.Finding{f.About(left...)}
}

// movedObjects reports the objects that are or may be deleted on their way to another unit. It blocks on the certain
// deletion of a custom resource, which its operator takes as an order to tear down what it manages.
func movedObjects(p *pair, departures []departure) []check.Finding {
	var findings []check.Finding
	reported := map[*side]bool{nil: true}
	for _, first := range departures {
		if first.outcome == kept || reported[first.to] {
			continue
		}
		reported[first.to] = true
		ids := idsOf(departures, func(d departure) bool { return d.to == first.to && d.outcome != kept })
		f := p.before.finding(check.MovedObject, check.Warn, first.to.ID.Name).About(ids...)
		f.Message = fmt.Sprintf("%s would delete %s on the way from %s to %s",
			pruner(p).Name, text.Count(len(ids), "object"), p.before.ID, first.to.ID)
		if first.outcome == raced {
			f.Message += ", if it reconciles the old unit first"
		} else if slices.ContainsFunc(ids, func(id kube.ID) bool { return !kube.BuiltIn(id.Group) }) {
			f.Severity = check.Block
		}
		if slices.ContainsFunc(ids, func(id kube.ID) bool { return id.Type().HoldsData() || owner.DeclaresUnit(id) }) {
			f.Details = []string{"deleting a CRD, a Namespace, a volume or a unit also deletes what it holds"}
		}
		f.Fix = keepFix(p)
		findings = append(findings, f)
	}
	return findings
}

// safeMoves returns a note about the objects that go to another unit without being deleted, which no change shows.
func safeMoves(departures []departure) []string {
	counts := map[string]int{}
	for _, d := range departures {
		if d.to != nil && d.outcome == kept {
			counts[d.to.ID.String()]++
		}
	}
	var notes []string
	for _, to := range slices.Sorted(maps.Keys(counts)) {
		notes = append(notes, fmt.Sprintf("%s takes over %s, without a deletion.", to, text.Count(counts[to], "object")))
	}
	return notes
}

// isInstance reports whether an object is a custom resource that does not merely configure Flux or Argo CD.
func isInstance(id kube.ID) bool {
	return !kube.BuiltIn(id.Group) && !owner.DeclaresUnit(id) && !strings.HasSuffix(id.Group, ".toolkit.fluxcd.io")
}

// prunedInstances reports the custom resources that a unit deletes, by kind. It blocks if a chart drops an instance of
// its own CRD, because the author of a bump does not see that happen.
func prunedInstances(p *pair, departures []departure) []check.Finding {
	byKind := map[string][]kube.ID{}
	for _, id := range idsOf(departures, func(d departure) bool { return d.outcome == deleted && d.to == nil }) {
		if isInstance(id) {
			byKind[string(id.Type())] = append(byKind[string(id.Type())], id)
		}
	}
	var findings []check.Finding
	for _, kind := range slices.Sorted(maps.Keys(byKind)) {
		ids := byKind[kind]
		f := check.Finding{
			ID: check.NewID(check.DataLoss, "pruned", kind), Check: check.DataLoss, Severity: check.Warn, Fix: keepFix(p),
			Message: fmt.Sprintf("%s would delete %s, and everything that such an instance owns",
				pruner(p).Name, text.Count(len(ids), ids[0].Kind+" instance")),
		}
		if p.before.Chart != "" && kube.Definitions(p.before.deployed())[ids[0].GroupKind()] != nil {
			f.Severity = check.Block
		}
		f = f.About(ids...)
		for _, d := range departures {
			id := kube.IDOf(d.object)
			if at, isWritten := p.before.Positions[d.object]; isWritten && slices.Contains(ids, id) {
				f.Locations = append(f.Locations, kube.Location{Object: id, File: at.File, Line: at.Line})
			}
		}
		findings = append(findings, f)
	}
	return findings
}
