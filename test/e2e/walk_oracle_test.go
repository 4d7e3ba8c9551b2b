package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/plan"
)

// This file is the oracle of the random walk: the code that decides whether a run of opgrade was correct. It compares
// the objects on the server before and after a run with the plan that the run printed, and with the test's own list of
// edits. It merges nothing, and shares no code with the package merge.

// These errors name the three guarantees that a run of opgrade can break.
var (
	errUnplanned  = errors.New("a change was not in the plan")
	errEditLost   = errors.New("an edit was lost without a block")
	errNotApplied = errors.New("a plan with no block did not apply")
)

// objectSet holds objects under their names in walkObjects.
type objectSet map[string]*kube.Object

// fieldRef names a field as a plan spells it. An empty path stands for the existence of the object.
type fieldRef struct{ object, path string }

func (f fieldRef) String() string { return strings.TrimSuffix(f.object+":"+f.path, ":") }

// within reports whether f is outer or a part of it.
func (f fieldRef) within(outer fieldRef) bool {
	rest, found := strings.CutPrefix(f.path, outer.path)
	return f.object == outer.object && found && (outer.path == "" || rest == "" || rest[0] == '.' || rest[0] == '[')
}

func refTo(id kube.ID, path string) fieldRef {
	if id.Type() == kube.CRD {
		return fieldRef{walkCRD, path}
	}
	return fieldRef{id.Kind + "/" + id.Name, path}
}

// fieldValues holds values as JSON. An absent field has the empty string.
type fieldValues map[fieldRef]string

func (v fieldValues) sorted() []fieldRef {
	return slices.SortedFunc(maps.Keys(v), func(a, b fieldRef) int { return strings.Compare(a.String(), b.String()) })
}

// values returns every value of the objects, but for those that the server changes on its own.
func (objects objectSet) values() fieldValues {
	values := fieldValues{}
	for name, o := range objects {
		values[fieldRef{object: name}] = "present"
		for key, value := range o.Object {
			values.add(fieldRef{name, key}, value)
		}
	}
	return values
}

func (v fieldValues) add(at fieldRef, value any) {
	switch at.path {
	case "status", "metadata.uid", "metadata.resourceVersion", "metadata.generation", "metadata.creationTimestamp",
		"metadata.managedFields", "spec.template.metadata.creationTimestamp":
		return
	}
	name := at.path[strings.LastIndex(at.path, ".")+1:]
	fields, isMap := value.(map[string]any)
	items, isList := value.([]any)
	switch {
	case value == nil, isList && len(items) == 0:
	case isMap && !strings.HasPrefix(name, "rules["):
		for key, child := range fields {
			step := "." + key
			if strings.Contains(key, ".") {
				step = fmt.Sprintf("[%q]", key)
			}
			v.add(fieldRef{at.object, at.path + step}, child)
		}
	case isList && strings.HasPrefix(name, "args["):
		v.add(at, items[0]) // A plan gives a flag as a list of words.
	case isList && elementKey(name, items[0]) != "":
		for _, item := range items {
			v.add(fieldRef{at.object, at.path + "[" + elementKey(name, item) + "]"}, item)
		}
	default:
		v[at] += jsonOf(value) // Appending makes a duplicated element differ from a single one.
	}
}

// elementKey returns what identifies an item in the list with that name, or "" if the list is one value.
func elementKey(list string, item any) string {
	fields, _ := item.(map[string]any)
	switch list {
	case "containers", "env":
		return fmt.Sprint("name=", fields["name"])
	case "ports":
		return fmt.Sprint("port=", fields["port"], ",protocol=", fields["protocol"])
	case "rules":
		return fmt.Sprint("get ", kube.Field[[]any](fields, "resources")[0])
	case "args":
		flag, _, _ := strings.Cut(fmt.Sprint(item), "=")
		return flag
	}
	return ""
}

func jsonOf(value any) string {
	text, _ := json.Marshal(value) // Every value here was decoded from JSON or built from its types.
	return string(text)
}

// observedRun is one command as the oracle sees it.
type observedRun struct {
	result
	plan          *plan.Plan
	before, after objectSet
	// shipped are the values of the release that the run goes to, or nil if the walk did not generate it.
	shipped fieldValues
	// sabotaged says that the test made the run fail on purpose.
	sabotaged bool
}

// shown returns the values that a plan promises for an object, and the fields that they replace.
func shown(c *plan.Change) (values fieldValues, fields []fieldRef) {
	values = fieldValues{}
	for _, f := range c.Fields {
		fields = append(fields, refTo(c.Object, f.Path))
		values.add(refTo(c.Object, f.Path), f.To)
	}
	return values, fields
}

// matches reports whether a value is the one that the plan showed. A plan hides a Secret's values, so a hidden value
// matches any value that is present.
func matches(planned, value string) bool {
	return planned == value || planned == `"(hidden)"` && value != ""
}

func (r observedRun) changeOf(object string) *plan.Change {
	for _, c := range r.plan.Changes {
		if refTo(c.Object, "").object == object && !r.plan.Blocked {
			return c
		}
	}
	return &plan.Change{}
}

// unplanned checks that every field that the run changed was in its plan, with its new value.
func (r observedRun) unplanned() (errs []error) {
	before, after := r.before.values(), r.after.values()
	all := maps.Clone(before)
	maps.Copy(all, after)
	for _, f := range all.sorted() {
		if before[f] != after[f] && !r.planned(f, after[f]) {
			errs = append(errs, fmt.Errorf("%w: %s went from %q to %q", errUnplanned, f, before[f], after[f]))
		}
	}
	for name, old := range r.before {
		if now := r.after[name]; now != nil && now.GetUID() != old.GetUID() && r.changeOf(name).Action != plan.Recreate {
			errs = append(errs, fmt.Errorf("%w: %s was recreated", errUnplanned, name))
		}
	}
	return errs
}

func (r observedRun) planned(f fieldRef, value string) bool {
	c := r.changeOf(f.object)
	switch {
	case r.before[f.object] == nil:
		return c.Action == plan.Create
	case r.after[f.object] == nil:
		return c.Action == plan.Delete || c.Action == plan.Recreate && r.sabotaged
	case f == fieldRef{walkCRD, "spec.versions"}:
		return len(c.Schema) > 0
	case f.path == fmt.Sprintf("metadata.labels[%q]", kube.InstallationLabel):
		adopted := func(id kube.ID) bool { return refTo(id, f.path) == f }
		return !r.plan.Blocked && slices.ContainsFunc(r.plan.Adopted, adopted)
	}
	values, fields := shown(c)
	return slices.ContainsFunc(fields, f.within) && matches(values[f], value)
}

// lost returns an error for each of the edits whose value is no longer in the cluster after the run.
func (r observedRun) lost(edits fieldValues) (errs []error) {
	after := r.after.values()
	for _, f := range edits.sorted() {
		if after[f] != edits[f] {
			errs = append(errs, fmt.Errorf("%w: %s went from %q to %q", errEditLost, f, edits[f], after[f]))
		}
	}
	return errs
}

// unapplied checks that a plan with no block succeeded, and did what it showed. Afterwards each field that the walk
// varies must have the release's value, unless the plan listed it as kept.
func (r observedRun) unapplied() (errs []error) {
	after := r.after.values()
	cannotStart := strings.Contains(after[fieldRef{walkDeployment, walkImage}], "broken")
	switch {
	case r.plan.Blocked, r.status != 0 && (r.sabotaged || cannotStart):
		return nil
	case r.status != 0:
		return []error{fmt.Errorf("%w: %s", errNotApplied, r.stderr)}
	}
	for _, c := range r.plan.Changes {
		values, fields := shown(c)
		if object := refTo(c.Object, ""); (after[object] == "") != (c.Action == plan.Delete) {
			errs = append(errs, fmt.Errorf("%w: it did not %s %s", errNotApplied, c.Action, object))
		}
		for _, f := range slices.Concat(values.sorted(), after.sorted()) {
			if slices.ContainsFunc(fields, f.within) && !matches(values[f], after[f]) {
				errs = append(errs, fmt.Errorf("%w: %s is %q, planned as %q", errNotApplied, f, after[f], values[f]))
			}
		}
	}
	for _, f := range walkFields() {
		want, got := r.shipped[f.fieldRef], after[f.fieldRef]
		if r.shipped[fieldRef{object: f.object}] != "" && got != want && !r.listsAsKept(f.fieldRef) {
			errs = append(errs, fmt.Errorf("%w: %s is %q, shipped as %q", errNotApplied, f.fieldRef, got, want))
		}
	}
	return errs
}

func (r observedRun) listsAsKept(f fieldRef) bool {
	return slices.ContainsFunc(r.plan.Edits, func(e plan.Edit) bool {
		return e.Outcome == "kept" && f.within(refTo(e.Object, e.Path))
	})
}
