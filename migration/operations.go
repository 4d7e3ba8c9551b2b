package migration

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/google/cel-go/common/types"
)

// rule is one entry in a step's do list.
type rule interface {
	apply(r *run) error
}

// onConflict says what the set and move rules do if the destination already has a value.
type onConflict string

const (
	keep       onConflict = "keep"
	overwrite  onConflict = "overwrite"
	byStrategy onConflict = "strategy"
)

// keeps reports whether the destination's current value must be kept.
func (c onConflict) keeps(r *run, current any) bool {
	return current != nil && (c == keep || c == byStrategy && r.Strategy == Merge)
}

type setRule struct {
	field      reference
	literal    any
	expr       *expression
	onConflict onConflict
}

func (s setRule) apply(r *run) error {
	path, err := s.field.one(r)
	if err != nil {
		return err
	}
	set := func() error {
		current, _ := lookup(r.Object, path)
		if s.onConflict.keeps(r, current) {
			return nil
		}
		value, err := s.value(r, current)
		if err != nil {
			return err
		}
		return store(r.Object, path, value)
	}
	if slices.ContainsFunc(r.opened, func(f openField) bool { return f.err == nil && slices.Equal(f.path, path) }) {
		return set()
	}
	return r.asStored(path, set)
}

func (s setRule) value(r *run, current any) (any, error) {
	if s.expr != nil {
		return s.expr.evaluate(r, current)
	}
	// Converting the literal copies it, and counts its size against the cost limit.
	return r.native(types.DefaultTypeAdapter.NativeToValue(s.literal), 0)
}

type removeRule struct {
	fields []reference
}

func (rule removeRule) apply(r *run) error {
	paths, err := existing(r, rule.fields)
	if err != nil {
		return err
	}
	// Remove from last to first, so that removing a list item does not shift the ones that are still to be removed.
	slices.SortFunc(paths, comparePaths)
	for _, path := range slices.Backward(slices.CompactFunc(paths, slices.Equal)) {
		if err := path.writable(); err != nil {
			return err
		}
		if err := r.asStored(path, func() error { r.erase(path); return nil }); err != nil {
			return err
		}
	}
	return nil
}

type moveRule struct {
	from, to   reference
	expr       *expression
	onConflict onConflict
}

func (m moveRule) apply(r *run) error {
	from, err := m.from.one(r)
	if err != nil || !r.has(from) {
		return err
	}
	to, err := m.to.one(r)
	if err != nil {
		return err
	}
	return r.asStored(from, func() error { return m.move(r, from, to) })
}

func (m moveRule) move(r *run, from, to fieldPath) (err error) {
	value, _ := lookup(r.Object, from)
	if m.expr != nil && value != nil {
		if value, err = m.expr.evaluate(r, value); err != nil {
			return err
		}
	}
	// If one path is below the other, the source is removed first and does not count as a conflict. Other values next
	// to the source would be overwritten, so they do count.
	overwritesOthers := len(to) < len(from) && from.hasPrefix(to) && hasNeighbours(r.Object, from, len(to))
	if overwritesOthers && m.onConflict != overwrite {
		return fmt.Errorf("cannot move %s over %s, which holds other values; move or remove those first", from, to)
	}
	nested := to.hasPrefix(from) || from.hasPrefix(to)
	if nested && !slices.Equal(from, to) {
		erase(r.Object, from)
	}
	current, _ := lookup(r.Object, to)
	switch differs := !nested && !isEmpty(current) && !reflect.DeepEqual(current, value); {
	case differs && isEmpty(value):
	case differs && m.onConflict.keeps(r, current):
		r.Warnf("%s was dropped, because %s is already set", from, to)
	default:
		if differs {
			r.Warnf("%s was replaced by the value of %s", to, from)
		}
		if err := store(r.Object, to, value); err != nil {
			return err
		}
		r.moved = append(r.moved, Move{From: from, To: to})
	}
	if !nested {
		r.erase(from)
	}
	return nil
}

type checkRule struct {
	condition *expression
	message   string
	warn      bool
}

func (c checkRule) apply(r *run) error {
	if holds, err := c.condition.holds(r); holds || err != nil {
		return err
	}
	message := c.message
	if len(r.items) > 0 {
		message = fmt.Sprintf("%s: %s", r.items[len(r.items)-1].path, message)
	}
	if !c.warn {
		return errors.New(message)
	}
	r.Warnf("%s", message)
	return nil
}

// whenRule runs its rules if its condition is true or nil. The condition is evaluated once, before the first rule.
type whenRule struct {
	condition *expression
	rules     []rule
}

func (w whenRule) apply(r *run) error {
	if w.condition != nil {
		if holds, err := w.condition.holds(r); !holds {
			return err
		}
	}
	return r.all(w.rules)
}

type forEachRule struct {
	fields []reference
	name   string
	body   rule
}

func (f forEachRule) apply(r *run) error {
	paths, err := existing(r, f.fields)
	if err != nil {
		return err
	}
	outerItems, outerLoops := r.items, r.loops
	defer func() { r.items, r.loops = outerItems, outerLoops }()
	r.loops = append(slices.Clip(outerLoops), paths)
	for i := range paths {
		if paths[i] == nil || !r.has(paths[i]) {
			continue
		}
		r.items = append(slices.Clip(outerItems), item{name: f.name, path: slices.Clone(paths[i])})
		if err := r.all([]rule{f.body}); err != nil {
			return err
		}
	}
	return nil
}
