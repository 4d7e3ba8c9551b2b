package merge

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"opgrade.dev/opgrade/internal/kube"
)

// Infer guesses the base of an object that has none, from its field managers. It reads Live, New,
// Definitions and Shed.
//
// What the installer owns is the base. Where someone else owns a value, the base is taken to be the new
// release's, so that the edit is kept. That would be rash for an image, and for a list that lacks some
// of the new one: there the base has the live value, and the path is among the doubts. So it is for
// every difference in a restored object, whose managers no longer tell shipped values from edits.
func Infer(in Input) (base *kube.Object, doubts []string) {
	in.Base, in.Attempts = in.New, nil
	g := &inferrer{merger: newMerger(in)}
	root := g.root(normalized(in.Live))
	root.base = slot{}

	base = &kube.Object{Object: runtime.DeepCopyJSON(g.infer(root).(map[string]any))}
	base.SetAPIVersion(in.Live.GetAPIVersion())
	kube.Normalize(base)
	return base, g.doubts
}

type inferrer struct {
	*merger
	doubts []string
}

func (g *inferrer) infer(n node) any {
	l, divisible := n.elements()
	switch {
	case n.live.value == nil, g.isOwnerMark(n):
		return nil
	case n.name == crdVersions:
		return n.live.value
	case n.name == "Secret.data[]" && n.next.value == "":
		return ""
	case n.next.value == nil && (n.blank(n.live) || g.filledIn(n)), n.allocated() && len(g.owners.of(n.managed)) == 0 && g.owners.tracked():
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

// inferRestored is for a value of a restored object that differs from the release's. A Secret's value and an extra
// label or annotation count as edits, and anything else is in doubt.
func (g *inferrer) inferRestored(n node) any {
	if n.name == "Secret.data[]" || n.next.value == nil && strings.HasPrefix(n.path, "metadata.") {
		return n.next.value
	}
	g.doubts = append(g.doubts, n.path)
	return n.live.value
}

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
		g.doubts = append(g.doubts, n.path)
		return n.live.value
	}
	return n.next.value
}

// mayBeLostEdit reports whether a piece that opgrade wrote for a forgotten installation has parts that the
// release lacks, or is a Secret's value. Only the revisions knew whether those were edits.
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

// holdsRelease reports whether a live list or map has everything that the new one has.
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
		return !slices.ContainsFunc(n.live.items(), func(has any) bool { return n.element().same(slot{value: has}, slot{value: want}) })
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

// editedUnion reports whether someone chose another member of a union than the release does. The
// installer's member is gone without trace then, and must not come back beside it.
func (g *inferrer) editedUnion(n node) bool {
	return n.typeName() != "Probe" && slices.ContainsFunc(fieldNames(n.live), func(name string) bool {
		c := n.child(name)
		return n.inUnion(name) && !c.blank(c.live) && c.next.value == nil && g.owners.exactly(c.managed).edited(g.installer)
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
