package check

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/release"
)

// Owner is a tool, or another installation, that manages an object.
type Owner struct {
	// Tool is Helm, OLM, Argo CD, Flux or opgrade.
	Tool string
	// Name is the tool's name for the whole, such as a Helm release.
	Name string
	// Marks are the labels, annotations and owner UIDs by which the tool knows the object.
	Marks []string
}

// OwnerOf returns who else manages live, going by the marks that the release did not ship itself.
// others are the names of the other installations. shipped can be nil.
func OwnerOf(live, shipped *release.Object, others []string) (Owner, bool) {
	marks := marksOf(live)
	if shipped != nil {
		ours := marksOf(shipped)
		maps.DeleteFunc(marks, func(key, value string) bool { return ours[key] == value })
	}
	with := func(prefixes ...string) []string {
		return slices.DeleteFunc(slices.Sorted(maps.Keys(marks)), func(key string) bool {
			return !slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
		})
	}
	const helmRelease, fluxHelm, fluxKustomize = "meta.helm.sh/release-name", "helm.toolkit.fluxcd.io/name", "kustomize.toolkit.fluxcd.io/name"
	helm := with("meta.helm.sh/", "app.kubernetes.io/managed-by")
	flux := cmp.Or(marks[fluxHelm], marks[fluxKustomize])
	argo := with("argocd.argoproj.io/tracking-id", "argocd.argoproj.io/instance")
	switch olm := with("olm.owner", "operators.coreos.com/"); {
	case slices.Contains(others, marks[release.InstallationLabel]):
		return Owner{Tool: "opgrade", Name: marks[release.InstallationLabel]}, true
	case flux != "":
		return Owner{"Flux", flux, append(with(fluxHelm, fluxKustomize), helm...)}, true
	case marks[helmRelease] != "":
		return Owner{"Helm", marks[helmRelease], helm}, true
	case len(argo) > 0:
		application, _, _ := strings.Cut(marks[argo[0]], ":")
		return Owner{"Argo CD", application, argo}, true
	case slices.ContainsFunc(newInstance(live).managers, func(m manager) bool { return deployTool(m.name) == "Argo CD" }):
		return Owner{Tool: "Argo CD", Name: marks["app.kubernetes.io/instance"]}, true
	default:
		return olmOwner(live, marks, olm)
	}
}

func olmOwner(live *release.Object, marks map[string]string, keys []string) (Owner, bool) {
	owner := Owner{Tool: "OLM", Name: marks["olm.owner"], Marks: keys}
	for _, key := range keys {
		if operator, ok := strings.CutPrefix(key, "operators.coreos.com/"); ok && owner.Name == "" {
			owner.Name = operator
		}
	}
	for _, reference := range live.GetOwnerReferences() {
		if reference.Kind == "ClusterServiceVersion" {
			owner.Name, owner.Marks = reference.Name, append(owner.Marks, string(reference.UID))
		}
	}
	return owner, len(owner.Marks) > 0
}

func marksOf(o *release.Object) map[string]string {
	marks := map[string]string{}
	maps.Copy(marks, o.GetLabels())
	maps.Copy(marks, o.GetAnnotations())
	return marks
}

// Finding reports the objects that the owner manages. With adopt it says what taking them means.
func (o Owner) Finding(objects []release.ID, adopt bool) Finding {
	whole := map[string]string{"opgrade": "the installation", "Helm": "the Helm release", "Argo CD": "the Argo CD application"}[o.Tool]
	if whole == "" {
		whole = o.Tool + " as"
	}
	f := Finding{
		ID: NewID(ForeignOwner, strings.ReplaceAll(o.Tool, " ", ""), o.Name), Check: ForeignOwner, Severity: Block, Final: true,
		Message: strings.TrimSpace("managed by " + whole + " " + o.Name),
		Fix:     "pass --adopt to take them over, after which " + o.afterAdoption(),
	}.About(objects...)
	if o.Tool == "Helm" {
		f.Fix += "; or pass --crds-only to upgrade just the CRDs that Helm installs from crds/ and never upgrades"
	}
	if adopt {
		f.Severity, f.Final = Warn, false
		f.Message, f.Fix = f.Message+"; once adopted, "+o.afterAdoption(), ""
	}
	return f
}

func (o Owner) afterAdoption() string {
	switch o.Tool {
	case "Helm":
		return "Helm can no longer upgrade them, and `helm uninstall` would still delete them"
	case "opgrade":
		return "that installation neither upgrades nor prunes them"
	}
	return o.Tool + " must be told to stop managing them without deleting them, or it will undo the upgrade"
}
