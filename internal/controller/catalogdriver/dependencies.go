package catalogdriver

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/release/history"
	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/internal/source/catalog"
	"opgrade.dev/opgrade/internal/source/manifest"
	"opgrade.dev/opgrade/internal/text"
	"opgrade.dev/opgrade/internal/upgrade"
)

// withDependencyFixes returns a plan's findings about dependencies with fixes that suit a policy, and those fixes as
// one sentence. csv is the bundle on offer, and r is what it requires.
func (s *state) withDependencyFixes(
	planned *upgrade.Plan, csv string, r source.Requirements,
) ([]check.Finding, string) {
	whole := s.catalogs.holding(s.cache.listed)
	fixes := policiesToAdd(r, whole)
	maps.Copy(fixes, s.jointUpgrades(csv, r, whole, planned.Others()))
	findings := slices.Clone(planned.Findings)
	var advice []string
	for i, f := range findings {
		if fix := fixes[f.ID]; fix != "" && !f.Accepted {
			if findings[i].Fix = fix; !slices.Contains(advice, fix) {
				advice = append(advice, fix)
			}
		}
	}
	return findings, strings.Join(advice, "; ")
}

// policiesToAdd returns, by finding ID, the policy that would install each dependency that the catalog has. A policy
// installs only its own package.
func policiesToAdd(r source.Requirements, c *catalog.Catalog) map[string]string {
	const format = "add an OperatorPolicy with this catalog and subscription.name %s"
	fixes := map[string]string{}
	for _, api := range r.APIs {
		var names []string
		for _, p := range c.Providers(api) {
			names = append(names, p.Name)
		}
		if len(names) > 0 {
			id := check.NewID(check.Requirements, api.GroupVersion().String()+"/"+api.Kind)
			fixes[id] = fmt.Sprintf(format, strings.Join(names, " or "))
		}
	}
	for _, needed := range r.Packages {
		if packageIn(c, needed.Name) == nil {
			continue
		}
		fix := fmt.Sprintf(format, needed.Name)
		if needed.Range != "" {
			fix += fmt.Sprintf(", or change the one that exists, with versions [%q]", needed.Range)
		}
		fixes[check.NewID(check.Requirements, "package/"+needed.Name)] = fix
	}
	return fixes
}

// jointUpgrades returns, by finding ID, the command that moves this operator together with one that it is tied to.
// No policy can do that, because each of the two upgrades waits for the other.
func (s *state) jointUpgrades(
	csv string, r source.Requirements, c *catalog.Catalog, others map[string]history.Log,
) map[string]string {
	own, fixes := s.policy.Package(), map[string]string{}
	for _, needed := range r.Packages {
		base := s.revisions.base
		if base != nil && others[needed.Name] != nil && tied(base.Requires, needed, c) {
			fixes[check.NewID(check.Requirements, "package/"+needed.Name)] = "to move it together with the packages " +
				"that it pins, run " + s.jointCommand(own, "--channel", s.channel.Name, "--version", csv)
		}
	}
	for name, log := range others {
		if pkg := log.Last().Package; packageIn(c, pkg) != nil {
			fixes[check.NewID(check.BreaksDependent, name, "package/"+own)] = fmt.Sprintf(
				"once a version of %s allows it, move both with %s",
				pkg, s.jointCommand(name, "--package", pkg, "--version", "VERSION"))
		}
	}
	return fixes
}

// tied reports whether the catalog has a required package, but no version of it that suits both the installed operator
// and its upgrade.
func tied(installed *source.Dependencies, next source.RequiredPackage, c *catalog.Catalog) bool {
	p := packageIn(c, next.Name)
	if installed == nil || p == nil {
		return false
	}
	i := slices.IndexFunc(installed.Packages, func(now source.RequiredPackage) bool { return now.Name == next.Name })
	return i >= 0 && !slices.ContainsFunc(p.Channels, func(channel *catalog.Channel) bool {
		return slices.ContainsFunc(channel.Entries, func(e catalog.Entry) bool {
			return installed.Packages[i].Allows(e.Version.String()) && next.Allows(e.Version.String())
		})
	})
}

// jointCommand returns the command that upgrades an installation and its dependencies from the policy's catalog.
func (s *state) jointCommand(installation string, flags ...string) string {
	words := append([]string{installation, "--catalog", manifest.Name(s.catalogRef())}, flags...)
	if namespace := s.Upgrader.History.Namespace; namespace != history.DefaultNamespace {
		words = append(words, "--state-namespace", namespace)
	}
	for i, word := range words {
		words[i] = text.Shell(word)
	}
	return "`opgrade apply " + strings.Join(words, " ") + " --with-dependencies`"
}

func packageIn(c *catalog.Catalog, name string) *catalog.Package {
	if i := slices.IndexFunc(c.Packages, func(p *catalog.Package) bool { return p.Name == name }); i >= 0 {
		return c.Packages[i]
	}
	return nil
}

// holding returns the whole catalog that a package came from. It is empty if a poll has replaced that catalog since.
func (s *sharedCatalogs) holding(p *catalog.Package) *catalog.Catalog {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.all {
		if last := c.last.Load(); last != nil && last.snapshot != nil && last.snapshot.Source == p.Source() {
			return &last.snapshot.Catalog
		}
	}
	return &catalog.Catalog{}
}
