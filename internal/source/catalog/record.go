package catalog

import (
	"encoding/json"
	"fmt"

	"github.com/blang/semver/v4"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/source/bundle"
	"opgrade.dev/opgrade/internal/source/manifest"
)

// These are the schemas of a catalog's documents. Documents with a publisher's own schema are ignored.
const (
	packageSchema      = "olm.package"
	channelSchema      = "olm.channel"
	bundleSchema       = "olm.bundle"
	deprecationsSchema = "olm.deprecations"
)

// The types of the properties that hold a bundle's version, its APIs and its embedded objects.
const (
	versionProperty = "olm.package"
	apiProperty     = "olm.gvk"
	objectProperty  = "olm.bundle.object"
)

// record is a document of any of the four schemas.
type record struct {
	Schema         string            `json:"schema"`
	Name           string            `json:"name"`
	Package        string            `json:"package"`
	DefaultChannel string            `json:"defaultChannel"`
	Image          string            `json:"image"`
	Properties     []bundle.Property `json:"properties"`
	Entries        []recordEntry     `json:"entries"`

	// malformed is set if the document could not be fully parsed. Only Schema, Package and Name are then filled in.
	malformed error
}

// recordEntry is an entry of a channel, or of a list of deprecations.
type recordEntry struct {
	Name      string    `json:"name"`
	Replaces  string    `json:"replaces"`
	Skips     []string  `json:"skips"`
	SkipRange string    `json:"skipRange"`
	Reference reference `json:"reference"`
	Message   string    `json:"message"`
}

// reference names what is deprecated.
type reference struct {
	Schema string `json:"schema"`
	Name   string `json:"name"`
}

// parse converts a document to a record. A malformed document that names its package breaks only that package, and is
// returned with malformed set. Other malformed documents are errors.
func parse(document manifest.Document) (record, error) {
	var r record
	if malformed := document.Into(&r); malformed != nil {
		var header struct{ Schema, Package, Name any }
		if err := document.Into(&header); err != nil {
			return r, err
		}
		r = record{malformed: malformed}
		r.Schema, _ = header.Schema.(string)
		r.Package, _ = header.Package.(string)
		r.Name, _ = header.Name.(string)
	}
	if r.Schema == packageSchema {
		r.Package = r.Name
	}
	if r.isKnown() && r.Package == "" {
		return r, fmt.Errorf("%s: this %s does not name its package", document, r.Schema)
	}
	if r.Schema == "" && r.Package != "" {
		return r, fmt.Errorf("%s: the document has no schema", document)
	}
	return r, nil
}

func (r record) isKnown() bool {
	return r.Schema == packageSchema || r.Schema == channelSchema || r.Schema == bundleSchema ||
		r.Schema == deprecationsSchema
}

// listing is what a catalog says about a bundle.
type listing struct {
	version      semver.Version
	release      string
	image        string
	requirements []bundle.Property
	provides     []schema.GroupVersionKind
	// embedded is true if the catalog embeds the bundle's objects. objects holds them if they fitted in memory.
	embedded bool
	objects  []bundle.Property
	// problem says why the bundle cannot be used, or is empty.
	problem string
}

func (r record) listing() *listing {
	l := &listing{image: r.Image}
	var value struct {
		Version string `json:"version"`
		Release string `json:"release"`
	}
	for _, p := range r.Properties {
		switch {
		case p.Type == versionProperty:
			_ = json.Unmarshal(p.Value, &value) // A malformed value is reported below as a missing version.
		case p.Type == apiProperty:
			var api schema.GroupVersionKind
			if json.Unmarshal(p.Value, &api) == nil {
				l.provides = append(l.provides, api)
			}
		case p.Type == objectProperty:
			l.embedded, l.objects = true, append(l.objects, p)
		case p.IsRequirement():
			l.requirements = append(l.requirements, p)
		}
	}
	l.release = value.Release
	var err error
	if l.version, err = semver.ParseTolerant(value.Version); err != nil {
		l.problem = "has no semantic version in its olm.package property"
	}
	return l
}

func sizeOf(properties []bundle.Property) (size int64) {
	for _, p := range properties {
		size += int64(len(p.Value))
	}
	return size
}
