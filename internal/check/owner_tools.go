package check

import (
	"cmp"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/kube"
)

// ownerTool is what opgrade knows about another tool that manages objects.
type ownerTool struct {
	name string
	// identify reports whether the tool manages an object, and fills in the owner's Name and Namespace.
	identify func(live *kube.Object, marks markSet) (Owner, bool)
	// markPrefixes select the labels and annotations that adoption removes.
	markPrefixes []string
	// ownerKinds select the owner references that adoption removes.
	ownerKinds []string
	// whole comes between "managed by" and the owner's name.
	whole string
	// afterAdoption says what the user must expect or do, if there is more to say than "stop the tool".
	afterAdoption string
	// alternative is a way out other than adoption.
	alternative string
}

// ownerTools lists the tools in the order in which they are tried. OLM v1 and Flux come before Helm, because
// they install through Helm and so leave its marks too.
func ownerTools() []ownerTool {
	helmMarks := []string{"meta.helm.sh/", "app.kubernetes.io/managed-by"}
	return []ownerTool{{
		name: "OLM v1", identify: namedBy("olm.operatorframework.io/owner-name", ""),
		markPrefixes: append([]string{"olm.operatorframework.io/owner-"}, helmMarks...),
		ownerKinds:   []string{"ClusterExtension", "ClusterObjectSet", "ClusterExtensionRevision"},
		whole:        "OLM v1 as the ClusterExtension",
		afterAdoption: "OLM will undo the upgrade unless you have deleted the ClusterExtension, and then any " +
			"ClusterObjectSet of it, with `kubectl delete --cascade=orphan` (a plain delete takes the CRDs with it)",
	}, {
		name: "Flux", identify: namedBy("helm.toolkit.fluxcd.io/name", "helm.toolkit.fluxcd.io/namespace"),
		markPrefixes: append([]string{"helm.toolkit.fluxcd.io/name", "kustomize.toolkit.fluxcd.io/name"}, helmMarks...),
		whole:        "Flux as",
	}, {
		name: "Flux", identify: namedBy("kustomize.toolkit.fluxcd.io/name", "kustomize.toolkit.fluxcd.io/namespace"),
		markPrefixes: append([]string{"kustomize.toolkit.fluxcd.io/name"}, helmMarks...),
		whole:        "Flux as",
	}, {
		name: "Helm", identify: namedBy("meta.helm.sh/release-name", "meta.helm.sh/release-namespace"),
		markPrefixes: helmMarks,
		whole:        "the Helm release",
		afterAdoption: "Helm must leave them alone: `helm upgrade` would undo this upgrade, " +
			"and `helm uninstall` would delete them",
		alternative: "pass --crds-only to upgrade just the CRDs that Helm installs from crds/ and never upgrades",
	}, {
		name: "Argo CD", identify: identifyArgoCD,
		markPrefixes: []string{argoInstance, argoTrackingID},
		whole:        "the Argo CD application",
	}, {
		name: "OLM", identify: identifyOLM,
		markPrefixes: []string{olmOwner, olmOperator},
		ownerKinds:   []string{"ClusterServiceVersion"},
		whole:        "OLM as",
	}, {
		name: "kapp", identify: identifyKapp,
		markPrefixes: []string{kappApp, kappIdentity, "kapp.k14s.io/association", "kapp.k14s.io/original"},
		whole:        "the kapp application",
		afterAdoption: "they must be taken out of what kapp deploys, or it will undo the upgrade; " +
			"a workload is recreated if kapp's label leaves its selector",
	}}
}

const (
	argoInstance   = "argocd.argoproj.io/instance"
	argoTrackingID = "argocd.argoproj.io/tracking-id"
	olmOwner       = "olm.owner"
	olmOperator    = "operators.coreos.com/"
	kappApp        = "kapp.k14s.io/app"
	kappIdentity   = "kapp.k14s.io/identity"
)

func (t ownerTool) marksOn(live *kube.Object, marks markSet) []string {
	found := marks.withPrefix(t.markPrefixes...)
	for _, reference := range live.GetOwnerReferences() {
		if slices.Contains(t.ownerKinds, reference.Kind) {
			found = append(found, string(reference.UID))
		}
	}
	return found
}

// namedBy identifies a tool that writes the owner's name, and perhaps its namespace, under fixed keys.
func namedBy(nameKey, namespaceKey string) func(*kube.Object, markSet) (Owner, bool) {
	return func(_ *kube.Object, marks markSet) (Owner, bool) {
		return Owner{Name: marks[nameKey], Namespace: marks[namespaceKey]}, marks[nameKey] != ""
	}
}

// identifyArgoCD falls back on the field manager, because Argo CD can be configured to use any label.
func identifyArgoCD(live *kube.Object, marks markSet) (Owner, bool) {
	if keys := marks.withPrefix(argoInstance, argoTrackingID); len(keys) > 0 {
		application, _, _ := strings.Cut(marks[keys[0]], ":")
		return Owner{Name: application}, true
	}
	isArgoCD := func(m manager) bool { return deployTool(m.name) == "Argo CD" }
	return Owner{Name: marks["app.kubernetes.io/instance"]}, slices.ContainsFunc(newInstance(live).managers, isArgoCD)
}

func identifyOLM(live *kube.Object, marks markSet) (Owner, bool) {
	for _, reference := range slices.Backward(live.GetOwnerReferences()) {
		if reference.Kind == "ClusterServiceVersion" {
			return Owner{Name: reference.Name}, true
		}
	}
	owner := Owner{Name: marks[olmOwner]}
	for _, key := range marks.withPrefix(olmOperator) {
		owner.Name = cmp.Or(owner.Name, strings.TrimPrefix(key, olmOperator))
	}
	return owner, len(marks.withPrefix(olmOwner, olmOperator)) > 0
}

// identifyKapp also finds an application that the user tracks by a label of their own, whose objects have only the
// identity. kapp leaves the identity on an object that it orphans.
func identifyKapp(_ *kube.Object, marks markSet) (Owner, bool) {
	_, orphaned := marks["kapp.k14s.io/orphaned"]
	return Owner{Name: marks[kappApp]}, marks[kappApp] != "" || marks[kappIdentity] != "" && !orphaned
}
