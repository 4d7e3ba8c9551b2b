// Package helm reads and writes the records in which Helm keeps its releases, and runs a chart's hooks. Start with
// Store, which returns a release's History and each Record in it. hooks.go plans hooks, and run.go runs them.
package helm

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/release/common"
	helmrelease "helm.sh/helm/v4/pkg/release/v1"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/owner"
	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/internal/source/chart"
	"opgrade.dev/opgrade/internal/source/manifest"
)

// Status is how far a revision got, in Helm's words.
type Status = common.Status

// Record is one revision of a Helm release. Its Version is the revision's number, and its Config holds the values
// that the user gave. Those values and the manifest may be secret.
type Record struct {
	helmrelease.Release
	// rendered holds the objects of the manifest if a render has parsed them already.
	rendered []*kube.Object
	// bulk is kept from one write of the record to the next.
	bulk packedBulk
}

// NewRecord returns a record that has only what a render determines.
func NewRecord(output *chart.Output) *Record {
	return &Record{rendered: output.Objects, Release: helmrelease.Release{
		Chart: output.Chart, Config: output.Values, Manifest: output.Manifest, Hooks: output.Hooks,
		Info: &helmrelease.Info{Notes: output.Notes},
	}}
}

// ServerSide reports whether Helm 4 upgrades from this revision with server-side apply.
func (r *Record) ServerSide() bool {
	return r.ApplyMethod == string(helmrelease.ApplyMethodServerSideApply)
}

// Previous returns what the next upgrade's render needs to know about this revision.
func (r *Record) Previous() *chart.Previous { return &chart.Previous{Chart: r.Chart, Values: r.Config} }

// SameAs reports whether two records have the same version of a chart, and the same values, manifest and hooks.
func (r *Record) SameAs(other *Record) bool {
	summary := func(r *Record) string {
		values := map[string]any{}
		maps.Copy(values, r.Config)
		parts := []any{r.Chart.Name(), r.Chart.Metadata.Version, values, r.Manifest, r.Info.Notes}
		for _, h := range r.Hooks {
			parts = append(parts, h.Manifest)
		}
		text, _ := json.Marshal(parts) // Values come from YAML or JSON, so they encode.
		return string(text)
	}
	return summary(r) == summary(other)
}

// Owner returns the release as the owner of its objects.
func (r *Record) Owner() owner.Owner {
	return owner.Owner{Tool: owner.Helm, Name: r.Name, Namespace: r.Namespace}
}

// Shipped returns the objects of the manifest as Helm sends them: in their namespaces, and with the marks that Helm
// adds outside the manifest. It has neither hooks nor the objects in crds/. The manifest is treated as plain data, so
// it may have kinds that the cluster no longer serves.
func (r *Record) Shipped(scope kube.Scope) (source.Release, error) {
	shipped, err := r.AsRendered(scope)
	for i, o := range shipped.Objects {
		shipped.Objects[i] = r.Owner().WithHelmMarks(o)
	}
	return shipped, err
}

// AsRendered is like Shipped, but does not add Helm's marks.
func (r *Record) AsRendered(scope kube.Scope) (source.Release, error) {
	shipped := source.Release{Source: fmt.Sprintf("revision %d of the Helm release %s", r.Version, r.Name)}
	objects, err := r.objects(shipped.Source)
	if err != nil {
		return source.Release{}, err
	}
	for _, o := range objects {
		kube.Normalize(o)
	}
	shipped.Objects, shipped.Version = objects, r.OperatorVersion(objects)
	return shipped.InNamespace(r.Namespace, scope)
}

// AsWritten is like AsRendered, but does not normalise the objects. Helm computes its patches from this form.
func (r *Record) AsWritten(scope kube.Scope) (source.Release, error) {
	name := fmt.Sprintf("revision %d of the Helm release %s", r.Version, r.Name)
	objects, err := r.objects(name)
	if err != nil {
		return source.Release{}, err
	}
	return source.Release{Source: name, Objects: objects}.InNamespace(r.Namespace, scope)
}

// objects returns copies of the manifest's objects. The name identifies the manifest in errors.
func (r *Record) objects(name string) ([]*kube.Object, error) {
	if r.rendered == nil {
		return decodeManifest(name, r.Manifest)
	}
	objects := make([]*kube.Object, len(r.rendered))
	for i, o := range r.rendered {
		objects[i] = o.DeepCopy()
	}
	return objects, nil
}

// decodeManifest returns the objects of a stored manifest. If Helm has accepted two forms of one object, the later one
// counts, as it does in the cluster. Refusing them would leave no way to upgrade to a chart that corrects the mistake.
func decodeManifest(name, text string) ([]*kube.Object, error) {
	objects, err := manifest.DecodeFiles([]manifest.File{{Name: name, Data: []byte(text)}})
	if err == nil {
		return objects, nil
	}
	for document := range strings.SplitSeq(text, "\n---\n") {
		found, documentErr := manifest.DecodeFiles([]manifest.File{{Name: name, Data: []byte(document + "\n")}})
		if documentErr != nil {
			return nil, err // The first error has the position in the whole manifest.
		}
		later := kube.Index(found)
		objects = slices.DeleteFunc(objects, func(o *kube.Object) bool { return later[kube.IDOf(o)] != nil })
		objects = append(objects, found...)
	}
	return objects, nil
}

// OperatorVersion returns the version that the revision's objects show, or else the one that its chart declares.
func (r *Record) OperatorVersion(objects []*kube.Object) string {
	return cmp.Or(kube.VersionOf(objects), r.Chart.AppVersion(), r.Chart.Metadata.Version)
}

// CRDs returns the objects in the stored chart's crds/ folder. They may never have been applied, because
// `helm upgrade` ignores that folder. Those of subcharts are missing, because the record has no subcharts.
func (r *Record) CRDs() ([]*kube.Object, error) {
	var files []manifest.File
	for _, crd := range r.Chart.CRDObjects() {
		files = append(files, manifest.File{Name: crd.Filename, Data: crd.File.Data})
	}
	objects, err := manifest.DecodeFiles(files)
	for _, o := range objects {
		kube.Normalize(o)
	}
	return objects, err
}
