package upgrade

import (
	"maps"
	"slices"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/instances/preview"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source/manifest"
)

// addConvertCommands extends the fix of each finding about manifests that the new release no longer serves, if the rules
// convert them to something that it does serve.
func addConvertCommands(findings []check.Finding, m preview.Migration, in check.Input) {
	served := kube.Assume(in.After).After(in.After)
	for i, f := range findings {
		aboutManifests := slices.Contains([]check.Name{check.UnservedVersion, check.Unreconciled, check.DataLoss}, f.Check)
		if !aboutManifests || len(f.Locations) == 0 {
			continue
		}
		files := map[string]bool{}
		for o, locations := range in.Locations {
			kind := o.GroupVersionKind()
			if kind.GroupKind() != f.Locations[0].Object.GroupKind() || served.Serves(kind) || !served.Serves(m.Converted(o)) {
				continue
			}
			for _, location := range locations {
				files[location.File] = true
			}
		}
		names := slices.DeleteFunc(slices.Sorted(maps.Keys(files)), func(name string) bool {
			return manifest.IsURL(name) || name == manifest.Name("-") // The command could not save these.
		})
		if len(names) > 0 {
			findings[i].Fix += "; the rules convert the files: `" + m.Origin.MigrateFiles(m.From, m.To, names...) + "`"
		}
	}
}
