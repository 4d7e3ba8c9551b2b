package gitops

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/kustomize/api/resource"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source/chart"
	"opgrade.dev/opgrade/internal/source/manifest"
)

// entry is an object, with what is known about where it came from. Its object is shared, and never changed in place.
type entry struct {
	object *kube.Object
	// at is the zero Position unless the object is written in the tree under review.
	at Position
	// owner is the unit that deploys the object. It is set once the entry has been indexed.
	owner *Unit
	// unknown are the variables in the object that have no value.
	unknown []string
	// secrets are the values of Secrets that were put into the object.
	secrets []string
}

func entriesOf(objects []*kube.Object) []entry {
	entries := make([]entry, len(objects))
	for i, o := range objects {
		entries[i].object = o
	}
	return entries
}

// parse returns the objects in a file, which it parses once for all trees. If asKustomize is true, plain scalars mean
// what they mean to kustomize, and otherwise what they mean to kubectl.
func (e *Expander) parse(file placedFile, asKustomize bool) ([]entry, error) {
	return e.parsed.Get(fmt.Sprint(file.sum, asKustomize, file.label), func() ([]entry, error) {
		data := file.data
		entries, err := decodeEntries(file.label, data)
		if asKustomize && hasAmbiguousScalar(data) && (err == nil || strings.HasSuffix(err.Error(), "quote it")) {
			entries, err = reparse(file, entries, err)
		}
		for i := range entries {
			if entries[i].at.File = file.at.File; file.at.File == "" {
				entries[i].at.Line = 0
			}
		}
		return entries, err
	})
}

func decodeEntries(name string, data []byte) ([]entry, error) {
	objects, locations, err := manifest.DecodeLocated(manifest.File{Name: name, Data: data})
	entries := entriesOf(objects)
	for i, o := range objects {
		entries[i].at.Line = locations[o][0].Line
	}
	return entries, err
}

// ambiguousScalar matches the words that kubectl takes for booleans and kustomize for text, and the dates that kubectl
// takes for text and kustomize for times.
var ambiguousScalar = lazyRegexp(`^(?i:y|n|yes|no|on|off|\d{4}-\d\d?-\d\d?.*)$`)

// hasAmbiguousScalar may report a word in a sentence too, which only costs time.
func hasAmbiguousScalar(data []byte) bool {
	endsScalar := func(r rune) bool { return strings.ContainsRune("\n:,[]{}#", r) }
	for word := range strings.FieldsFuncSeq(string(data), endsScalar) {
		word = strings.TrimLeft(strings.TrimSpace(word), "- ")
		if word != "" && (len(word) <= 3 || word[0] <= '9') && ambiguousScalar().MatchString(word) {
			return true
		}
	}
	return false
}

// reparse reads a file again with kustomize's parser. The first result supplies the lines, and any error.
func reparse(file placedFile, first []entry, firstErr error) ([]entry, error) {
	resources, err := resource.NewFactory(nil).SliceFromBytes(file.data)
	entries := make([]entry, len(resources))
	for i := 0; i < len(resources) && err == nil; i++ {
		var data []byte
		if data, err = resources[i].MarshalJSON(); err == nil {
			entries[i] = entry{object: &kube.Object{}, at: Position{Line: 1}}
			err = utiljson.Unmarshal(data, &entries[i].object.Object)
		}
		if len(first) == len(entries) {
			entries[i].at = first[i].at
		}
	}
	if err != nil { // Kustomize's error may quote the file.
		return nil, cmp.Or(firstErr, fmt.Errorf("%s: kustomize cannot read it; check for repeated keys", file.label))
	}
	return entries, nil
}

// inNamespace returns a copy of o in another namespace. The copy shares everything but its metadata with o.
func inNamespace(o *kube.Object, namespace string) *kube.Object {
	fields := maps.Clone(o.Object)
	fields["metadata"] = maps.Clone(kube.Map(fields, "metadata"))
	copied := &kube.Object{Object: fields}
	copied.SetNamespace(namespace)
	return copied
}

// decodeInto fills a struct from the fields of an object. Its errors quote no value.
func decodeInto(fields, target any) error {
	err := json.Unmarshal(toJSON(fields), target)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		kind, _, _ := strings.Cut(mismatch.Value, " ")
		return fmt.Errorf("unexpected %s at %s; correct it, or quote it if it is text", kind, mismatch.Field)
	}
	return err
}

// contents are the objects of a unit as its source gives them.
type contents struct {
	entries     []entry
	crds, hooks []*kube.Object
	// namespace is given to the namespaced objects that name none.
	namespace                       string
	chart, chartVersion, appVersion string
	// output is the rendered chart, or nil.
	output *chart.Output
	// template is nil unless `helm template` can find the chart.
	template *helmTemplate
}

func (c contents) all() []*kube.Object {
	all := slices.Concat(c.crds, c.hooks)
	for _, e := range c.entries {
		all = append(all, e.object)
	}
	return all
}

func (c contents) declaresUnits() bool {
	return slices.ContainsFunc(c.entries, func(e entry) bool { return kindOf(kube.IDOf(e.object)) != "" })
}

// producer returns a unit's contents. It may download and render charts.
type producer func(context.Context) (contents, error)

// rendered returns normalised copies of the objects, each in its namespace. Of two with one ID, the last is used.
func (c contents) rendered(apis kube.APIs) *Rendered {
	r := &Rendered{
		Positions: map[*kube.Object]Position{}, Chart: c.chart, ChartVersion: c.chartVersion, AppVersion: c.appVersion,
		output: c.output, template: c.template,
	}
	all := c.all()
	apis, assumed := apis.After(all), kube.Assume(all)
	place := func(o *kube.Object) *kube.Object {
		o = o.DeepCopy()
		kube.Normalize(o)
		kind := kube.IDOf(o).GroupKind()
		namespaced, known := apis.Scope(kind)
		if !known && kube.BuiltIn(kind.Group) {
			namespaced, known = assumed.Scope(kind)
		}
		switch {
		case known && !namespaced:
			o.SetNamespace("")
		// If a kind's CRD is elsewhere, its name is the only sign of its scope.
		case o.GetNamespace() == "" && (known || !strings.HasPrefix(kind.Kind, "Cluster")):
			o.SetNamespace(c.namespace)
		}
		return o
	}
	index := map[kube.ID]int{}
	for _, e := range c.entries {
		o := place(e.object)
		if i, twice := index[kube.IDOf(o)]; twice {
			delete(r.Positions, r.Objects[i])
			r.Objects[i] = o
		} else {
			index[kube.IDOf(o)], r.Objects = len(r.Objects), append(r.Objects, o)
		}
		if e.at.File != "" {
			r.Positions[o] = e.at
		}
	}
	for _, o := range c.crds {
		r.CRDs = append(r.CRDs, place(o))
	}
	for _, o := range c.hooks {
		r.Hooks = append(r.Hooks, place(o))
	}
	return r
}

// specOf decodes an object's spec, once for all units and trees that share the object. What the result points to must
// not be changed.
func specOf[T any](e *Expander, o *kube.Object) (T, error) {
	spec, err := e.specs.Get(o, func() (any, error) {
		var spec T
		err := decodeInto(o.Object["spec"], &spec)
		return spec, err
	})
	return spec.(T), err
}
