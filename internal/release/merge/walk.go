package merge

import (
	"reflect"
	"slices"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// merger holds the state of the merge of one object.
type merger struct {
	Input
	owners fieldOwners
	// installer is the manager that most likely installed the object.
	installer string
	// restorers are the managers that created the object from a copy.
	restorers []string
	edits     []Edit
	// kept lists the paths of the edits that stay in the object.
	kept   []fieldpath.Path
	agreed []string
}

func newMerger(in Input) *merger {
	all := ownersOf(in)
	return &merger{Input: in, owners: all, installer: all.installer(in.New), restorers: all.restorers()}
}

// outcome is the result of merging one value. A field is nil where the value is absent.
type outcome struct {
	// merged is the value that the object will have.
	merged any
	// desired is the value to send in the apply.
	desired any
}

func (n node) fromRelease() outcome { return outcome{n.next.value, n.next.value} }

// merge merges the value at n, and records the edits that it finds in m.
func (m *merger) merge(n node) outcome {
	if slices.Contains(m.Agreed, n.path) {
		n.attempts = nil
	}
	known := len(m.edits)
	out := m.mergeValue(n)
	if m.Renamed {
		return out // A new object has no other managers.
	}
	// An edit that is kept unchanged is not sent. Its manager stays the only owner, and can change it again without a
	// field ownership conflict.
	if len(m.edits) > known && m.owners.heldByOthers(n.managed) && reflect.DeepEqual(out.merged, n.live.value) {
		if m.edits[len(m.edits)-1].Path == n.path || m.owners.isAtomic(n.managed) {
			out.desired = nil
		}
	}
	return out
}

func (m *merger) mergeValue(n node) outcome {
	switch {
	case n.name == crdVersions:
		if n.same(n.live, n.next) {
			return outcome{n.live.value, n.next.value}
		}
		return n.fromRelease()
	case m.Renamed && (n.path == "spec.selector" || m.autoscaled(n)):
		// The selector belongs to the old workload alone, and so does an autoscaler's replica count.
		return n.fromRelease()
	case m.isOwnerMark(n):
		return outcome{}
	case slices.Contains(m.GuessedFields, n.path):
		return m.mergeGuessed(n)
	case n.isMap():
		return m.mergeMap(n)
	}
	if elements, ok := n.elements(); ok {
		return m.mergeList(n, elements)
	}
	return m.mergeAtomic(n)
}

// isOwnerMark reports whether n is a label, annotation or owner reference of the former owner that must be removed.
func (m *merger) isOwnerMark(n node) bool {
	return strings.HasPrefix(n.path, "metadata.") && n.next.value == nil &&
		slices.Contains(m.OwnerMarks, strings.TrimPrefix(n.key, "uid="))
}

// mergeAtomic merges a value that is not divided further. It implements the table in the package comment.
func (m *merger) mergeAtomic(n node) outcome {
	switch {
	case m.autoscaled(n):
		return outcome{merged: n.live.value}
	case n.outlivesDefault():
		return outcome{}
	case n.same(n.live, n.next):
		if !n.untouched() {
			m.agreed = append(m.agreed, n.path)
		}
		return n.agreed()
	case n.untouched():
		return n.fromRelease()
	case m.filledIn(n):
		if n.released() && n.next.value != nil && n.next.value != "" {
			return n.fromRelease()
		}
		return outcome{merged: n.live.value}
	case m.admitted(n):
		if n.released() {
			return n.fromRelease()
		}
		if !m.Renamed && m.owners.atomicAncestor(n.managed) != nil {
			// The value is part of an atomic list or map, which is sent whole.
			return outcome{n.live.value, n.live.value}
		}
		return outcome{n.live.value, n.next.value}
	case n.released():
		return m.decide(n, Edit{Outcome: Conflict})
	}
	return m.decide(n, Edit{Outcome: Kept})
}

// outlivesDefault reports whether the live value is a default of the old CRD that must now be removed. That is so if
// the new CRD lacks the field, or if the release drops the value and the new CRD would not default to it.
func (n node) outlivesDefault() bool {
	if len(n.schemas) == 0 || n.next.value != nil || !n.isDefault(n.live) || !n.same(n.live, n.base) {
		return false
	}
	return n.nextSchema == nil || n.base.value != nil && !reflect.DeepEqual(n.nextSchema["default"], n.live.value)
}

// agreed returns the outcome where the live and the new value mean the same. The live spelling normally stays. The
// spelling of a flag can matter to the program that reads it, so the release's is used if the release has changed it.
func (n node) agreed() outcome {
	if n.name != argument {
		return outcome{n.live.value, n.next.value}
	}
	spelt := func(x slot) bool { return reflect.DeepEqual(x.value, n.live.value) }
	if reflect.DeepEqual(n.base.value, n.next.value) && !slices.ContainsFunc(n.attempts, spelt) {
		return outcome{n.live.value, n.live.value}
	}
	return n.fromRelease()
}

// mergeGuessed merges a value whose base is unknown. Any difference from the new release is a conflict.
func (m *merger) mergeGuessed(n node) outcome {
	if n.same(n.live, n.next) || n.attempted() {
		return n.fromRelease()
	}
	n.base = slot{}
	return m.decide(n, Edit{Outcome: Conflict, Doubtful: true})
}

// decide completes an edit, lets the caller's Decide change its outcome, records it, and returns the resulting value.
func (m *merger) decide(n node, edit Edit) outcome {
	edit.Path, edit.Base, edit.Live, edit.New = n.path, n.base.value, n.live.value, n.next.value
	if n.live.value != nil {
		holders := m.owners.of(n.managed)
		edit.Managers, edit.Installed = holders.names(), len(holders) > 0 && !holders.edited(m.installer)
		edit.Enclosed = m.owners.atomicAncestor(n.managed) != nil
	}
	edit.Image, edit.Retagged = n.pinsImage(), n.retagged()
	edit.Origin, edit.Known = m.origin(n), m.isKnownEdit(n)
	if m.Decide != nil {
		edit.Outcome = m.Decide(edit)
	}
	m.edits = append(m.edits, edit)
	if edit.Outcome == Taken {
		return n.fromRelease()
	}
	m.kept = append(m.kept, n.managed)
	return outcome{n.live.value, n.live.value}
}
