package upgrade

import (
	"cmp"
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

// addConvertCommands offers the rules that the unit ships for converting the repository's files. The versions from and
// to may be empty. Rules that do not parse are passed over, since the tool does not run them.
func (u UnitChange) addConvertCommands(findings []check.Finding, from, to string) {
	if !slices.ContainsFunc(findings, func(f check.Finding) bool { return len(f.Locations) > 0 }) {
		return
	}
	earlier, _ := preview.ShippedRules(u.Before.Objects)
	before, after := u.Before, u.After
	before.Version, after.Version = from, to
	for _, o := range u.After.Objects {
		after.Objects = []*kube.Object{o}
		if rules, err := preview.ShippedRules(after.Objects); err != nil || rules == nil {
			continue
		}
		m, err := preview.NewMigration(nil, "", before, after)
		if err != nil {
			continue
		}
		// A unit without a version has had the steps that it shipped before, and no others.
		m.From = cmp.Or(m.From, earlier.LastVersion(), "0.0.0")
		m.Origin.Ref, m.Origin.Command = u.Origin(o)
		addConvertCommands(findings, m, check.Input{After: u.After.Objects, Locations: u.Editable})
	}
}
