// Package bundle reads OLM's registry+v1 bundles, and renders them into plain objects that run without OLM. Start with
// Read and Render. Load accepts any mix of a bundle and manifests.
package bundle

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/blang/semver/v4"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source"
)

// Bundle is one version of an operator as published for OLM. It is not modified after it is created.
type Bundle struct {
	// Source is the bundle's location. For an image, it is a reference by digest.
	Source  string
	Package string
	// Name and Version are the CSV's.
	Name, Version string
	Requirements  source.Requirements
	Edges         source.Edges

	csv *csv
	// objects holds everything in the bundle except the CSV.
	objects []*kube.Object
	// ignored lists the documents that are in no object and no requirement.
	ignored       []source.Ignored
	relatedImages []string
}

// New creates a bundle from objects, which must include exactly one CSV. If packageName is empty, it is derived from
// the CSV's name.
func New(source, packageName string, objects []*kube.Object, properties []Property) (*Bundle, error) {
	b := &Bundle{Source: source, Package: packageName}
	if err := b.fill(objects, properties); err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	return b, nil
}

func (b *Bundle) fill(objects []*kube.Object, properties []Property) (err error) {
	var csvs []*kube.Object
	for _, o := range objects {
		// Published CSVs often have a wrong apiVersion, and OLM looks only at the kind.
		if o.GetKind() == "ClusterServiceVersion" {
			csvs = append(csvs, o)
		} else {
			b.objects = append(b.objects, o)
		}
	}
	if len(csvs) != 1 {
		return fmt.Errorf("a bundle must hold exactly one ClusterServiceVersion in manifests/, and this holds %d",
			len(csvs))
	}
	if b.csv, err = parseCSV(csvs[0]); err != nil {
		return err
	}
	b.Name, b.Version = b.csv.Metadata.Name, b.csv.Spec.Version
	if _, err := semver.ParseTolerant(b.Version); err != nil {
		return fmt.Errorf("%s: spec.version %q is not a semantic version", b.Name, b.Version)
	}
	b.Edges, b.relatedImages = source.EdgesOf(csvs[0]), relatedImagesOf(csvs[0])
	if b.Package == "" {
		b.Package, _ = SplitName(b.Name)
	}
	if b.Requirements, err = requirementsOf(b.csv, properties); err != nil {
		return err
	}
	return b.validate()
}

// crd returns the bundle's CRD of that name, or nil.
func (b *Bundle) crd(name string) *kube.Object {
	i := slices.IndexFunc(b.objects, func(o *kube.Object) bool {
		return kube.TypeOf(o) == kube.CRD && o.GetName() == name
	})
	if i < 0 {
		return nil
	}
	return b.objects[i]
}

var versionedName = regexp.MustCompile(`^(.+?)[.-]v?(\d+\.\d+\.\d+.*)$`)

// SplitName splits a conventional CSV name such as widget.v1.2.0 into widget and 1.2.0. The version is empty if the
// name does not end in one.
func SplitName(name string) (operator, version string) {
	if match := versionedName.FindStringSubmatch(name); match != nil {
		return match[1], match[2]
	}
	return name, ""
}
