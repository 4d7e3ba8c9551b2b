package catalogdriver

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"opgrade.dev/opgrade/internal/controller/policy"
	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/release/history"
	"opgrade.dev/opgrade/internal/release/plan"
	"opgrade.dev/opgrade/internal/source/bundle"
	"opgrade.dev/opgrade/internal/source/catalog"
	"opgrade.dev/opgrade/internal/upgrade"
)

// state holds what one pass has read about a policy and its operator.
type state struct {
	*Driver
	policy    *policy.Policy
	settings  settings
	cache     *policyCache
	history   history.State
	revisions revisions
	// status is the installation's health. It is empty if there are no revisions.
	status history.InstallationStatus
	// channel is the policy's channel, or nil if the catalog cannot be used.
	channel *catalog.Channel
	// catalogErr is the error from reading the catalog or loading a bundle, if any.
	catalogErr error
	// watched lists the namespaces that the operator should watch, as targets returns them.
	watched []string
	// at is the operator's position in the catalog. It is set only after the catalog has been read.
	at upgrade.Location
	// rollbackHeld says what blocks the rollback of a failed revision.
	rollbackHeld string
}

// readState reads the installation's status, the catalog and the namespaces to watch into s.
func (s *state) readState(ctx context.Context) (err error) {
	if s.settings, err = parseSettings(s.policy.Spec); err != nil {
		return err
	}
	if why := s.foreign(); why != "" {
		return policy.Invalid("spec.subscription: %s", why)
	}
	if other := s.otherInstallation(); other != "" && len(s.history.Log) == 0 {
		return policy.Invalid("spec.subscription: the package runs as the installation %s; "+
			"run `opgrade uninstall %[1]s --orphan`, and the policy takes over", other)
	}
	s.channel, s.catalogErr = s.readChannel(ctx)
	if s.cache.listed != nil {
		s.at.Position = s.catalog().LocateBase(ctx, s.history)
	}
	if s.watched, err = s.targets(ctx); err != nil || len(s.history.Log) == 0 {
		return err
	}
	apis, err := s.apis(ctx)
	if err != nil {
		return err
	}
	s.status, err = s.Upgrader.Health(ctx, apis, s.history)
	return err
}

// foreign explains why the installation that is named after the package is not the policy's operator. It returns "" if
// the installation is the policy's operator, or if there is no such installation.
func (s *state) foreign() string {
	name := s.policy.Package()
	switch log := s.history.Log; {
	case len(log) == 0 || log.Last().Operation == plan.Uninstall:
	case log.Last().Package != name:
		return fmt.Sprintf("the installation %s is not from a bundle of that package; "+
			"apply one to it with `opgrade apply %[1]s --catalog`, and the policy takes over", name)
	case s.history.Latest().Namespace != s.policy.Namespace():
		return fmt.Sprintf("the package %s is installed in namespace %s, and a cluster has it only once; "+
			"name that namespace", name, s.history.Latest().Namespace)
	}
	return ""
}

// otherInstallation returns the name of an installation of the same package under a different name, or "".
func (s *state) otherInstallation() string {
	for _, name := range s.history.OtherNames() {
		if s.history.Others[name].Last().Package == s.policy.Package() {
			return name
		}
	}
	return ""
}

// targets returns the namespaces that the operator should watch. Nil keeps the current ones, which is the result for a
// policy without an operatorGroup. A single empty string means all namespaces.
func (s *state) targets(ctx context.Context) ([]string, error) {
	switch group := s.policy.Spec.OperatorGroup; {
	case group == nil:
		return nil, nil
	case len(group.TargetNamespaces) > 0:
		return group.TargetNamespaces, nil
	case group.Selector == nil || len(group.Selector.MatchLabels)+len(group.Selector.MatchExpressions) == 0:
		return []string{""}, nil
	}
	selector := metav1.FormatLabelSelector(s.policy.Spec.OperatorGroup.Selector)
	list, err := s.Upgrader.Cluster.List(ctx, kube.NamespaceAddress(""), selector, nil)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, namespace := range list {
		names = append(names, namespace.GetName())
	}
	if names == nil {
		return nil, policy.Invalid("spec.operatorGroup.selector: no namespace has the labels %s", selector)
	}
	return names, nil
}

func (s *state) catalog() upgrade.Catalog {
	return upgrade.Catalog{Package: s.cache.listed, Load: s.bundle}
}

// installed returns the name of the running CSV, even if the catalog no longer lists it or cannot be read.
func (s *state) installed() string {
	var located string
	if s.at.Version != nil {
		located = s.at.Name
	}
	if s.revisions.base == nil {
		return located
	}
	return cmp.Or(s.revisions.origin().CSV, located, s.revisions.base.CSV, s.nameOf(s.revisions.base.Version))
}

// nameOf returns the CSV name for a version: from the catalog, else from the policy's status, else by convention.
func (s *state) nameOf(version string) string {
	if listed := s.cache.listed; listed != nil && listed.Locate(version).Name != "" {
		return listed.Locate(version).Name
	}
	if last := s.policy.Status.Installed; strings.HasSuffix(last, ".v"+version) {
		return last
	}
	return s.policy.Package() + ".v" + version
}

// installedBundle returns the bundle of the running CSV, or nil if the channel no longer has it or it cannot be
// loaded.
func (s *state) installedBundle(ctx context.Context) *bundle.Bundle {
	entry, err := s.channel.Entry(s.installed())
	if err != nil {
		return nil
	}
	return s.load(ctx, entry.Name)
}

// load returns a bundle. On failure it returns nil and records the error, so that the catalog is reported as
// unhealthy.
func (s *state) load(ctx context.Context, name string) *bundle.Bundle {
	b, err := s.bundle(ctx, name)
	if err != nil {
		s.catalogErr = err
	}
	return b
}
