package gitops

import (
	"context"
	"path"
	"slices"

	"sigs.k8s.io/kustomize/api/types"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source/chart"
	"opgrade.dev/opgrade/internal/source/manifest"
)

// start adds the unit of the entry folder. In a bootstrapped cluster, a unit declared in that folder deploys the folder
// itself. That unit then comes first, and the Folder keeps only what the unit leaves out.
func (d *discovery) start(dir string) {
	folder := d.newDraft(&Unit{ID: ID{Kind: Folder, Name: dir}, At: Position{File: dir}})
	entries, err := folder.folderEntries(dir)
	if folder.fail(err); err != nil {
		folder.suspect(dir)
	}
	d.note(folder, contents{entries: entries})
	candidates := d.pending
	d.pending, d.declared, d.conflicts = nil, map[ID]entry{}, map[ID][]entry{}
	for _, declared := range candidates {
		if !namesFolder(declared.object, dir) {
			continue
		}
		declared.owner = nil
		self := d.draft(declared, true)
		if self.unit.Err != nil || !self.declaresUnits {
			continue
		}
		deployed, _ := self.produce(d.ctx) // It has succeeded before.
		covered := map[Position]bool{}
		for _, e := range deployed.entries {
			covered[e.at] = true
		}
		if !covered[declared.at] {
			continue
		}
		// The index is made again, because the unit's patches and variables may have changed the objects.
		d.index, d.declared[declared.id] = map[indexKey]entry{}, declared.entry
		d.add(self)
		entries = slices.DeleteFunc(slices.Clone(entries), func(e entry) bool {
			return covered[e.at] || declared.id.Kind == Kustomization // Flux leaves out only what it ignores.
		})
		if len(entries) == 0 {
			return
		}
		break
	}
	folder.give(contents{entries: entries})
	folder.finish()
	d.add(folder)
}

// namesFolder reports whether a declaration has dir as its path.
func namesFolder(o *kube.Object, dir string) bool {
	spec := kube.Map(o.Object, "spec")
	if kindOf(kube.IDOf(o)) == Kustomization {
		return fromRoot(kube.Field[string](spec, "path")) == dir
	}
	sources := append(kube.Maps(spec, "sources"), kube.Map(spec, "source"))
	return slices.ContainsFunc(sources, func(s map[string]any) bool {
		return s["path"] != nil && fromRoot(kube.Field[string](s, "path")) == dir
	})
}

// give sets the contents of a unit that needs no chart.
func (d *draft) give(c contents) {
	d.produce, d.declaresUnits = func(context.Context) (contents, error) { return c, nil }, true
}

// folderEntries builds a folder's kustomization, or renders its chart. Without either, it reads the manifests at any
// depth, and passes over the charts and the files that hold no objects, such as values.
func (d *draft) folderEntries(dir string) ([]entry, error) {
	if name := d.tree.kustomizationFile(dir); name != "" {
		k, err := d.kustomization(d.tree, name, false)
		if err != nil {
			return nil, err
		}
		return d.build(d.tree, dir, k)
	}
	if d.tree.isChart(dir) {
		return d.chartEntries(dir)
	}
	k := &types.Kustomization{}
	source := d.ignoring(d.tree, "")
	resources, err := scan(source, dir, func(name string) bool {
		if source.isChart(name) {
			d.suspect(name)
			d.warn("The chart %s is rendered only if a HelmRelease or an Application names it.", name)
			return false
		}
		if _, err := source.folder(name); err == nil || !manifest.IsManifest(name) {
			return err == nil
		}
		file, err := source.read(name)
		return err != nil || mayHoldObjects(file.data)
	})
	if err != nil {
		return nil, err
	}
	k.Resources = resources
	return d.build(source, dir, k)
}

// chartEntries renders an entry folder that is a chart, as an app of apps often is. Nothing in the folder says how it
// is deployed, so it gets the name and the values that `helm template` would use.
func (d *draft) chartEntries(dir string) ([]entry, error) {
	load, err := d.localChart(d.tree, dir)
	if err != nil {
		return nil, err
	}
	for _, name := range d.unit.files {
		if path.Dir(name) == dir && manifest.IsManifest(name) && !slices.Contains(ownChartFiles(), path.Base(name)) {
			d.warn("The chart was rendered without %s; to use it, review the folder of the Application that does.", name)
		}
	}
	loaded, err := load(d.ctx)
	if err != nil {
		return nil, err
	}
	c, err := d.renderChart(d.ctx, loaded, chart.Request{Name: "release-name", Namespace: "default"})
	return append(entriesOf(c.crds), c.entries...), err
}

// ownChartFiles returns the names of the YAML and JSON files that Helm reads at the top of a chart.
func ownChartFiles() []string {
	return []string{"Chart.yaml", "values.yaml", "values.schema.json", "requirements.yaml"}
}

// mayHoldObjects tells manifests from other YAML, such as values. A manifest that is broken, or that lacks one of its
// three main fields, still counts, so that reading it reports the fault.
func mayHoldObjects(data []byte) bool {
	if containsAny(data, "\nkind:") && containsAny(data, "\nmetadata:") {
		return true
	}
	documents, err := parseDocuments("", data)
	if err != nil {
		return containsAny(data, "apiVersion", "\x00") // UTF-16 has a zero byte in every ASCII character.
	}
	return slices.ContainsFunc(documents, func(document any) bool {
		fields, _ := document.(map[string]any)
		hasVersion, hasKind := fields["apiVersion"] != nil, fields["kind"] != nil
		return hasVersion && hasKind || fields["metadata"] != nil && (hasVersion || hasKind)
	})
}

// scan lists the resources of a folder without a kustomization, as Flux does: a subfolder that has a kustomization is
// one resource, and any other is searched. The function wanted is asked about each file and each searched folder.
func scan(source *files, dir string, wanted func(name string) bool) ([]string, error) {
	var resources []string
	names, err := source.walk(dir, func(name string, isLink bool) bool {
		if !isLink && source.kustomizationFile(name) != "" {
			resources = append(resources, name)
			return false
		}
		return !isLink && wanted(name)
	})
	resources = append(resources, slices.DeleteFunc(names, func(name string) bool { return !wanted(name) })...)
	slices.Sort(resources)
	for i, name := range resources {
		if dir != "." {
			name = name[len(dir)+1:]
		}
		resources[i] = "./" + name
	}
	return resources, err
}

// chartFolder returns the folder of an artifact's chart, which is the root or the only folder in it.
func (f *files) chartFolder() string {
	if names, _ := f.list("."); len(names) == 1 && f.isChart(names[0]) { // Loading the chart reports any fault.
		return names[0]
	}
	return "."
}

func (f *files) isChart(dir string) bool {
	_, err := f.folder(dir)
	return err == nil && f.hasFile(path.Join(dir, "Chart.yaml"))
}
