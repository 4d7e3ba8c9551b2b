package v1alpha1

import (
	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Subscription identifies an operator. Fields that are unset are taken from the package's PackageManifest.
type Subscription struct {
	// Name is the name of the operator's package.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`

	// Namespace is where the operator runs. An enforced policy creates it.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Namespace string `json:"namespace,omitempty"`

	// Channel is the package's channel to follow.
	Channel string `json:"channel,omitempty"`

	// Source is the name of the CatalogSource.
	Source string `json:"source,omitempty"`

	// SourceNamespace is the namespace of the CatalogSource.
	SourceNamespace string `json:"sourceNamespace,omitempty"`

	// StartingCSV is the CSV to install first. It is allowed even if versions does not list it.
	StartingCSV string `json:"startingCSV,omitempty"`

	// InstallPlanApproval must not be set: the controller derives it from the rest of the policy.
	// +kubebuilder:validation:XValidation:rule="size(self) == 0",message="must not be set; use spec.upgradeApproval"
	InstallPlanApproval string `json:"installPlanApproval,omitempty"`

	// Config customises the operator's Deployments. It replaces the whole config of the Subscription.
	Config *operatorsv1alpha1.SubscriptionConfig `json:"config,omitempty"`
}

// OperatorGroup says which namespaces the operators of one namespace serve.
type OperatorGroup struct {
	// Name is the group's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// Namespace is the group's namespace. If set, it must equal subscription.namespace.
	Namespace string `json:"namespace,omitempty"`

	// TargetNamespaces lists the namespaces that the operators watch. If neither this nor selector is set, they watch
	// all namespaces.
	// +listType=atomic
	TargetNamespaces []string `json:"targetNamespaces,omitempty"`

	// Selector selects the watched namespaces by their labels.
	Selector *metav1.LabelSelector `json:"selector,omitempty"`

	// ServiceAccountName is the service account whose permissions OLM uses to install the group's operators.
	ServiceAccountName string `json:"serviceAccountName,omitempty"`

	// StaticProvidedAPIs stops OLM from updating the group's list of provided APIs.
	StaticProvidedAPIs *bool `json:"staticProvidedAPIs,omitempty"`

	// UpgradeStrategy says whether OLM offers an upgrade past a failed one.
	// +kubebuilder:validation:Enum=Default;TechPreviewUnsafeFailForward
	UpgradeStrategy string `json:"upgradeStrategy,omitempty"`
}

// Catalog locates a file-based catalog.
//
// +kubebuilder:validation:XValidation:rule="has(self.url) != has(self.image)",message="set either url or image"
type Catalog struct {
	// URL is the address of the catalog, as JSON or YAML.
	// +kubebuilder:validation:Pattern=`^https?://.+`
	URL string `json:"url,omitempty"`

	// Image is the reference of a catalog image.
	// +kubebuilder:validation:MinLength=1
	Image string `json:"image,omitempty"`
}

// Mirror replaces the start of an image's name.
type Mirror struct {
	// From is a registry, optionally with a path, such as quay.io or quay.io/example.
	// +kubebuilder:validation:MinLength=1
	From string `json:"from"`

	// To is the registry and path that take its place.
	// +kubebuilder:validation:MinLength=1
	To string `json:"to"`
}

// RemovalBehavior says which kinds of object an enforced mustnothave policy deletes.
type RemovalBehavior struct {
	// OperatorGroups is DeleteIfUnused or Keep.
	// +kubebuilder:default=DeleteIfUnused
	// +kubebuilder:validation:Enum=Keep;DeleteIfUnused
	OperatorGroups Removal `json:"operatorGroups,omitempty"`

	// Subscriptions is Delete or Keep.
	// +kubebuilder:default=Delete
	// +kubebuilder:validation:Enum=Keep;Delete
	Subscriptions Removal `json:"subscriptions,omitempty"`

	// ClusterServiceVersions is Delete or Keep.
	// +kubebuilder:default=Delete
	// +kubebuilder:validation:Enum=Keep;Delete
	ClusterServiceVersions Removal `json:"clusterServiceVersions,omitempty"`

	// CustomResourceDefinitions is Keep or Delete. Deleting a CRD deletes all of its instances.
	// +kubebuilder:default=Keep
	// +kubebuilder:validation:Enum=Keep;Delete
	CustomResourceDefinitions Removal `json:"customResourceDefinitions,omitempty"`
}

// Removal says whether the objects of one kind are deleted when an operator is removed.
type Removal string

// The removals.
const (
	RemovalKeep           Removal = "Keep"
	RemovalDelete         Removal = "Delete"
	RemovalDeleteIfUnused Removal = "DeleteIfUnused"
)
