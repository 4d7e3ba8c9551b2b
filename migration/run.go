package migration

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"github.com/google/cel-go/common/types"
	"k8s.io/apimachinery/pkg/runtime"
)

// costLimit is what one step may spend on one instance, in CEL's units. It is the API server's limit
// for one validation rule.
const costLimit = 1_000_000

// run is one step of YAML rules at work on one instance.
type run struct {
	*Draft
	embeddings []embedding
	opened     []openField
	// items are the places at which the enclosing forEach rules stand, outermost first.
	items []item
	// loops hold the places that those rules visit.
	loops [][]fieldPath
	spent uint64
}

type item struct {
	name string
	path fieldPath
}

// openField is an embedded field that rules see decoded.
type openField struct {
	path    fieldPath
	stored  any
	decoded map[string]any
	encode  encodeFunc
	// err is why the field could not be decoded. Only a rule that needs the field fails.
	err error
}

func runRules(rules []rule, embeddings []embedding) func(*Draft) error {
	return func(draft *Draft) error {
		r := &run{Draft: draft, embeddings: embeddings}
		if err := r.open(); err != nil {
			return err
		}
		if err := r.all(rules); err != nil {
			return err
		}
		return r.close()
	}
}

func (r *run) all(rules []rule) error {
	for _, rule := range rules {
		if err := r.spend(1); err != nil {
			return err
		}
		if err := rule.apply(r); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) spend(cost uint64) error {
	if r.spent += cost; r.spent > costLimit {
		return fmt.Errorf("the rules are past their cost limit of %d; make them simpler, or write the step in Go", costLimit)
	}
	return nil
}

// open puts the decoded form of each embedded field in its place.
func (r *run) open() error {
	for _, e := range r.embeddings {
		paths, err := e.fields.resolve(r)
		if err != nil {
			return err
		}
		for _, path := range paths {
			stored, _ := lookup(r.Object, path)
			field := openField{path: path, stored: stored}
			field.decoded, field.encode, err = e.codec(stored)
			switch {
			case err != nil:
				field.err = fmt.Errorf("%s: %w", path, err)
				r.replace(path, types.WrapErr(field.err))
			case field.encode == nil:
				continue
			case stored != nil:
				r.replace(path, runtime.DeepCopyJSON(field.decoded))
			}
			r.opened = append(r.opened, field)
		}
	}
	return nil
}

// close encodes the embedded fields again. One that has not changed gets back exactly what it had.
func (r *run) close() error {
	for _, field := range slices.Backward(r.opened) {
		value, _ := lookup(r.Object, field.path)
		switch data, isMap := value.(map[string]any); {
		case field.err != nil || isMap && field.stored != nil && reflect.DeepEqual(data, field.decoded):
			r.replace(field.path, field.stored)
		case isMap:
			encoded, err := field.encode(data)
			if err != nil {
				return fmt.Errorf("%s: %w", field.path, err)
			}
			r.replace(field.path, encoded)
		}
	}
	r.opened = nil
	return nil
}

// replace changes a value that is known to be there.
func (r *run) replace(path fieldPath, value any) { _ = store(r.Object, path, value) }

// asStored calls change with the embedded fields encoded if it may carry one off, as when it moves
// the map that holds one, or shifts the list.
func (r *run) asStored(path fieldPath, change func() error) error {
	if parent, _ := lookup(r.Object, path[:len(path)-1]); isList(parent) {
		path = path[:len(path)-1]
	}
	if !slices.ContainsFunc(r.opened, func(f openField) bool { return f.path.hasPrefix(path) }) {
		return change()
	}
	if err := r.close(); err != nil {
		return err
	}
	if err := change(); err != nil {
		return err
	}
	return r.open()
}

// readable fails for a path into a field that could not be decoded.
func (r *run) readable(path fieldPath) error {
	for _, field := range r.opened {
		if field.err != nil && path.hasPrefix(field.path) {
			return field.err
		}
	}
	return nil
}

func (r *run) item(name string) fieldPath {
	for _, item := range r.items {
		if item.name == name {
			return item.path
		}
	}
	return nil
}

func isList(value any) bool {
	_, ok := value.([]any)
	return ok
}

// erase removes a field. If that is a list item, the loops that are under way follow the items after it.
func (r *run) erase(path fieldPath) {
	list := path[:len(path)-1]
	parent, _ := lookup(r.Object, list)
	if erase(r.Object, path); !isList(parent) {
		return
	}
	removed, _ := strconv.Atoi(path.last())
	for _, loop := range r.loops {
		r.spent += uint64(len(loop)) / 10
		for i, pending := range loop {
			if len(pending) <= len(list) || !pending.hasPrefix(list) {
				continue
			}
			if index, _ := strconv.Atoi(pending[len(list)]); index == removed {
				loop[i] = nil
			} else if index > removed {
				loop[i] = slices.Concat(list, fieldPath{strconv.Itoa(index - 1)}, pending[len(list)+1:])
			}
		}
	}
}

// comparePaths puts the items of a list in the order of their indexes.
func comparePaths(a, b fieldPath) int {
	return slices.CompareFunc(a, b, func(x, y string) int { return cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(x, y)) })
}
