package merge

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"opgrade.dev/opgrade/internal/kube"
)

// Infer guesses the base of an object that has none from the object's field managers. It reads only Live, New,
// Definitions and OwnerMarks. It also returns the paths at which it could not tell an edit from a shipped value.
//
// A value that the installing tool owns belongs to the base. Where someone else owns a value, the base gets the new
// release's value, so that the merge keeps the edit. That is too risky for an image, and for a list that lacks entries
// of the new release. There the base gets the live value and the path is returned as guessed, which makes it a
// conflict. The same goes for every difference in a restored object, whose managers no longer tell shipped values from
// edits.
func Infer(in Input) (base *kube.Object, guessed []string) {
	in.Base, in.Attempts = in.New, nil
	g := &inferrer{merger: newMerger(in)}
	root := g.root(normalized(in.Live))
	root.base = slot{}

	base = &kube.Object{Object: runtime.DeepCopyJSON(g.infer(root).(map[string]any))}
	base.SetAPIVersion(in.Live.GetAPIVersion())
	kube.Normalize(base)
	return base, g.guessed
}

// inferrer walks one live object to build its base.
type inferrer struct {
	*merger
	guessed []string
}

// infer returns the base's value at n, or nil if the base has none.
func (g *inferrer) infer(n node) any {
	l, divisible := n.elements()
	switch {
	case n.live.value == nil, g.isOwnerMark(n):
		return nil
	case n.name == crdVersions:
		return n.live.value
	case n.name == "Secret.data[]" && n.next.value == "":
		return ""
	case n.next.value == nil && (n.blank(n.live) || g.filledIn(n)),
		n.allocated() && len(g.owners.of(n.managed)) == 0 && g.owners.tracked():
		return nil
	case n.name == "PodSpec.nodeSelector", n.name == "ServiceSpec.selector", g.restoredExtra(n):
	case n.isMap() && len(n.live.fields()) > 0:
		return g.inferMap(n)
	case divisible && (n.name != "PodSpec.tolerations" && len(n.keys()) > 0 || n.name == "ObjectMeta.finalizers"):
		return g.inferList(n, l)
	}
	return g.inferAtomic(n)
}

// restoredExtra reports whether n is a whole part of a restored object, such as a container, that the release lacks.
func (g *inferrer) restoredExtra(n node) bool {
	return n.next.value == nil && (n.listed || n.whole()) && g.origin(n) == Restored
}

// inferRestored returns the base's value where a restored object differs from the release. A Secret's value and an
// added label or annotation count as edits. Any other path is recorded as guessed.
func (g *inferrer) inferRestored(n node) any {
	if n.name == "Secret.data[]" || n.next.value == nil && strings.HasPrefix(n.path, "metadata.") {
		return n.next.value
	}
	g.guessed = append(g.guessed, n.path)
	return n.live.value
}

// inferAtomic returns the base's value for a value that is not divided further.
func (g *inferrer) inferAtomic(n node) any {
	if g.origin(n) == Restored && !g.filledIn(n) && !n.same(n.live, n.next) {
		return g.inferRestored(n)
	}
	holders := g.owners.of(n.managed)
	scaled := n.path == "spec.replicas" && len(holders) == 0 && !n.blank(n.live)
	edited := !g.owners.tracked() || scaled || holders.edited(g.installer) && !g.filledIn(n)
	switch {
	case n.same(n.live, n.next), !edited && !g.mayBeLostEdit(n):
		return n.live.value
	case !edited || n.pinsImage() || !n.holdsRelease():
		g.guessed = append(g.guessed, n.path)
		return n.live.value
	}
	return n.next.value
}

// mayBeLostEdit reports whether a value that opgrade wrote may include a user's edit, of which the only record was in
// revisions that no longer exist. That is possible for any value of a Secret, and for a list or map with entries that
// the release lacks.
func (g *inferrer) mayBeLostEdit(n node) bool {
	if n.name == "Secret.data[]" && kube.InstallationOf(g.Live) != "" {
		return true
	}
	if g.installer != kube.Manager {
		return false
	}
	if l, ok := n.elements(); ok {
		return slices.ContainsFunc(l.live.order, func(key string) bool { return !l.next.has(key) })
	}
	return slices.ContainsFunc(fieldNames(n.live), func(name string) bool { return n.next.fields()[name] == nil })
}

// holdsRelease reports whether a live list or map has every entry that the new release has there.
func (n node) holdsRelease() bool {
	if n.isMap() {
		return !slices.ContainsFunc(fieldNames(n.next), func(name string) bool {
			c := n.child(name)
			return !c.same(c.live, c.next)
		})
	}
	if l, ok := n.elements(); ok {
		return !slices.ContainsFunc(l.next.order, func(key string) bool {
			c := n.elementChild(l, key)
			return !c.same(c.live, c.next)
		})
	}
	return !slices.ContainsFunc(n.next.items(), func(want any) bool {
		return !slices.ContainsFunc(n.live.items(), func(has any) bool {
			return n.element().same(slot{value: has}, slot{value: want})
		})
	})
}

func (g *inferrer) inferMap(n node) any {
	if n.next.value != nil && g.editedUnion(n) {
		return n.next.value
	}
	fields := map[string]any{}
	for _, name := range fieldNames(n.live) {
		put(fields, name, g.infer(n.child(name)))
	}
	if len(fields) == 0 && (!n.emptyMatters() || !n.blankFields(n.live)) {
		return nil
	}
	return fields
}

// editedUnion reports whether someone chose another member of a union than the release does, such as valueFrom in
// place of value. Nothing shows which member was installed, and the merge must not put one beside the edit.
func (g *inferrer) editedUnion(n node) bool {
	return n.typeName() != "Probe" && slices.ContainsFunc(fieldNames(n.live), func(name string) bool {
		c := n.child(name)
		return n.inUnion(name) && !c.blank(c.live) && c.next.value == nil &&
			g.owners.exactly(c.managed).edited(g.installer)
	})
}

func (g *inferrer) inferList(n node, l lists) any {
	var items []any
	for _, key := range l.live.order {
		if item := g.infer(n.elementChild(l, key)); item != nil {
			items = append(items, item)
		}
	}
	if items == nil {
		return nil
	}
	return items
}
