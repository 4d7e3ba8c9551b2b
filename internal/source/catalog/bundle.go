package catalog

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"opgrade.dev/opgrade/internal/source/bundle"
	"opgrade.dev/opgrade/internal/source/manifest"
)

// Bundle loads the named bundle from the objects embedded in the catalog, or from its image if there are none. If the
// embedded objects were too large to keep in memory, it reads the catalog again.
func (p *Package) Bundle(ctx context.Context, name string) (*bundle.Bundle, error) {
	l := p.bundles[name]
	if l == nil {
		return nil, fmt.Errorf("%s: package %s has no bundle %s", p.source, p.Name, name)
	}
	b, err := p.load(ctx, name, l)
	if err != nil {
		return nil, err
	}
	// Without this check, a moved image tag or a mistake in the catalog would install an unintended version.
	if version := parseVersion(b.Version); !version.Equals(l.version) {
		return nil, fmt.Errorf("%s: the catalog lists %s as version %s, but the bundle holds version %s; "+
			"tell the catalog's publisher", b.Source, name, l.version, b.Version)
	}
	b.Package, b.Edges.FromCatalog = p.Name, true
	return b, nil
}

// Images returns the images of the named bundles, and the images that those bundles need.
func (p *Package) Images(ctx context.Context, names ...string) ([]string, error) {
	var images []string
	for _, name := range names {
		b, err := p.Bundle(ctx, name)
		if err != nil {
			return nil, err
		}
		images = append(images, b.Images()...)
		if own := p.bundles[name].image; own != "" {
			images = append(images, own)
		}
	}
	return images, nil
}

func (p *Package) load(ctx context.Context, name string, l *listing) (*bundle.Bundle, error) {
	objects, where := l.objects, p.source+": "+name
	if l.embedded && objects == nil {
		var err error
		if objects, err = p.readAgain(ctx, name); err != nil {
			return nil, err
		}
	}
	files, err := embeddedFiles(where, objects)
	switch {
	case err != nil:
		return nil, err
	case len(files) == 0 && l.image == "":
		return nil, fmt.Errorf("%s: the catalog has neither the bundle's objects nor its image", where)
	case len(files) == 0:
		return bundle.Pull(ctx, p.puller, l.image, l.requirements)
	}
	b, err := bundle.FromManifests(where, p.Name, files, l.requirements)
	if err != nil && len(files) == 1 && l.image != "" { // Some catalogs embed the CSV alone, for display.
		return bundle.Pull(ctx, p.puller, l.image, l.requirements)
	}
	return b, err
}

// embeddedFiles decodes a bundle's embedded objects. It returns nil if any of them is only a reference to a file, as in
// old catalogs.
func embeddedFiles(where string, objects []bundle.Property) ([]manifest.File, error) {
	var files []manifest.File
	for i, p := range objects {
		name := fmt.Sprintf("%s: object %d", where, i+1)
		var value struct {
			Data []byte `json:"data"`
		}
		if err := json.Unmarshal(p.Value, &value); err != nil {
			return nil, fmt.Errorf("%s: its data is not base64", name)
		}
		if len(value.Data) == 0 {
			return nil, nil
		}
		files = append(files, manifest.File{Name: name, Data: value.Data})
	}
	return files, nil
}

// readAgain streams the catalog a second time to get the embedded objects of one bundle.
func (p *Package) readAgain(ctx context.Context, name string) (objects []bundle.Property, err error) {
	find := func(document manifest.Document) error {
		r, err := parse(document)
		if r.Schema == bundleSchema && r.Package == p.Name && r.Name == name {
			objects = r.listing().objects
		}
		return err
	}
	_, err = stream(ctx, p.puller, p.ref, func() visitor { return find })
	if err == nil && objects == nil {
		err = fmt.Errorf("%s: %s was gone when the catalog was read again; "+
			"run the command again, and give a large catalog as a file, not a pipe", p.source, name)
	}
	return objects, err
}

// ImagesOnPath returns the Images of the bundle to, which defaults to the channel's head. Unless from is empty, it adds
// those of every hop on the way from that version.
func (p *Package) ImagesOnPath(ctx context.Context, channel *Channel, from, to string) ([]string, error) {
	end, err := channel.Entry(to)
	if err != nil {
		return nil, err
	}
	names := []string{end.Name}
	if from != "" {
		hops, err := channel.Path(p.Locate(from), end.Name)
		if err != nil {
			return nil, err
		}
		for _, hop := range hops {
			names = append(names, hop.Name)
		}
	}
	slices.Sort(names)
	return p.Images(ctx, slices.Compact(names)...)
}
