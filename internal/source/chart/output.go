package chart

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	helmrelease "helm.sh/helm/v4/pkg/release/v1"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/internal/source/manifest"
)

const notesFile = "NOTES.txt"

// Output is one render of a chart. Chart, Values, Manifest, Hooks and Notes are what Helm's record stores.
type Output struct {
	// Chart is the chart after its subcharts' conditions, aliases and imports have been applied.
	Chart *helmchart.Chart
	// Values are the user's values, combined with the previous ones but not with the chart's defaults.
	Values Values
	// Manifest is the text of the templated objects, in Helm's order, without hooks and without crds/.
	Manifest string
	Hooks    []*helmrelease.Hook
	// Notes is the rendered NOTES.txt. It may contain secret values.
	Notes string

	// Objects are the objects of Manifest as written. They have no namespace unless a template gives one.
	Objects []*kube.Object
	// CRDs are the objects in the crds/ folders of the chart and of its enabled subcharts, as written.
	CRDs []*kube.Object

	// Random is true if the chart called a function whose result differs each time, such as randAlphaNum or genCA.
	Random bool

	renderer *renderer
}

// fill sorts the rendered templates into notes, hooks and the manifest, and parses the objects.
func (o *Output) fill(files map[string]string) error {
	o.Notes = files[path.Join(o.Chart.Name(), "templates", notesFile)]
	maps.DeleteFunc(files, func(name, _ string) bool { return strings.HasSuffix(name, notesFile) })
	hooks, documents, err := sortDocuments(files)
	if err != nil {
		return err
	}
	o.Hooks = hooks
	var text strings.Builder
	var templated, crds []manifest.File
	for _, document := range documents {
		fmt.Fprintf(&text, "---\n# Source: %s\n%s\n", document.Name, document.Content)
		templated = append(templated, manifest.File{Name: document.Name, Data: []byte(document.Content + "\n")})
	}
	o.Manifest = text.String()
	if o.Objects, err = manifest.DecodeFiles(templated); err != nil {
		return invalidOutput(err)
	}
	for _, crd := range o.Chart.CRDObjects() {
		crds = append(crds, manifest.File{Name: crd.Filename, Data: crd.File.Data})
	}
	o.CRDs, err = manifest.DecodeFiles(crds)
	return err
}

// SecretValues returns what must be hidden in text that the chart has made, such as Notes: the user's values, and
// those of the Secrets that templates have read.
func (o *Output) SecretValues() kube.SecretValues { return o.renderer.secretValues(o.Values) }

// Release returns normalised copies of the objects in crds/ and of the templated objects. If an object is in both, the
// template is used. An object that is marked as a hook of Argo CD stays, because Helm applies it like any other.
func (o *Output) Release() source.Release {
	release := source.Release{Source: o.renderer.Chart.Source}
	templated := kube.Index(o.Objects)
	crds := slices.DeleteFunc(slices.Clone(o.CRDs), func(crd *kube.Object) bool {
		return templated[kube.IDOf(crd)] != nil
	})
	for _, object := range slices.Concat(crds, o.Objects) {
		object = object.DeepCopy()
		kube.Normalize(object)
		release.Objects = append(release.Objects, object)
	}
	release.Version = cmp.Or(kube.VersionOf(release.Objects), o.Chart.AppVersion(), o.Chart.Metadata.Version)
	return release
}

// Render makes an Output a source.Source that produces the same objects each time, with PlanNotes as its notes.
func (o *Output) Render(context.Context, source.Environment) (source.Rendered, error) {
	return source.Rendered{Release: o.Release(), Notes: o.PlanNotes()}, nil
}
