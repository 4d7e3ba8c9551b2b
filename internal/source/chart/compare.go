package chart

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common/util"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
)

// valuePath is the list of keys that leads to a value.
type valuePath []string

// String spells the path as --set does.
func (p valuePath) String() string {
	keys := make([]string, len(p))
	for i, key := range p {
		keys[i] = strings.ReplaceAll(key, ".", `\.`)
	}
	return strings.Join(keys, ".")
}

func (p valuePath) child(key string) valuePath { return append(slices.Clip(p), key) }

// leaves calls visit, in order, for each value that is not a map with entries. A list is one value, as it is for Helm.
func leaves(at valuePath, values Values, visit func(valuePath, any)) {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if fields, _ := values[key].(Values); len(fields) > 0 {
			leaves(at.child(key), fields, visit)
		} else {
			visit(at.child(key), values[key])
		}
	}
}

// ValueChanges lists the paths at which the user's values differ from those of the previous revision. It holds no
// values, since any of them may be secret.
type ValueChanges struct {
	Added, Changed []string
	// Dropped are the values that go back to the chart's defaults.
	Dropped []string
}

// ValueChanges compares the user's values with the previous revision's. For an install the result is empty.
func (o *Output) ValueChanges() ValueChanges {
	var changes ValueChanges
	if o.renderer.Previous == nil {
		return changes
	}
	// Values are compared as JSON, because --set gives an int64 where the record gives a float64.
	before := map[string][]byte{}
	leaves(nil, o.renderer.Previous.Values, func(at valuePath, value any) { before[at.String()], _ = json.Marshal(value) })
	leaves(nil, o.Values, func(at valuePath, value any) {
		now, _ := json.Marshal(value) // Values come from YAML or JSON, so they encode.
		if old, known := before[at.String()]; !known {
			changes.Added = append(changes.Added, at.String())
		} else if !bytes.Equal(old, now) {
			changes.Changed = append(changes.Changed, at.String())
		}
		delete(before, at.String())
	})
	maps.DeleteFunc(before, func(_ string, old []byte) bool { return string(old) == "{}" }) // It set nothing.
	changes.Dropped = slices.Sorted(maps.Keys(before))
	return changes
}

// UnreadValue is a value that the user sets, that the previous chart knew, and that the new chart ignores.
type UnreadValue struct {
	Path string
	// Similar lists the new values whose names suggest that they replace it.
	Similar []string
}

// UnreadValues finds the user's values that were in the previous chart's defaults and are not in the new chart's.
// A chart may read a value that has no default, so each is confirmed by rendering the chart with the value changed.
func (o *Output) UnreadValues(ctx context.Context) []UnreadValue {
	if previous := o.renderer.Previous; previous != nil {
		return o.UnreadValuesSince(ctx, previous.Chart)
	}
	return nil
}

// UnreadValuesSince is UnreadValues for a previous chart that the request did not name. It may be nil.
func (o *Output) UnreadValuesSince(ctx context.Context, previous *helmchart.Chart) []UnreadValue {
	if previous == nil || len(o.Values) == 0 {
		return nil
	}
	e := o.renderer
	// The defaults come from a fresh copy, because in the mode Reuse the rendered chart has the previous defaults.
	fresh := clone(e.Chart.helm)
	if chartutil.ProcessDependencies(fresh, o.Values) != nil {
		return nil
	}
	defaults, err := util.MergeValues(fresh, nil)
	suspects := retired(nil, o.Values, previous.Values, defaults)
	if err != nil || len(suspects) == 0 {
		return nil
	}
	_, baseline, err := e.repeatable(ctx, o.Values, 0)
	if err != nil {
		return nil
	}
	ignores := func(paths ...valuePath) bool {
		values := copyValue(o.Values)
		for _, at := range paths {
			holder, key := table(values, at[:len(at)-1]), at[len(at)-1]
			holder[key] = altered(holder[key])
		}
		_, files, err := e.repeatable(ctx, values, 0)
		return err == nil && maps.Equal(files, baseline)
	}
	var unread []UnreadValue
	all := ignores(suspects...) // One render usually settles it.
	for _, at := range suspects {
		if all || len(suspects) > 1 && ignores(at) {
			unread = append(unread, UnreadValue{Path: at.String(), Similar: similar(at, previous.Values, defaults)})
		}
	}
	return unread
}

// retired returns the shortest paths of the user's values that are in the old defaults and not in the new.
func retired(at valuePath, values, old, next Values) []valuePath {
	var paths []valuePath
	for _, key := range slices.Sorted(maps.Keys(values)) {
		fields, isMap := values[key].(Values)
		_, inOld := old[key]
		_, inNext := next[key]
		switch {
		case !inOld || values[key] == nil || isMap && len(fields) == 0:
		case isMap:
			within := retired(at.child(key), fields, table(old, valuePath{key}), table(next, valuePath{key}))
			if len(within) == 0 && !inNext {
				within = []valuePath{at.child(key)} // It is a free-form map, such as one of annotations.
			}
			paths = append(paths, within...)
		case !inNext:
			paths = append(paths, at.child(key))
		}
	}
	return paths
}

// table returns the map at a path, or nil if there is none.
func table(values Values, at valuePath) Values {
	for _, key := range at {
		values, _ = values[key].(Values)
	}
	return values
}

// altered returns a value of the same type in which every part differs. It may change its argument.
func altered(value any) any {
	switch v := value.(type) {
	case Values:
		for key, child := range v {
			v[key] = altered(child)
		}
		return v
	case []any:
		if len(v) == 0 {
			return []any{"x"}
		}
		for i, child := range v {
			v[i] = altered(child)
		}
		return v
	case bool:
		return !v
	case int64:
		return v + 1
	case float64:
		return v + 1
	case string:
		return v + "x"
	}
	return "x"
}

// similar returns the paths that only the new defaults have, and that contain all the keys of a retired path in order.
// For serviceAccount.name, that finds serviceAccount.operator.name.
func similar(gone valuePath, old, next Values) []string {
	var paths []string
	leaves(nil, next, func(at valuePath, _ any) {
		rest := gone
		for i, key := range at {
			if key == rest[0] {
				rest = rest[1:]
			}
			if len(rest) == 0 {
				if _, existed := table(old, at[:i])[key]; !existed {
					paths = append(paths, at[:i+1].String())
				}
				return
			}
		}
	})
	return slices.Compact(paths)
}
