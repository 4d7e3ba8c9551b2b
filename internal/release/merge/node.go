package merge

import (
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// place is a position in an object.
type place struct {
	shape
	// path is the position as users see it: spec.template.spec.containers[name=manager].args[--debug].
	path string
	// managed is the position as managedFields spell it. Inside a value that the API server treats as atomic, no
	// manager has this path.
	managed fieldpath.Path
	// key is the last field name or element key.
	key string
	// listed reports that the value is an element of a list.
	listed bool
}

func (p place) fieldPlace(name string) place {
	path := p.path + "." + name
	if strings.ContainsAny(name, `.[]" `) || name == "" {
		path = p.path + "[" + strconv.Quote(name) + "]"
	}
	return place{
		shape:   p.field(name),
		path:    strings.TrimPrefix(path, "."),
		managed: append(slices.Clip(p.managed), fieldpath.PathElement{FieldName: &name}),
		key:     name,
	}
}

func (p place) elementPlace(e element) place {
	return place{
		shape:   p.element(),
		path:    p.path + "[" + e.key + "]",
		managed: append(slices.Clip(p.managed), e.managed),
		key:     e.key,
		listed:  true,
	}
}

// within reports whether path is outer or lies below it.
func within(path, outer string) bool {
	rest, found := strings.CutPrefix(path, outer)
	return found && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

// node is one place in an object, with the value that each of the objects being merged has there. next is the new
// release's value, and attempts has the value of each pending or failed revision.
type node struct {
	place
	base, live, next slot
	attempts         []slot
}

func (n node) forms() []slot { return append([]slot{n.base, n.live, n.next}, n.attempts...) }

// descend returns the node at a place below n. pick returns the value at that place: in the base for 0, in the live
// object for 1, in the new release for 2, and in the unfinished revisions from 3 on.
func (n node) descend(to place, pick func(form int) slot) node {
	child := node{place: to, base: pick(0), live: pick(1), next: pick(2)}
	for i := range n.attempts {
		child.attempts = append(child.attempts, pick(3+i))
	}
	return child
}

// child returns the node of the named field.
func (n node) child(name string) node {
	to, forms := n.fieldPlace(name), n.forms()
	return n.descend(to, func(form int) slot { return forms[form].field(name, to.shape) })
}

// isMap reports whether the value is merged field by field.
func (n node) isMap() bool {
	forms := n.forms()
	return n.typeName() != "PolicyRule" &&
		!slices.ContainsFunc(forms, func(x slot) bool { return x.value != nil && x.fields() == nil }) &&
		slices.ContainsFunc(forms, func(x slot) bool { return x.value != nil })
}

// shipped reports whether the base or an unfinished revision has a value here.
func (n node) shipped() bool {
	return n.base.value != nil || slices.ContainsFunc(n.attempts, func(x slot) bool { return x.value != nil })
}

// untouched reports whether the live value is the base's or an unfinished revision's, and so is not an edit.
func (n node) untouched() bool {
	return n.same(n.live, n.base) || n.attempted()
}

// attempted reports whether the live value is the one that an unfinished revision has here.
func (n node) attempted() bool {
	return slices.ContainsFunc(n.attempts, func(x slot) bool { return n.same(n.live, x) })
}

// released reports whether the new release changes the value.
func (n node) released() bool { return !n.same(n.base, n.next) }
