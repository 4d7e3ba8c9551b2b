package bundle

import (
	"bytes"
	"encoding/json"
	"fmt"

	rbacv1 "k8s.io/api/rbac/v1"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/internal/source/manifest"
)

// FromManifests creates a bundle from the files of its manifests folder. It takes what OLM takes: it passes over the
// documents that are not objects, and needs no apiVersion for the kinds that OLM knows by their name alone.
func FromManifests(where, packageName string, files []manifest.File, properties []Property) (*Bundle, error) {
	var ignored []source.Ignored
	objects, err := manifest.DecodeFiles(files)
	if err != nil {
		if files, ignored, err = repair(files); err != nil {
			return nil, fmt.Errorf("%s: %w", where, err)
		}
		if objects, err = manifest.DecodeFiles(files); err != nil {
			return nil, err
		}
	}
	b, err := New(where, packageName, objects, properties)
	if err != nil && len(ignored) > 0 { // The CSV or a CRD may be missing because its file is broken.
		return nil, fmt.Errorf("%w; note that %s", err, ignored[0].What)
	} else if err != nil {
		return nil, err
	}
	b.ignored = ignored
	return b, nil
}

// repair returns the files without the documents that are not objects, and with the missing apiVersions. A file that
// needs no repair stays as it is, so that a later error has its line numbers.
func repair(files []manifest.File) (repaired []manifest.File, ignored []source.Ignored, _ error) {
	budget := manifest.NewBudget(manifest.MaxSize)
	for _, file := range files {
		var kept bytes.Buffer
		changed := false
		for document, err := range manifest.Documents(file.Name, bytes.NewReader(file.Data)) {
			if err != nil {
				return nil, nil, err
			}
			value, err := document.Value()
			fields, _ := value.(map[string]any)
			kind := kube.Field[string](fields, "kind")
			if err != nil {
				ignored = append(ignored, source.Ignored{What: err.Error(), Unreadable: true})
			} else if kind == "" && value != nil {
				ignored = append(ignored, source.Ignored{
					What: document.String() + " has no kind", Unreadable: fields["apiVersion"] != nil,
				})
			}
			if version := impliedAPIVersion(kind); version != "" && kube.Field[string](fields, "apiVersion") == "" {
				fields["apiVersion"], changed = version, true
			}
			if kind == "" {
				changed = true
				continue
			}
			text, _ := json.Marshal(fields) // Value returns only what JSON can hold.
			if err := budget.Spend(int64(len(text))); err != nil {
				return nil, nil, err
			}
			kept.Write(append(text, '\n'))
		}
		if changed {
			file.Data = kept.Bytes()
		}
		repaired = append(repaired, file)
	}
	return repaired, ignored, nil
}

// impliedAPIVersion returns the apiVersion at which OLM creates a kind whatever its manifest says. It returns "" for
// the kinds that OLM creates as they are written.
func impliedAPIVersion(kind string) string {
	switch kind {
	case "ConfigMap", "Secret", "Service", "ServiceAccount":
		return "v1"
	case "ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding":
		return rbacv1.SchemeGroupVersion.String()
	}
	return ""
}

// isSample reports whether o is a custom resource whose kind has the name of a built-in one. Tools copy such samples
// into bundles by mistake. OLM never creates the custom resource, because it goes by the kind alone.
func isSample(o *kube.Object) bool {
	group := o.GroupVersionKind().Group
	// OpenShift's old roles and bindings have the same fields as those of RBAC.
	return impliedAPIVersion(o.GetKind()) != "" && !kube.BuiltIn(group) && group != "authorization.openshift.io"
}
