package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/text"
)

// Rename is the action shown for a renamed workload, for which a plan has a linked create and delete.
const Rename plan.Action = "rename"

// shownAction returns the action that a person is shown for a change.
func shownAction(c *plan.Change) plan.Action {
	if c.Replaces != nil {
		return Rename
	}
	return c.Action
}

// entry is one item in the list of changes: one object, or several that change alike.
type entry struct {
	action  plan.Action
	objects []kube.ID
	reason  string
	// source is nil if the entry stands for several objects.
	source      *plan.Change
	differences []difference
	// counted are differences that the entry only counts, because they belong to different objects.
	counted []difference
}

// changes returns the views of a plan's changes, the most important first.
func (b *viewBuilder) changes(p *plan.Plan) []ChangeView {
	entries := b.entries(p)
	if !b.full {
		entries = b.shareEntries(sayRepeatsOnce(entries))
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return a.rank() - b.rank() })
	return mapped(entries, b.change)
}

// entries returns one entry for each object. The CRDs that have no instances are all given the same difference, so that
// they end up in one entry.
func (b *viewBuilder) entries(p *plan.Plan) []entry {
	unused := map[kube.ID]bool{}
	for _, f := range p.Findings {
		if f.NoInstances && !neverFolded(f) && len(f.Objects) > 0 {
			unused[f.Objects[0]] = true
		}
	}
	var entries []entry
	for _, c := range p.Changes {
		if c.ReplacedBy != nil {
			continue // The entry of the workload that replaces it names it.
		}
		e := entry{action: shownAction(c), objects: []kube.ID{c.Object}, reason: c.Reason, source: c}
		if c.Replaces != nil {
			e.reason = "replaces " + c.Replaces.String() + ", which is deleted"
		}
		shown := *c
		if unused[c.Object] && len(unused) > 1 && !b.full {
			shown.Schema, b.omitted = []string{"the schema changes, and there are no instances"}, true
		}
		e.differences = b.differences(&shown)
		entries = append(entries, e)
	}
	return entries
}

// rank orders the entries: images, other changes to workloads, removals, permissions, everything else, schemas, and
// last labels and annotations.
func (e entry) rank() int {
	kind := e.objects[0].Type()
	tests := []bool{
		e.has(imageDifference),
		kind.IsWorkload() && !e.onlyMetadata(),
		e.action == plan.Delete || e.action == plan.Recreate || e.action == plan.Retain,
		e.action == plan.Update && (e.has(gainDifference) || e.has(lossDifference)),
		kind != kube.CRD && !e.onlyMetadata(),
		!e.onlyMetadata(),
		true,
	}
	return slices.Index(tests, true)
}

func (e entry) has(kind differenceKind) bool {
	matches := func(d difference) bool { return d.kind == kind }
	return slices.ContainsFunc(e.differences, matches) || slices.ContainsFunc(e.counted, matches)
}

// onlyMetadata reports whether the entry is an update of nothing but labels and annotations.
func (e entry) onlyMetadata() bool {
	other := func(d difference) bool { return d.kind != metadataDifference }
	return e.action == plan.Update && len(e.counted) == 0 && !slices.ContainsFunc(e.differences, other)
}

// sayRepeatsOnce moves each difference that several updated objects have into an entry for those objects together. It
// drops the entries that have nothing left to show.
func sayRepeatsOnce(entries []entry) []entry {
	// Secret values are hidden, so two changes that look the same need not be.
	repeatable := func(e entry, d difference) bool {
		return e.action == plan.Update && (e.objects[0].Type() != kube.Secret || d.kind == metadataDifference)
	}
	holders := map[string][]kube.ID{}
	for _, e := range entries {
		for _, d := range e.differences {
			if repeatable(e, d) {
				holders[d.key] = append(holders[d.key], e.objects[0])
			}
		}
	}
	var result []entry
	var repeats []difference
	for _, e := range entries {
		var own []difference
		for _, d := range e.differences {
			switch objects := holders[d.key]; {
			case len(objects) < 2 || !repeatable(e, d):
				own = append(own, d)
			case objects[0] == e.objects[0]:
				repeats = append(repeats, d)
			}
		}
		if len(own) > 0 || len(e.differences) == 0 || e.reason != "" {
			e.differences = own
			result = append(result, e)
		}
	}
	for _, same := range groupBy(repeats, func(d difference) string { return fmt.Sprint(holders[d.key]) }) {
		result = append(result, entry{action: plan.Update, objects: distinct(holders[same[0].key]), differences: same})
	}
	return result
}

// shareEntries merges similar entries into one, where there are more of them than the limits allow.
func (b *viewBuilder) shareEntries(entries []entry) []entry {
	type similarity struct {
		action plan.Action
		kind   kube.Type
		reason string
	}
	var result []entry
	for _, similar := range groupBy(entries, func(e entry) similarity {
		if e.onlyMetadata() {
			return similarity{action: e.action}
		}
		return similarity{e.action, e.objects[0].Type(), e.reason}
	}) {
		if len(similar) <= b.mostEntries(similar[0]) {
			result = append(result, similar...)
			continue
		}
		shared := entry{action: similar[0].action, reason: similar[0].reason}
		for _, e := range similar {
			shared.objects = append(shared.objects, e.objects...)
			if e.onlyMetadata() {
				shared.differences = append(shared.differences, e.differences...)
			} else {
				shared.counted = append(shared.counted, e.differences...)
			}
		}
		shared.objects = distinct(shared.objects)
		result = append(result, shared)
	}
	return result
}

// mostEntries returns how many entries like e may be shown separately.
func (b *viewBuilder) mostEntries(e entry) int {
	switch kind := e.objects[0].Type(); {
	case e.onlyMetadata():
		return b.objects
	case kind.IsWorkload() || e.action == plan.Recreate || e.action == plan.Delete && kind.HoldsData():
		return unlimited
	case e.action == plan.Update && kind != kube.CRD:
		return b.updates
	}
	return b.objects
}

// change returns the view of an entry.
func (b *viewBuilder) change(e entry) ChangeView {
	signs := map[plan.Action]string{
		plan.Create: "+", plan.Update: "~", Rename: "~", plan.Recreate: "!", plan.Delete: "-", plan.Retain: "=",
	}
	view := ChangeView{
		Action: e.action, Sign: signs[e.action], Object: e.objects[0].String(), Reason: e.reason, Source: e.source,
	}
	switch {
	case len(e.objects) == 1:
	case e.action == plan.Delete || e.action == plan.Retain:
		view.Object = text.Count(len(e.objects), "object")
		for _, line := range wrapped(mapped(e.objects, kube.ID.String), lineWidth) {
			view.Lines = append(view.Lines, DiffLine{view.Sign, text.Printable(line)})
		}
	default:
		view.Object, view.Reason = text.Count(len(e.objects), "object"), b.describeObjects(e.objects)
	}
	most := b.fields
	if e.objects[0].Type().IsWorkload() {
		most = b.workloadFields
	}
	view.Lines = append(view.Lines, b.differenceLines(e.differences, most)...)
	if len(e.counted) > 0 {
		b.omitted = true
		view.Lines = append(view.Lines, DiffLine{" ", countDifferences(e.counted, "")})
	}
	return view
}

// describeObjects says in one line which objects an entry stands for: by name if there is room, and else by kind.
func (b *viewBuilder) describeObjects(objects []kube.ID) string {
	if ids := mapped(objects, kube.ID.String); fitting(ids, namesWidth) == len(ids) {
		return strings.Join(ids, ", ")
	}
	kinds := groupBy(objects, func(id kube.ID) string { return id.Kind })
	if len(kinds) == 1 {
		kind := objects[0].Kind
		name := func(id kube.ID) string { return strings.TrimPrefix(id.String(), kind+"/") }
		return kind + " " + b.list(mapped(objects, name), listWidth-len(kind))
	}
	b.omitted = true
	slices.SortStableFunc(kinds, func(a, b []kube.ID) int { return cmp.Compare(len(b), len(a)) })
	counted := func(same []kube.ID) string { return fmt.Sprintf("%s ×%d", same[0].Kind, len(same)) }
	return b.list(mapped(kinds, counted), listWidth)
}
