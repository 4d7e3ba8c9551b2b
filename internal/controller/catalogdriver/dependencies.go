package catalogdriver

import (
	"fmt"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/internal/source/catalog"
)

// withPoliciesToAdd returns the findings with the fix of each unmet dependency that the catalog has replaced by the
// policy that would install it, and those fixes as one sentence. A policy installs only its own package.
func withPoliciesToAdd(findings []check.Finding, r source.Requirements, c *catalog.Catalog) ([]check.Finding, string) {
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
		if !slices.ContainsFunc(c.Packages, func(p *catalog.Package) bool { return p.Name == needed.Name }) {
			continue
		}
		fix := fmt.Sprintf(format, needed.Name)
		if needed.Range != "" {
			fix += fmt.Sprintf(", or change the one that exists, with versions [%q]", needed.Range)
		}
		fixes[check.NewID(check.Requirements, "package/"+needed.Name)] = fix
	}
	findings = slices.Clone(findings)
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
