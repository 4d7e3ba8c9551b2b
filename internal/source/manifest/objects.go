package manifest

import (
	"bytes"
	"fmt"
	"reflect"
	"runtime"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source"
)

// entry is an object and where it was found.
type entry struct {
	object *kube.Object
	// place describes the document and the item, for error messages.
	place    string
	location kube.Location
}

// smallFile is the size in bytes below which growing the stack of a new goroutine costs more than it saves.
const smallFile = 4 << 10

// decode parses documents in parallel. If several fail, it returns the error that comes first in the input.
func decode(files []File) ([]entry, error) {
	type result struct {
		entries []entry
		err     error
	}
	var results []*result
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	var failed atomic.Bool
	var total parsedSize
	for _, file := range files {
		for document, err := range Documents(file.Name, bytes.NewReader(file.Data)) {
			r := &result{err: err}
			results = append(results, r)
			if err != nil || failed.Load() {
				break
			}
			parse := func() error {
				if r.entries, r.err = entriesOf(document, &total); r.err != nil {
					failed.Store(true)
				}
				return nil
			}
			if len(files) == 1 && len(file.Data) < smallFile {
				_ = parse()
			} else {
				group.Go(parse)
			}
		}
	}
	_ = group.Wait()
	var entries []entry
	for _, r := range results {
		if r.err != nil {
			return nil, r.err
		}
		entries = append(entries, r.entries...)
	}
	return entries, nil
}

func entriesOf(document Document, total *parsedSize) ([]entry, error) {
	document.text = withoutHelmBanner(document.text)
	value, err := document.Value()
	if err != nil || value == nil {
		return nil, err
	}
	if err := total.add(value); err != nil {
		return nil, fmt.Errorf("%s: %w", document, err)
	}
	entries, err := flatten(value, document.String())
	fields, _ := value.(map[string]any)
	for i, line := range document.objectLines(len(entries), isList(fields)) {
		entries[i].location = kube.Location{Object: kube.IDOf(entries[i].object), File: document.Name, Line: line}
	}
	return entries, err
}

// flatten returns the items of value if it is a List, and otherwise value itself as a single object.
func flatten(value any, place string) ([]entry, error) {
	fields, ok := value.(map[string]any)
	if !ok {
		return nil, fmt.Errorf("%s: not a Kubernetes object; expected a map with apiVersion, kind and metadata", place)
	}
	if !isList(fields) {
		if err := validate(fields); err != nil {
			return nil, fmt.Errorf("%s: %w", place, err)
		}
		return []entry{{object: &kube.Object{Object: fields}, place: place}}, nil
	}
	items, ok := fields["items"].([]any)
	if !ok && fields["items"] != nil {
		return nil, fmt.Errorf("%s: items must be a list", place)
	}
	var entries []entry
	for i, item := range items {
		// The server leaves the type out of the items of a typed list.
		if o, ok := item.(map[string]any); ok && o["kind"] == nil && o["apiVersion"] == nil {
			o["kind"] = strings.TrimSuffix(kube.Field[string](fields, "kind"), "List")
			o["apiVersion"] = fields["apiVersion"]
		}
		found, err := flatten(item, fmt.Sprintf("%s, item %d", place, i+1))
		if err != nil {
			return nil, err
		}
		entries = append(entries, found...)
	}
	return entries, nil
}

// isList reports whether fields is a List of objects. An object whose kind merely ends in List, such as AllowList, is
// recognised by having a name.
func isList(fields map[string]any) bool {
	kind := kube.Field[string](fields, "kind")
	_, hasItems := fields["items"]
	return kind == "List" ||
		strings.HasSuffix(kind, "List") && hasItems && kube.Field[string](fields, "metadata", "name") == ""
}

// distinct drops identical copies of an object, and returns an error if two copies differ.
func distinct(entries []entry) ([]*kube.Object, error) {
	seen := make(map[kube.ID]entry, len(entries))
	objects := make([]*kube.Object, 0, len(entries))
	for _, e := range entries {
		id := kube.IDOf(e.object)
		if first, twice := seen[id]; !twice {
			seen[id] = e
			objects = append(objects, e.object)
		} else if !sameContent(first.object, e.object) {
			return nil, fmt.Errorf("%s appears twice with different content, in %s and in %s; remove one",
				id, first.place, e.place)
		}
	}
	return objects, nil
}

// sameContent reports whether two objects would be applied identically. It ignores the fields that Normalize removes,
// and treats two hooks as equal because hooks are never applied.
func sameContent(a, b *kube.Object) bool {
	applied := func(o *kube.Object) []*kube.Object {
		return source.NewRelease("", []*kube.Object{o.DeepCopy()}).Objects
	}
	return reflect.DeepEqual(applied(a), applied(b))
}
