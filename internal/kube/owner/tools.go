package owner

import (
	"cmp"
	"slices"
	"strings"

	"opgrade.dev/opgrade/internal/kube"
)

// The names of the tools, as users see them in findings and in the inventory.
const (
	Helm   = "Helm"
	Flux   = "Flux"
	ArgoCD = "Argo CD"
	OLM    = "OLM"
	OLMv1  = "OLM v1"
	Kapp   = "kapp"
	// Kubectl leaves no mark of ownership, and is known only by its field managers.
	Kubectl = "kubectl"
)

// OLMOwnerLabel is the label in which OLM names the CSV that an object belongs to.
const OLMOwnerLabel = "olm.owner"

const (
	argoInstance    = "argocd.argoproj.io/instance"
	argoTrackingID  = "argocd.argoproj.io/tracking-id"
	argoSyncOptions = "argocd.argoproj.io/sync-options"
	argoController  = "argocd-controller"
	// argoProgram is the field manager of Argo CD's writes that name none.
	argoProgram    = "argocd-application-controller"
	helmMarkPrefix = "meta.helm.sh/"
	managedBy      = "app.kubernetes.io/managed-by"
	olmOperator    = "operators.coreos.com/"
	kappApp        = "kapp.k14s.io/app"
	kappIdentity   = "kapp.k14s.io/identity"
)

// tool is what opgrade knows about one tool that writes objects.
type tool struct {
	name string

	// identify reports whether the tool manages an object, and fills in the owner's Name and Namespace. It is nil
	// for a tool that does not keep track of its objects.
	identify func(live *kube.Object, marks markSet) (Owner, bool)
	// markPrefixes select the labels and annotations that adoption removes.
	markPrefixes []string
	// ownerKinds select the owner references that adoption removes.
	ownerKinds []string

	// managers are the field managers under which the tool installs objects, the likeliest first.
	managers []string
	// renamedManagers are the field managers of the tool's program when it is run under another common file name.
	renamedManagers []string
	// installRank orders the tools when several may have installed one object. The lowest is the likeliest.
	installRank int
	// redeploys is true if the tool stores manifests, and applies them again on each sync or upgrade.
	redeploys bool

	// keepMarks are the ways to tell the tool not to delete an object.
	keepMarks []keepMark
	// hookAnnotation marks an object that the tool runs at some point of an install, and does not keep installed.
	hookAnnotation string

	advice Advice
}

// keepMark is one way to tell a tool not to delete an object.
type keepMark struct {
	// key names an annotation whose value is a comma-separated list.
	key string
	// value must be one of the elements of that list.
	value string
	// alsoLabel is true if the tool reads a label with the same key too.
	alsoLabel bool
}

// Advice is what to tell a user whose objects a tool manages.
type Advice struct {
	// ManagedBy stands between the words "managed by" and the owner's name.
	ManagedBy string
	// AfterAdoption says what the user must expect or do once opgrade has taken the objects over.
	AfterAdoption string
	// Alternative is a way forward other than adoption, if there is one.
	Alternative string
}

// tools is never modified. Of tries the tools in this order. OLM v1 and Flux come before Helm, because they install
// through Helm and so leave its marks too.
var tools = []tool{{
	name:      kube.Manager,
	managers:  []string{kube.Manager},
	keepMarks: []keepMark{{key: kube.KeepAnnotation, value: "true"}},
	advice:    Advice{ManagedBy: "the installation", AfterAdoption: "that installation neither upgrades nor prunes them"},
}, {
	name:         OLMv1,
	identify:     namedBy("olm.operatorframework.io/owner-name", ""),
	markPrefixes: []string{"olm.operatorframework.io/owner-", helmMarkPrefix, managedBy},
	ownerKinds:   []string{"ClusterExtension", "ClusterObjectSet", "ClusterExtensionRevision"},
	advice: Advice{
		ManagedBy: "OLM v1 as the ClusterExtension",
		AfterAdoption: "OLM will undo the upgrade unless you have deleted the ClusterExtension, and then any " +
			"ClusterObjectSet of it, with `kubectl delete --cascade=orphan` (a plain delete takes the CRDs with it)",
	},
}, {
	name:         Flux, // This row is for a HelmRelease.
	identify:     namedBy("helm.toolkit.fluxcd.io/name", "helm.toolkit.fluxcd.io/namespace"),
	markPrefixes: []string{"helm.toolkit.fluxcd.io/name", "kustomize.toolkit.fluxcd.io/name", helmMarkPrefix, managedBy},
	managers:     []string{"helm-controller"},
	installRank:  2,
	redeploys:    true,
	advice:       Advice{ManagedBy: "Flux as"},
}, {
	name:         Flux, // This row is for a Kustomization.
	identify:     namedBy("kustomize.toolkit.fluxcd.io/name", "kustomize.toolkit.fluxcd.io/namespace"),
	markPrefixes: []string{"kustomize.toolkit.fluxcd.io/name", helmMarkPrefix, managedBy},
	managers:     []string{"kustomize-controller"},
	installRank:  4,
	redeploys:    true,
	keepMarks: []keepMark{
		{key: "kustomize.toolkit.fluxcd.io/prune", value: "disabled", alsoLabel: true},
		{key: "kustomize.toolkit.fluxcd.io/reconcile", value: "disabled", alsoLabel: true},
		{key: "kustomize.toolkit.fluxcd.io/ssa", value: "Ignore", alsoLabel: true},
	},
	advice: Advice{ManagedBy: "Flux as"},
}, {
	name:            Helm,
	identify:        namedBy("meta.helm.sh/release-name", "meta.helm.sh/release-namespace"),
	markPrefixes:    []string{helmMarkPrefix, managedBy},
	managers:        []string{"helm"},
	renamedManagers: []string{"helm3", "helm4", "helm.exe"},
	installRank:     1,
	redeploys:       true,
	keepMarks:       []keepMark{{key: "helm.sh/resource-policy", value: "keep"}},
	hookAnnotation:  "helm.sh/hook",
	advice: Advice{
		ManagedBy: "the Helm release",
		AfterAdoption: "Helm must leave them alone: until its record is retired, `helm upgrade` would undo " +
			"this upgrade, and `helm uninstall` would delete them",
		Alternative: "upgrade that release with `opgrade helm upgrade`, which also upgrades its CRDs",
	},
}, {
	name:         ArgoCD,
	identify:     identifyArgoCD,
	markPrefixes: []string{argoInstance, argoTrackingID},
	managers:     []string{argoController, argoProgram},
	installRank:  3,
	redeploys:    true,
	keepMarks: []keepMark{
		{key: argoSyncOptions, value: "Prune=false"},
		{key: argoSyncOptions, value: "Prune=confirm"},
		{key: argoSyncOptions, value: "Delete=false"},
		{key: argoSyncOptions, value: "Delete=confirm"},
	},
	hookAnnotation: "argocd.argoproj.io/hook",
	advice:         Advice{ManagedBy: "the Argo CD application"},
}, {
	name:         OLM,
	identify:     identifyOLM,
	markPrefixes: []string{OLMOwnerLabel, olmOperator},
	ownerKinds:   []string{"ClusterServiceVersion"},
	managers:     []string{"catalog", "olm"},
	installRank:  8,
	advice:       Advice{ManagedBy: "OLM as"},
}, {
	name:         Kapp,
	identify:     identifyKapp,
	markPrefixes: []string{kappApp, kappIdentity, "kapp.k14s.io/association", "kapp.k14s.io/original"},
	managers:     []string{"kapp"},
	installRank:  7,
	redeploys:    true,
	keepMarks:    []keepMark{{key: "kapp.k14s.io/delete-strategy", value: "orphan"}},
	advice: Advice{
		ManagedBy: "the kapp application",
		AfterAdoption: "they must be taken out of what kapp deploys, or it will undo the upgrade; " +
			"a workload is recreated if kapp's label leaves its selector",
	},
}, {
	name:        "operator-sdk",
	managers:    []string{"operator-sdk"},
	installRank: 5,
}, {
	name: Kubectl,
	// Managers such as kubectl-edit and kubectl-patch are left out, because they stand for a person's edits.
	managers:    []string{"kubectl-create", "kubectl-client-side-apply", "kubectl", "kubectl-replace"},
	installRank: 6,
}}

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
	written := slices.ContainsFunc(kube.Maps(live.Object, "metadata", "managedFields"), func(entry map[string]any) bool {
		return entry["manager"] == argoController || entry["manager"] == argoProgram
	})
	return Owner{Name: marks["app.kubernetes.io/instance"]}, written
}

// identifyOLM prefers the CSV in an owner reference, then the one in the owner label, then the operator's label.
func identifyOLM(live *kube.Object, marks markSet) (Owner, bool) {
	for _, reference := range slices.Backward(live.GetOwnerReferences()) {
		if reference.Kind == "ClusterServiceVersion" {
			return Owner{Name: reference.Name}, true
		}
	}
	owner := Owner{Name: marks[OLMOwnerLabel]}
	for _, key := range marks.withPrefix(olmOperator) {
		owner.Name = cmp.Or(owner.Name, strings.TrimPrefix(key, olmOperator))
	}
	return owner, len(marks.withPrefix(OLMOwnerLabel, olmOperator)) > 0
}

// identifyKapp also finds an application that the user tracks by a label of their own, whose objects have only the
// identity annotation. kapp leaves that annotation on an object that it orphans, so an orphan is not counted.
func identifyKapp(_ *kube.Object, marks markSet) (Owner, bool) {
	_, orphaned := marks["kapp.k14s.io/orphaned"]
	return Owner{Name: marks[kappApp]}, marks[kappApp] != "" || marks[kappIdentity] != "" && !orphaned
}
