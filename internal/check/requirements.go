package check

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilversion "k8s.io/apimachinery/pkg/util/version"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/source"
)

// Requirements is the check that the cluster has the APIs, the Kubernetes version and the packages that a release needs.
const Requirements Name = "requirements"

func checkRequirements(ctx context.Context, in Input, _ Reader) (Result, error) {
	objects := in.After
	if in.Applier == ByOLM { // Required lists the APIs of the bundle's other objects.
		objects = slices.DeleteFunc(slices.Clone(objects), func(o *kube.Object) bool { return !kube.IsCRD(o) })
	}
	missing := in.finalIfOpgradeWrites(Requirements, MissingAPIs(objects, in.APIs))
	if in.Offline {
		return Result{Findings: missing}, nil
	}
	offer := Offer{Kubernetes: in.APIs.Kubernetes.Version, APIs: in.APIs.After(in.After)}
	if len(in.Required.Packages) > 0 || in.Required.Final != nil {
		offer.Packages, offer.PackagesErr = in.Packages(ctx)
	}
	unmet := in.Required.Unmet(offer)
	for i, f := range unmet {
		// Operators that pin each other can only be rolled back one after the other, so the first must not block.
		if in.Operation == Rollback && f.Severity == Block {
			unmet[i].Severity, unmet[i].Fix = Warn, "roll back or install that package next"
		}
	}
	return Result{Findings: slices.Concat(missing, Unsupported(in.APIs.Kubernetes), unmet)}, nil
}

// MissingAPIs returns one finding for each API that some of the objects need and that will not be served, even after
// the CRDs and APIServices among the objects are installed.
func MissingAPIs(objects []*kube.Object, served kube.APIs) []Finding {
	served = served.After(objects)
	users := map[schema.GroupVersionKind][]kube.ID{}
	for _, o := range objects {
		if gvk := o.GroupVersionKind(); !served.Serves(gvk) && !aggregates(objects, gvk.GroupVersion()) {
			users[gvk] = append(users[gvk], kube.IDOf(o))
		}
	}
	var findings []Finding
	byName := func(a, b schema.GroupVersionKind) int { return cmp.Compare(a.String(), b.String()) }
	for _, gvk := range slices.SortedFunc(maps.Keys(users), byName) {
		slices.SortFunc(users[gvk], kube.ID.Compare)
		findings = append(findings, missingAPI(gvk, served, users[gvk]...))
	}
	return findings
}

// aggregates reports whether an APIService or a CSV among the objects provides the group and version.
func aggregates(objects []*kube.Object, version schema.GroupVersion) bool {
	return slices.ContainsFunc(objects, func(o *kube.Object) bool {
		services := kube.Maps(o.Object, "spec", "apiservicedefinitions", "owned")
		if kube.TypeOf(o) == kube.APIService {
			services = append(services, kube.Map(o.Object, "spec"))
		}
		return slices.ContainsFunc(services, func(service map[string]any) bool {
			return service["group"] == version.Group && service["version"] == version.Version
		})
	})
}

func missingAPI(gvk schema.GroupVersionKind, served kube.APIs, users ...kube.ID) Finding {
	api := gvk.GroupVersion().String() + "/" + gvk.Kind
	f := Finding{
		ID: NewID(Requirements, api), Check: Requirements, Severity: Block,
		Message: fmt.Sprintf("%s needs %s at %s, which neither the cluster nor the release serves",
			users[0], gvk.Kind, gvk.GroupVersion()),
		Fix: "install what provides this API first, or leave out what needs it",
	}
	if others := served.Kinds[gvk.GroupKind()].Versions; len(others) > 0 {
		f.Fix = fmt.Sprintf("use a release that is written for a served version: %s", strings.Join(others, ", "))
	}
	if slices.Contains(served.Down, gvk.Group) {
		f.Message = fmt.Sprintf("%s needs %s at %s, whose API server does not answer",
			users[0], gvk.Kind, gvk.GroupVersion())
		f.Fix = "repair it first; `kubectl get apiservices` shows why it is not available"
	}
	return f.About(users...)
}

// Required is what a bundle asks of a cluster.
type Required struct {
	// Of is the object that states the requirements, such as a CSV.
	Of kube.ID
	// Kubernetes is the lowest Kubernetes version that will do, or empty for any.
	Kubernetes string
	APIs       []schema.GroupVersionKind
	// Packages are the other operators that must be installed. The Version of each is a range.
	Packages []Package
	// Unchecked describes the constraints that only OLM's resolver can evaluate.
	Unchecked []string
	// Final is set if the bundle is only a hop on the way to another, and holds what that one requires.
	Final *Required
}

// RequiredBy returns what a bundle requires.
func RequiredBy(b source.Requirements) Required {
	required := Required{
		Of:         kube.ID{Group: olm.GroupName, Kind: olm.ClusterServiceVersionKind, Name: b.Of},
		Kubernetes: b.MinKubeVersion, APIs: b.APIs, Unchecked: b.Unchecked,
	}
	for _, p := range b.Packages {
		required.Packages = append(required.Packages, Package{Name: p.Name, Version: p.Range})
	}
	return required
}

// Package is an operator's package at a version.
type Package struct {
	Name    string
	Version string
	// Installation is empty unless opgrade installed the package.
	Installation string
	// Requires is what an installed package needs of others, or nil if that is unknown.
	Requires *source.Dependencies
}

// Offer is what a cluster has, for comparison with what is Required.
type Offer struct {
	// Kubernetes is the server's version, such as v1.33.2-eks-1.
	Kubernetes string
	// APIs should include the release's own; see kube.APIs.After.
	APIs     kube.APIs
	Packages []Package
	// PackagesErr is set if Packages may be incomplete. A package that is not among them then only warns.
	PackagesErr error
}

// Unmet returns one finding for each requirement that the cluster does not meet or that could not be checked.
func (r Required) Unmet(offer Offer) []Finding {
	findings := r.kubernetes(offer.Kubernetes)
	for i, gvk := range r.APIs {
		if !offer.APIs.Serves(gvk) && !slices.Contains(r.APIs[:i], gvk) {
			findings = append(findings, missingAPI(gvk, offer.APIs, r.Of))
		}
	}
	for _, needed := range r.Packages {
		seen := slices.ContainsFunc(offer.Packages, func(p Package) bool { return p.Name == needed.Name })
		if offer.PackagesErr != nil && !seen {
			findings = append(findings, r.unchecked("package/"+needed.Name, fmt.Sprintf(
				"%s needs the package %s, which could not be looked for: %v", r.Of.Name, needed.Name, offer.PackagesErr)))
		} else {
			findings = append(findings, r.dependency(needed, offer.Packages)...)
		}
	}
	for _, constraint := range r.Unchecked {
		message := "only OLM can check this requirement of " + r.Of.Name + ": " + constraint
		findings = append(findings, r.unchecked(constraint, message))
	}
	if r.Final == nil {
		return findings
	}
	return append(findings, slices.DeleteFunc(r.Final.Unmet(offer), func(final Finding) bool {
		return slices.ContainsFunc(findings, func(f Finding) bool { return f.ID == final.ID })
	})...)
}

func (r Required) unchecked(need, message string) Finding {
	return Finding{
		ID: NewID(Unchecked, string(Requirements), need), Check: Unchecked, Severity: Warn,
		Message: message, Fix: "make sure by hand that the cluster meets it",
	}.About(r.Of)
}

// kubernetes compares the running version with the required one. It ignores suffixes, because a vendor's
// v1.30.0-gke.1 is not a pre-release of 1.30.0.
func (r Required) kubernetes(running string) []Finding {
	if r.Kubernetes == "" {
		return nil
	}
	least, errLeast := utilversion.ParseGeneric(r.Kubernetes)
	has, errHas := utilversion.ParseGeneric(running)
	if err := cmp.Or(errLeast, errHas); err != nil {
		return r.unreadable("kubernetes", err)
	}
	if has.AtLeast(least) {
		return nil
	}
	return []Finding{Finding{
		ID: NewID(Requirements, "kubernetes"), Check: Requirements, Severity: Block,
		Message: fmt.Sprintf("%s needs Kubernetes %s or later, and the cluster runs %s", r.Of, r.Kubernetes, running),
		Fix:     "upgrade the cluster first, or choose an older release",
	}.About(r.Of)}
}

// dependency blocks unless the package is installed at a version in the required range.
func (r Required) dependency(needed Package, installed []Package) []Finding {
	wanted := source.RequiredPackage{Name: needed.Name, Range: needed.Version}
	if _, err := kube.ParseRange(cmp.Or(needed.Version, ">=0.0.0-0")); err != nil {
		return r.unreadable("package/"+needed.Name, err)
	}
	var found []string
	for _, p := range installed {
		if p.Name != needed.Name {
			continue
		}
		if wanted.Allows(p.Version) {
			return nil
		}
		found = append(found, cmp.Or(p.Version, "an unknown version"))
	}
	state := "which is not installed"
	if len(found) > 0 {
		state = "and the cluster has " + firstFew(found)
	}
	return []Finding{Finding{
		ID: NewID(Requirements, "package/"+needed.Name), Check: Requirements, Severity: Block,
		Message: fmt.Sprintf("%s needs the package %s, %s", r.Of, wanted, state),
		Fix:     fmt.Sprintf("install %s first; `opgrade apply --catalog` does so with --with-dependencies", wanted),
	}.About(r.Of)}
}

// unreadable warns that a version or a range could not be parsed.
func (r Required) unreadable(need string, err error) []Finding {
	return []Finding{Finding{
		ID: NewID(Unchecked, string(Requirements), need), Check: Unchecked, Severity: Warn,
		Message: fmt.Sprintf("%s: the version required of %s could not be compared: %v", r.Of, need, err),
		Fix:     "compare the versions by hand",
	}.About(r.Of)}
}
