package propose

import (
	"fmt"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/kube/crd"
)

// fieldComparison collects the proposals for the fields of one old and one new version.
type fieldComparison struct {
	// added has the fields that only the new version has, and that no proposed move has as its destination yet.
	added []crd.Field
	// next has every field of the new version, by its path.
	next      map[string]crd.Field
	proposals []proposal
}

func forVersions(from, to *crd.Version) []proposal {
	old, c := byPath(from.Root()), fieldComparison{next: byPath(to.Root())}
	for _, field := range to.Root().All() {
		if _, existed := old[field.Path.Field()]; !existed && field.Name() != "" && writable(field.Path.Field()) {
			c.added = append(c.added, field)
		}
	}
	c.propose(old, crd.Compare(from, to).Changes)
	return c.proposals
}

// propose adds a proposal for each breaking change. old has the old fields, by the path at which the moves so far have
// left their values.
func (c *fieldComparison) propose(old map[string]crd.Field, changes []crd.Change) {
	for _, change := range changes {
		field, existed := old[change.Field]
		switch {
		case !change.Breaks() || !writable(change.Field):
		case existed && change.RemovesField():
			c.vanished(field)
		case existed && len(field.Path) > 0 && change.Kind == crd.Removed:
			c.blockingGap(field, change.String(), "move or remove those fields")
		case existed && len(field.Path) > 0 && change.Kind == crd.Retyped:
			c.blockingGap(field, change.String(), "convert its value with set and expr")
		default:
			// The API server refuses an instance that violates such a change, so no value is lost in silence.
			c.proposals = append(c.proposals, proposal{gap: true, comment: change.String() + "; add a rule if instances need one."})
		}
	}
}

// vanished proposes what becomes of a field that the new version lacks.
func (c *fieldComparison) vanished(field crd.Field) {
	name, candidates := field.Path.Field(), mostSimilar(field, c.added)
	if len(candidates) == 1 && mayChangeMeaning(field.Name(), candidates[0].Name()) {
		c.blockingGap(field, name+" is removed",
			"move its value to "+candidates[0].Path.Field()+", with an expr if that is its opposite or has another unit")
		return
	} else if len(candidates) == 1 {
		c.move(field, candidates[0])
		return
	}
	hasSuccessor := func(f crd.Field) bool { return len(mostSimilar(f, c.added)) == 1 }
	if children := field.Children(); candidates == nil && len(children) > 0 && children[0].Name() != "" &&
		slices.ContainsFunc(field.All(), hasSuccessor) {
		for _, child := range children {
			c.vanished(child)
		}
		c.proposals = append(c.proposals, proposal{
			field: name, comment: name + " is removed once it is empty.", rule: removeIfEmpty(field.Path),
		})
		return
	}
	advice := "move its value, or drop it with remove"
	if candidates != nil {
		advice = "move its value to " + alternatives(candidates)
	} else if siblings := c.similarSiblings(field); siblings != nil {
		advice = "move its value, perhaps to " + alternatives(siblings) + ", or drop it with remove"
	}
	c.blockingGap(field, name+" is removed", advice)
}

// similarSiblings returns the fields of the new version that have a vanished field's parent and almost its name.
// An API usually has a replacement for some releases before it removes the old field, so these need not be new.
func (c *fieldComparison) similarSiblings(field crd.Field) []crd.Field {
	parent, kept := c.next[field.Path[:len(field.Path)-1].Field()]
	if !kept {
		return nil
	}
	var siblings []crd.Field
	for _, sibling := range parent.Children() {
		if spelledAlike(field.Name(), sibling.Name()) {
			siblings = append(siblings, sibling)
		}
	}
	return siblings
}

func alternatives(fields []crd.Field) string {
	paths := make([]string, len(fields))
	for i, field := range fields {
		paths[i] = field.Path.Field()
	}
	return strings.Join(paths, " or ")
}

func (c *fieldComparison) move(from, to crd.Field) {
	c.proposals = append(c.proposals, proposal{
		field:   from.Path.Field(),
		comment: fmt.Sprintf("%s is removed, and %s looks like its replacement.", from.Path.Field(), to.Path.Field()),
		rule:    move(from.Path, to),
	})
	from.Path = to.Path
	moved := byPath(from)
	c.added = slices.DeleteFunc(c.added, func(f crd.Field) bool {
		_, taken := moved[f.Path.Field()]
		return taken
	})
	c.propose(moved, from.ChangesTo(to))
}

// blockingGap adds a rule that fails every instance which has the field, so that an unfinished draft loses no value.
func (c *fieldComparison) blockingGap(field crd.Field, change, advice string) {
	c.proposals = append(c.proposals, proposal{
		gap: true, field: field.Path.Field(), comment: change + "; " + advice + ".", rule: failIfSet(field.Path),
	})
}

func byPath(root crd.Field) map[string]crd.Field {
	fields := map[string]crd.Field{}
	for _, field := range root.All() {
		fields[field.Path.Field()] = field
	}
	return fields
}

// writable reports whether a field is one that rules may change. The operator writes the status anew.
func writable(field string) bool {
	return !slices.ContainsFunc([]string{"apiVersion", "kind", "metadata", "status"}, func(top string) bool {
		return crd.Within(field, top)
	})
}
