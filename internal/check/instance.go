package check

import (
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/crd"
	"opgrade.dev/opgrade/internal/kube/owner"
)

// instance is a custom resource, together with what is known about who wrote it.
type instance struct {
	*kube.Object
	managers []manager
	// manifest is the object as its file has it, if the instance came from a file and has never been on a server.
	manifest *kube.Object
	// written is the API version in the instance's file, if the instance came from a file.
	written string
}

// manager is one entry of managedFields.
type manager struct {
	name, version, time string
	// applies is true if the entry comes from a server-side apply.
	applies     bool
	subresource bool
	fields      map[string]any
}

func newInstance(o *kube.Object) instance {
	i := instance{Object: o}
	for _, entry := range kube.Maps(o.Object, "metadata", "managedFields") {
		_, version, _ := strings.Cut(kube.Field[string](entry, "apiVersion"), "/")
		i.managers = append(i.managers, manager{
			name:        kube.Field[string](entry, "manager"),
			version:     version,
			time:        kube.Field[string](entry, "time"),
			applies:     kube.Field[string](entry, "operation") == string(metav1.ManagedFieldsOperationApply),
			subresource: kube.Field[string](entry, "subresource") != "",
			fields:      kube.Map(entry, "fieldsV1"),
		})
	}
	return i
}

// writtenAt reports whether some client has written the instance through that version.
func (i instance) writtenAt(version string) bool {
	return i.written == version || slices.ContainsFunc(i.managers, func(m manager) bool { return m.version == version })
}

// declares reports whether someone's manifest is known to set the value at path. Ownership through a create or an
// update does not count, because such a manager also owns the defaults that the server filled in.
func (i instance) declares(path crd.Path) bool {
	var manifest map[string]any
	applied := kube.Field[string](i.Object.Object, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	if i.manifest != nil {
		manifest = i.manifest.Object
	} else if applied != "" {
		_ = json.Unmarshal([]byte(applied), &manifest) // A damaged annotation declares nothing.
	}
	_, declared := path.Lookup(manifest)
	return declared || slices.ContainsFunc(i.managers, func(m manager) bool {
		return m.applies && m.owns(path, i.Object.Object) == ownsValue
	})
}

// deploys reports whether the manager applies whole manifests, and so removes the fields that a release no longer
// has.
func (m manager) deploys() bool {
	tool, redeploys := owner.ToolOf(m.name)
	return redeploys || tool == kube.Manager || tool == owner.Kubectl
}

// ownership says in what way a field manager owns a value.
type ownership int

const (
	ownsNothing ownership = iota
	// ownsWhole means that the value is part of a list or map that is owned as one piece.
	ownsWhole
	// ownsValue means that managedFields names the value itself.
	ownsValue
)

// owns looks up path in the manager's fields. object is needed to identify the list items along the path.
func (m manager) owns(path crd.Path, object map[string]any) ownership {
	node := m.fields
	for depth, step := range path {
		if len(node) == 0 && depth > 1 {
			return ownsWhole
		}
		if step.Kind == crd.Item {
			item, _ := path[:depth+1].Lookup(object)
			node = entryOf(node, item)
		} else {
			node = kube.Map(node, "f:"+step.Key)
		}
		if node == nil {
			return ownsNothing
		}
	}
	return ownsValue
}

// entryOf returns the managedFields entry for one item of a keyed list. Such an entry has a name like
// k:{"name":"http"}.
func entryOf(list map[string]any, item any) map[string]any {
	fields, _ := item.(map[string]any)
	for name := range list {
		var keys map[string]any
		if text, keyed := strings.CutPrefix(name, "k:"); !keyed || json.Unmarshal([]byte(text), &keys) != nil {
			continue
		}
		matches := true
		for key, value := range keys {
			matches = matches && reflect.DeepEqual(fields[key], value)
		}
		if matches {
			return kube.Map(list, name)
		}
	}
	return nil
}
