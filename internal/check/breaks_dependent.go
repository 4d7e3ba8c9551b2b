package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source"
)

// BreaksDependent is the check that every other installed operator still has the packages and APIs that it requires.
const BreaksDependent Name = "breaks-dependent"

// Provider describes the installation that changes, as something that other operators may depend on.
type Provider struct {
	// Installation is empty if another tool manages the operator.
	Installation string
	// Package is what the installation is afterwards. It is zero for an uninstall, and if it is not known.
	Package Package
	// IsBundle is true if the installation is or was made from an OLM bundle.
	IsBundle bool
	// Unchanged is true if the package and its version stay as they are.
	Unchanged bool
	// Abandoned lists the APIs that the operator stops providing, although their CRDs may stay in the cluster.
	Abandoned []schema.GroupVersionKind
}

// is reports whether an installed package is the one that changes.
func (p Provider) is(installed Package) bool {
	if p.Installation != "" {
		return installed.Installation == p.Installation
	}
	return installed.Name == p.Package.Name
}

func checkDependents(ctx context.Context, in Input, _ Reader) (Result, error) {
	lost := slices.Concat(in.Provider.Abandoned, in.unservedAPIs())
	moves := !in.Provider.Unchanged && in.Operation != Install &&
		(in.Provider.Installation != "" || in.Provider.Package.Name != "")
	if in.Dependents == nil || !moves && len(lost) == 0 {
		return Result{}, nil
	}
	// Nearly every requirement is on a bundle or an API. For a new version of plain manifests, the requirements that
	// are at hand are compared, and the others are not worth a download or a warning on each upgrade.
	thorough := in.Provider.IsBundle || len(lost) > 0
	installed, err := in.Dependents(ctx, thorough)
	others := slices.DeleteFunc(slices.Clone(installed), in.Provider.is)
	after := append(slices.Clone(others), in.Provider.Package)
	var findings []Finding
	var unknown []string
	for _, dependent := range others {
		if dependent.Requires == nil {
			unknown = append(unknown, dependent.String())
		} else {
			findings = append(findings, in.broken(dependent, installed, after, lost)...)
		}
	}
	if thorough && (err != nil || len(unknown) > 0) {
		findings = append(findings, dependentsUnchecked(unknown, err))
	}
	return Result{Findings: findings}, nil
}

// unservedAPIs returns the APIs that the cluster serves now, and that the upgrade removes from their CRD or deletes
// together with their CRD or APIService.
func (in Input) unservedAPIs() []schema.GroupVersionKind {
	after, defined := in.APIs.After(in.After), kube.DefinedAPIs(in.After)
	var lost []schema.GroupVersionKind
	for kind, api := range in.APIs.Kinds {
		deleted := slices.Contains(in.Pruned, kube.CRDAddress(api.Resource+"."+kind.Group).ID)
		for _, version := range api.Versions {
			gvk := kind.WithVersion(version)
			unregistered := slices.ContainsFunc(in.Pruned, func(id kube.ID) bool {
				return id.Type() == kube.APIService && id.Name == version+"."+kind.Group
			})
			if deleted || !after.Serves(gvk) || unregistered && !slices.Contains(defined, gvk) {
				lost = append(lost, gvk)
			}
		}
	}
	return lost
}

// broken returns a block for each requirement of a dependent that is met now, and would not be afterwards.
func (in Input) broken(dependent Package, before, after []Package, lost []schema.GroupVersionKind) []Finding {
	var findings []Finding
	block := func(need, message string) {
		fix := fmt.Sprintf("first move %s to a version without this requirement, or uninstall it", dependent.Name)
		if dependent.Installation != "" && in.Operation == Upgrade {
			fix = fmt.Sprintf("move both at once with `opgrade apply %s --catalog CATALOG --with-dependencies`, "+
				"or first uninstall %[1]s", dependent.Installation)
		}
		findings = append(findings, Finding{
			ID:    NewID(BreaksDependent, cmp.Or(dependent.Installation, dependent.Name), need),
			Check: BreaksDependent, Severity: Block, Message: message, Fix: fix,
		}.About())
	}
	for _, needed := range dependent.Requires.Packages {
		if !meets(before, needed) || meets(after, needed) {
			continue
		}
		outcome := "which this removes"
		if next := in.Provider.Package; next.Name == needed.Name {
			outcome = "and this moves it to " + cmp.Or(next.Version, "an unknown version")
		}
		block("package/"+needed.Name, fmt.Sprintf("%s needs the package %s, %s", dependent, needed, outcome))
	}
	for _, api := range dependent.Requires.APIs {
		if gvk := schema.GroupVersionKind(api); slices.Contains(lost, gvk) && in.APIs.Serves(gvk) {
			block(gvk.GroupVersion().String()+"/"+gvk.Kind, fmt.Sprintf(
				"%s needs %s at %s, which this operator would no longer provide",
				dependent, gvk.Kind, gvk.GroupVersion()))
		}
	}
	return findings
}

func meets(installed []Package, needed source.RequiredPackage) bool {
	return slices.ContainsFunc(installed, func(p Package) bool {
		return p.Name == needed.Name && needed.Allows(p.Version)
	})
}

func dependentsUnchecked(unknown []string, err error) Finding {
	f := Finding{
		ID: NewID(Unchecked, string(BreaksDependent)), Check: Unchecked, Severity: Warn,
		Message: "it is not known whether these operators depend on this one: " + firstFew(unknown),
		Fix:     "look at their bundles' dependencies; opgrade records those with each operator's next upgrade",
	}.About()
	if err != nil {
		f.Message = fmt.Sprintf("the operators that depend on this one could not be looked for: %v", err)
		f.Fix = "run as a user who may list Secrets in the state namespace, and ClusterServiceVersions"
	}
	return f
}

// String names the package and its version, and its installation if that has another name.
func (p Package) String() string {
	described := strings.TrimSpace(p.Name + " " + p.Version)
	if p.Installation != "" && p.Installation != p.Name {
		described += " (installation " + p.Installation + ")"
	}
	return described
}
