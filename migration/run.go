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

// costLimit is the maximum CEL cost of one step on one instance. It equals the API server's limit for one validation
// rule.
const costLimit = 1_000_000

// run holds the state of one step of YAML rules while it runs on one instance.
type run struct {
	*Draft
	embeddings []embedding
	opened     []openField
	// items holds the current item of each enclosing forEach rule, outermost first.
	items []item
	// loops has, for each enclosing forEach rule, all the paths that the rule iterates over.
	loops [][]fieldPath
	spent uint64
}

type item struct {
	name string
	path fieldPath
}

// openField is an embedded field that has been replaced by its decoded form while the rules run.
type openField struct {
	path    fieldPath
	stored  any
	decoded map[string]any
	encode  encodeFunc
	// err is set if the field could not be decoded. It fails only the rules that use the field.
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
		return fmt.Errorf("the rules are past their cost limit of %d; make them simpler, or write the step in Go",
			costLimit)
	}
	return nil
}

// open replaces each embedded field with its decoded form.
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

// close encodes the embedded fields again. A field that has not changed gets back its exact original value.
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

// replace overwrites a value that is known to exist.
func (r *run) replace(path fieldPath, value any) { _ = store(r.Object, path, value) }

// asStored calls change, which modifies path. If that could move or remove an embedded field, for example by moving its
// parent or shifting a list, the embedded fields are encoded first and decoded again afterwards.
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

// readable returns an error if path is inside an embedded field that could not be decoded.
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

// erase removes a field. If the field is a list item, erase adjusts the paths of the running forEach loops to the
// shifted indexes.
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

// comparePaths orders paths so that list indexes sort numerically.
func comparePaths(a, b fieldPath) int {
	return slices.CompareFunc(a, b, func(x, y string) int {
		return cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(x, y))
	})
}
