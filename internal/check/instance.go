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

// instance is a custom resource, and what is known of who wrote it.
type instance struct {
	*kube.Object
	managers []manager
	// manifest is the file that the instance was read from, if it has never been on a server.
	manifest *kube.Object
	// written is the version that the instance's file has, if it came from one.
	written string
}

// manager is one entry of managedFields.
type manager struct {
	name, version, time string
	applies             bool
	subresource         bool
	fields              map[string]any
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

// declares reports whether a manifest is known to set the value at path. The manager of a create or an
// update proves nothing, since it also owns the defaults that the server filled in.
func (i instance) declares(path crd.Path) bool {
	var manifest map[string]any
	if i.manifest != nil {
		manifest = i.manifest.Object
	} else if applied := kube.Field[string](i.Object.Object, "metadata", "annotations", corev1.LastAppliedConfigAnnotation); applied != "" {
		_ = json.Unmarshal([]byte(applied), &manifest) // A damaged annotation declares nothing.
	}
	_, declared := path.Lookup(manifest)
	return declared || slices.ContainsFunc(i.managers, func(m manager) bool {
		return m.applies && m.owns(path, i.Object.Object) == ownsValue
	})
}

// deploys reports a manager that writes whole manifests, and so removes what a release no longer has.
func (m manager) deploys() bool {
	tool, redeploys := owner.ToolOf(m.name)
	return redeploys || tool == kube.Manager || tool == owner.Kubectl
}

type ownership int

const (
	ownsNothing ownership = iota
	// ownsWhole means that the value is part of a list or map that is owned as one piece.
	ownsWhole
	ownsValue
)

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

// entryOf finds an item of a keyed list, which managedFields names as k:{"name":"http"}.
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
