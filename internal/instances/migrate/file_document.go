package migrate

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/instances/preview"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source/manifest"
	"opgrade.dev/opgrade/migration"
)

// byteOrderMark can start any document in a file, because files that were concatenated each keep theirs.
const byteOrderMark = "\uFEFF"

// planDocument returns a document's text with its instances migrated.
func (m Migration) planDocument(document manifest.Document, text string) (string, Items, error) {
	value, err := document.Value()
	if err != nil {
		return "", nil, err
	}
	fields, _ := value.(map[string]any)
	_, items := m.planObject(fields)
	for i, item := range items {
		// A missing version usually concerns every instance, so that message does not name the document.
		if item.Outcome == Failed && item.Decision.Reason != migration.ReasonNoVersion {
			items[i].Message = fmt.Sprintf("%s: %s", document, item.Message)
		}
	}
	if items.Count(Pending) == 0 {
		return text, items, nil
	}
	body := strings.TrimPrefix(text, byteOrderMark)
	edited, err := migration.EditYAML(body, func(data map[string]any) error {
		if len(data) == 0 {
			return errors.New("it shares its line with another document")
		}
		// Unlike fields, data has keys such as y and on as they were typed, and not as booleans.
		migrated, again := m.planObject(maps.Clone(data))
		clear(data)
		maps.Copy(data, migrated)
		if again.Count(Pending) != items.Count(Pending) {
			return errors.New("its migration depends on a key such as y or on, which Kubernetes reads as true; put quotes round it")
		}
		return nil
	})
	if err != nil {
		for i, item := range items {
			if item.Outcome == Pending {
				items[i] = item.with(Failed, fmt.Sprintf("%s: %v", document, err))
			}
		}
		return text, items, nil
	}
	return text[:len(text)-len(body)] + edited, items, nil
}

// planObject returns an instance, or a list with instances in it, as it is after the migration.
func (m Migration) planObject(fields map[string]any) (map[string]any, Items) {
	o := &kube.Object{Object: fields}
	switch kind := kube.IDOf(o).GroupKind(); {
	case m.Rules.For(kind) != nil:
		item := m.planInstance(o)
		if item.Outcome != Pending {
			return fields, Items{item}
		}
		return item.After.Object, Items{item}
	case m.convertsTo(kind): // Counting these lets a second run succeed, although no instance of the old kind is left.
		return fields, Items{{Before: o, Outcome: Unchanged}}
	}
	if !o.IsList() || !strings.HasSuffix(o.GetKind(), "List") {
		return fields, nil
	}
	var items Items
	members := slices.Clone(kube.Field[[]any](fields, "items"))
	for i, member := range members {
		if member, ok := member.(map[string]any); ok {
			migrated, found := m.planObject(member)
			members[i], items = migrated, append(items, found...)
		}
	}
	list := maps.Clone(fields)
	list["items"] = members
	if items.Count(Pending) > 0 {
		retypeList(&kube.Object{Object: list})
	}
	return list, items
}

// retypeList gives a list such as a WidgetList the API version and kind of its items, if they all have the same.
// kubectl looks up the list's own type, which the new release may not serve.
func retypeList(list *kube.Object) {
	types := map[schema.GroupVersionKind]bool{}
	for _, member := range kube.Maps(list.Object, "items") {
		types[(&kube.Object{Object: member}).GroupVersionKind()] = true
	}
	if only := slices.Collect(maps.Keys(types)); len(only) == 1 && list.GetKind() != "List" {
		list.SetGroupVersionKind(only[0].GroupVersion().WithKind(only[0].Kind + "List"))
	}
}

// planInstance works out what becomes of an instance in a file.
func (m Migration) planInstance(o *kube.Object) Item {
	item := m.plan(o, m.Rules.Migrate)
	switch reason := item.Decision.Reason; {
	case reason == migration.ReasonNoVersion && m.isExtraBuiltInKind(item.ID().GroupKind()):
	case reason == migration.ReasonNoVersion, reason == migration.ReasonInvalidVersion, reason == migration.ReasonInvalidSetting:
		item.Outcome = Failed // On a cluster someone else has to fix such an instance, but in a file the user can.
	case item.Outcome != Pending:
	case m.NoStamp && migration.SameContent(o, item.After):
		item.Outcome, item.After = Unchanged, nil
	case kube.IDOf(item.After).GroupKind() != item.ID().GroupKind():
		// The file may be an export. It now describes an object that has yet to be created.
		kube.DropServerMetadata(item.After)
		delete(item.After.Object, "status")
	case preview.StatusVersion(o) != "":
		setStatusVersion(item.After, m.Target.Version)
	}
	return item
}

// isExtraBuiltInKind reports whether built-in rules cover a kind besides the operator's main one. The operator records
// no version in such instances, so one that lacks it must not fail the migration of the files around it.
func (m Migration) isExtraBuiltInKind(kind schema.GroupKind) bool {
	return IsBuiltIn(m.Origin.Ref) && m.Rules.For(kind) != m.Rules[0]
}

func (m Migration) convertsTo(kind schema.GroupKind) bool {
	return slices.ContainsFunc(m.Rules, func(r *migration.Rules) bool {
		return slices.Contains(r.NewKinds(m.Target.Version), kind)
	})
}

var secretKind = regexp.MustCompile(`\bkind["']?\s*:\s*["']?Secret\b`)

// masked returns a document's text without the content of Secrets. Instances that are in a List with a Secret stay
// visible.
func masked(text string, hasInstances bool) string {
	if !secretKind.MatchString(text) {
		return text
	}
	if hasInstances {
		emptied, err := migration.EditYAML(strings.TrimPrefix(text, byteOrderMark), func(list map[string]any) error {
			emptySecrets(list)
			return nil
		})
		if err == nil {
			return emptied
		}
	}
	return strings.Repeat("# (a Secret)\n", max(1, strings.Count(text, "\n")))
}

func emptySecrets(fields map[string]any) {
	if fields["kind"] == "Secret" {
		maps.DeleteFunc(fields, func(key string, _ any) bool { return key != "kind" })
	}
	for _, member := range kube.Maps(fields, "items") {
		emptySecrets(member)
	}
}
