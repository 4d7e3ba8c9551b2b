package upgrade

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/source"
	"opgrade.dev/opgrade/internal/source/bundle"
	"opgrade.dev/opgrade/internal/text"
)

// EndState is where several installations that move together end up. Requirements between operators are checked
// against it and not against each step, because two exact pins cannot both hold while one operator has moved and the
// other has not. The zero value stands for an installation that moves alone.
type EndState struct {
	// Packages are the installations at their final versions.
	Packages []check.Package
	// Requirements holds those of each installation's final version.
	Requirements map[string]source.Requirements
	// APIs are those that the final versions provide.
	APIs []schema.GroupVersionKind
	// Ahead is true for a plan that is made before the installations that precede it have moved.
	Ahead bool
}

// of returns an installation's final package, or nil if it does not move.
func (e EndState) of(installation string) *check.Package {
	if i := slices.IndexFunc(e.Packages, func(p check.Package) bool { return p.Installation == installation }); i >= 0 {
		return &e.Packages[i]
	}
	return nil
}

// replacing returns the installed packages as they will be in the end, except for one installation's own.
func (e EndState) replacing(installed []check.Package, own string) []check.Package {
	installed = slices.DeleteFunc(installed, func(p check.Package) bool {
		return p.Installation != own && e.of(p.Installation) != nil
	})
	return append(installed, slices.DeleteFunc(slices.Clone(e.Packages), func(p check.Package) bool {
		return p.Installation == own
	})...)
}

// required returns the target's requirements that are left to check. A version that the installation only passes
// through need not have its packages. The final version's requirements are checked with it, so that a run which could
// not finish does not start.
func (e EndState) required(t target) check.Required {
	if t.request.Operation == plan.Rollback && t.requires != nil {
		return e.leftOf(source.Requirements{Of: t.csv, Packages: t.requires.Packages})
	}
	required, name := e.leftOf(t.requirements), t.request.Installation
	if last := e.of(name); last != nil && last.Version != t.release.Version {
		required.Packages, required.Final = nil, new(e.leftOf(e.Requirements[name]))
	}
	return required
}

// leftOf returns the requirements without the APIs that the final versions provide.
func (e EndState) leftOf(requirements source.Requirements) check.Required {
	required := check.RequiredBy(requirements)
	required.APIs = slices.DeleteFunc(slices.Clone(required.APIs), func(api schema.GroupVersionKind) bool {
		return slices.Contains(e.APIs, api)
	})
	return required
}

// withAwaitedAPIs turns the block for objects whose API is missing into a note, if that API will exist by the time
// that the installation is planned again.
func (t target) withAwaitedAPIs() target {
	end := t.request.EndState
	if !end.Ahead {
		return t
	}
	blocks := t.unserved
	t.unserved = nil
	for _, f := range blocks {
		kind := f.Objects[0].GroupKind()
		if slices.ContainsFunc(end.APIs, func(api schema.GroupVersionKind) bool { return api.GroupKind() == kind }) {
			t = t.withNotes(fmt.Sprintf("%s will be created too, and can be planned only once "+
				"a dependency has brought that kind.", text.Count(f.Count, kind.Kind+" object")))
		} else {
			t.unserved = append(t.unserved, f)
		}
	}
	return t
}

// Matches reports whether the plan does what an earlier plan of the same request showed. Namespaces are left out,
// because the first of several installations creates the one that they share.
func (p *Plan) Matches(earlier *Plan) bool {
	digest := func(of *Plan) string {
		return of.DigestWithout(func(id kube.ID) bool { return id.Type() == kube.Namespace }, bundle.WithoutKeys)
	}
	return digest(p) == digest(earlier)
}
