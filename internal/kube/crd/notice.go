package crd

import (
	"maps"
	"regexp"
	"slices"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
)

// Notice is something that a field's description announces, and that its description in an earlier schema did not.
type Notice struct {
	Kind NoticeKind
	// Sentence is the announcement, in the words of the description.
	Sentence string

	// field is the path of the described field. Its Item and Entry steps match every list item and every map key.
	field Path
	// values are the values that the notice retires. It is empty if the notice is about the field as a whole.
	values []string
	// outlastsParent is true if the default also applies to an instance that omits the field's parent.
	outlastsParent bool
}

// NoticeKind says what a notice announces.
type NoticeKind int

// The kinds of notice. Ignored is a later stage of retirement than Deprecated.
const (
	// Deprecated means that the field still works, and is going to be removed.
	Deprecated NoticeKind = iota + 1
	// Ignored means that the field has no effect, or is no longer supported.
	Ignored
	// NewDefault means that the operator treats an unset field differently. A changed default in the schema itself is
	// reported as a Change instead.
	NewDefault
)

// Notices returns what the descriptions in after newly announce. It leaves out status, which users do not write.
func Notices(before, after *Version) []Notice {
	found, _ := after.compared.notices.Get(schemaPair{before.schema, after.schema}, func() ([]Notice, error) {
		return notices(nil, before.schema, after.schema, nil), nil
	})
	return slices.Clone(found)
}

func notices(field Path, before, after, parent *structural.Structural) []Notice {
	if before == nil || after == nil || field.InStatus() {
		return nil
	}
	var found []Notice
	if before.Description != after.Description && oneLine(before.Description) != oneLine(after.Description) {
		found = announced(field, before, after, parent)
	}
	if slices.ContainsFunc(found, func(n Notice) bool { return n.Kind != NewDefault && len(n.values) == 0 }) {
		return found // The notice covers everything below the field.
	}
	for _, name := range slices.Sorted(maps.Keys(after.Properties)) {
		if old, existed := before.Properties[name]; existed {
			next := after.Properties[name]
			found = append(found, notices(field.with(Step{Kind: Property, Key: name}), &old, &next, after)...)
		}
	}
	if was, is := before.AdditionalProperties, after.AdditionalProperties; was != nil && is != nil {
		found = append(found, notices(field.with(Step{Kind: Entry}), was.Structural, is.Structural, after)...)
	}
	return append(found, notices(field.with(Step{Kind: Item}), before.Items, after.Items, after)...)
}

// announced compares the two descriptions of one field.
func announced(field Path, before, after, parent *structural.Structural) []Notice {
	name := field.lastKey()
	var found []Notice
	if mentionsRetirement(after.Description) {
		found = newRetirements(descriptionOf(name, before, parent), descriptionOf(name, after, parent))
	}
	// If the schema has a default, the API server sets the field in every instance. A default that the description
	// announces then never applies.
	filled := before.Default.Object != nil || after.Default.Object != nil
	if last := len(field) - 1; last >= 0 && field[last].Kind == Property && !filled {
		if sentence, explicit := newDefault(before.Description, after.Description); sentence != "" {
			outlasts := explicit && last > 0 && onlyGroupsSettings(field[last-1], parent)
			found = append(found, Notice{Kind: NewDefault, Sentence: sentence, outlastsParent: outlasts})
		}
	}
	for i := range found {
		found[i].field = field
	}
	return found
}

var (
	embeddedName = regexp.MustCompile(`(?i)(securityContext|affinity|probe|template|resources|podSpec|container)$`)
	embeddedLink = regexp.MustCompile(`(kubernetes|k8s)\.io/(docs|community)`)
)

// onlyGroupsSettings reports whether the defaults within an object are likely to apply if an instance omits the object,
// as with a Certificate's privateKey. That is not so for an optional feature or an embedded Kubernetes type.
func onlyGroupsSettings(step Step, s *structural.Structural) bool {
	_, switched := s.Properties["enabled"]
	required := s.ValueValidation != nil && len(s.ValueValidation.Required) > 0
	embedded := s.XEmbeddedResource || embeddedName.MatchString(step.Key) || embeddedLink.MatchString(s.Description)
	return step.Kind == Property && !switched && !required && !embedded
}

// lastKey returns the name of the last property on the path.
func (p Path) lastKey() string {
	for _, step := range slices.Backward(p) {
		if step.Kind == Property {
			return step.Key
		}
	}
	return ""
}

// Concerns returns the places in an instance that the notice is about: where the instance has the retired field or
// value, or where it leaves the field to the new default.
func (n Notice) Concerns(instance map[string]any) []Path { return n.concerns(nil, instance) }

func (n Notice) concerns(at Path, value any) []Path {
	rest := n.field[len(at):]
	if len(rest) == 0 {
		if n.Kind != NewDefault && n.retires(value) {
			return []Path{at}
		}
		return nil
	}
	var paths []Path
	fields, _ := value.(map[string]any)
	switch step := rest[0]; {
	case step.Kind == Item:
		list, _ := value.([]any)
		for i, item := range list {
			paths = append(paths, n.concerns(at.with(Step{Kind: Item, Index: i}), item)...)
		}
	case step.Kind == Entry:
		for key, entry := range fields {
			paths = append(paths, n.concerns(at.with(Step{Kind: Entry, Key: key}), entry)...)
		}
	case fields[step.Key] != nil:
		return n.concerns(at.with(step), fields[step.Key])
	case n.Kind == NewDefault && (len(rest) == 1 || len(rest) == 2 && n.outlastsParent):
		return []Path{slices.Concat(at, rest)}
	}
	return paths
}

func (n Notice) retires(value any) bool {
	if list, isList := value.([]any); isList && len(n.values) > 0 {
		return slices.ContainsFunc(list, n.retires)
	}
	text, _ := value.(string)
	return len(n.values) == 0 || slices.Contains(n.values, text)
}
