// Package extension gives OLM v1 an approval step. OLM v1 upgrades a ClusterExtension as soon as its version range
// allows, so an extension that is pinned to one version waits, and moving the pin approves an upgrade.
//
// Start with Client.Review, which finds the next bundle and checks it. Upgrade.Approve then moves the pin.
package extension

import (
	"fmt"
	"strings"

	"github.com/blang/semver/v4"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"opgrade.dev/opgrade/internal/kube"
)

// pinField is the field of a ClusterExtension that holds its version or range.
const pinField = "spec.source.catalog.version"

// Extension holds the fields of a ClusterExtension that opgrade reads. OLM's own types are in the module of its
// controller, which would bring far more with it.
type Extension struct {
	metav1.ObjectMeta `json:"metadata"`

	Spec   Spec   `json:"spec"`
	Status Status `json:"status"`
}

// Spec is the spec of a ClusterExtension.
type Spec struct {
	// Namespace is where the operator is installed.
	Namespace string `json:"namespace"`
	Source    struct {
		Catalog Filter `json:"catalog"`
	} `json:"source"`
	Config struct {
		Inline struct {
			WatchNamespace   string                  `json:"watchNamespace"`
			DeploymentConfig *olm.SubscriptionConfig `json:"deploymentConfig"`
		} `json:"inline"`
	} `json:"config"`
}

// Filter says which bundles OLM may install for an extension.
type Filter struct {
	PackageName string `json:"packageName"`
	// Version is a version or a range. It is empty if any version will do.
	Version string `json:"version"`
	// Channels is empty if any channel will do.
	Channels []string `json:"channels"`
	// Selector selects ClusterCatalogs, and is nil for all of them.
	Selector *metav1.LabelSelector `json:"selector"`
	// UpgradeConstraintPolicy is SelfCertified if an upgrade need not follow the catalog's edges.
	UpgradeConstraintPolicy string `json:"upgradeConstraintPolicy"`
}

// Status is the status of a ClusterExtension.
type Status struct {
	Conditions []metav1.Condition `json:"conditions"`
	Install    struct {
		// Bundle is zero until OLM has installed one.
		Bundle Installed `json:"bundle"`
	} `json:"install"`
}

// Installed is the bundle that OLM has installed.
type Installed struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

func address(kind, name string) kube.Address {
	group := schema.GroupVersion{Group: "olm.operatorframework.io", Version: "v1"}
	at := kube.ListOf(group.WithResource(strings.ToLower(kind)+"s"), kind)
	at.Name = name
	return at
}

func extensionAddress(name string) kube.Address { return address("ClusterExtension", name) }

// ID identifies the ClusterExtension.
func (e *Extension) ID() kube.ID { return extensionAddress(e.Name).ID }

// Pin returns the one version that the extension allows. pinned is false for a range, which includes a partial version
// such as 1.2.
func (e *Extension) Pin() (version semver.Version, pinned bool) {
	exact := strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(e.Spec.Source.Catalog.Version), "="))
	version, err := semver.Parse(strings.TrimPrefix(exact, "v"))
	return version, err == nil
}

// runs reports whether OLM has installed a version. Like OLM's ranges, it ignores build metadata.
func (e *Extension) runs(version semver.Version) bool {
	installed, err := semver.ParseTolerant(e.Status.Install.Bundle.Version)
	return err == nil && installed.Equals(version)
}

// progress returns what OLM says about the current spec. stopped is true if OLM has given up on it.
func (e *Extension) progress() (message string, stopped bool) {
	c := meta.FindStatusCondition(e.Status.Conditions, "Progressing")
	if c == nil || c.ObservedGeneration < e.Generation {
		return "OLM has not yet reported on this version", false
	}
	return fmt.Sprintf("OLM reports %s: %s", c.Reason, c.Message), c.Status == metav1.ConditionFalse
}

// notPinned says why an extension's upgrades do not wait, and how to make them wait.
func (e *Extension) notPinned() (message, fix string) {
	allowed := "every new version"
	if versions := e.Spec.Source.Catalog.Version; versions != "" {
		allowed = fmt.Sprintf("every new version in %q", versions)
	}
	fix = "set " + pinField + " to one exact version"
	if installed := e.Status.Install.Bundle.Version; installed != "" {
		fix = fmt.Sprintf("set %s to the installed version, %s", pinField, installed)
	}
	return fmt.Sprintf("%s is not pinned, so OLM installs %s without approval or checks", e.ID(), allowed), fix
}

// notInstalled describes an extension that does not run the version of its pin.
func (e *Extension) notInstalled() string {
	message, _ := e.progress()
	return fmt.Sprintf("%s is pinned to %s, which is not installed; %s", e.ID(), e.Spec.Source.Catalog.Version, message)
}
