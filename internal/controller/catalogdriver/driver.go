package catalogdriver

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"opgrade.dev/opgrade/internal/controller/driver"
	"opgrade.dev/opgrade/internal/controller/policy"
	"opgrade.dev/opgrade/internal/release/history"
	"opgrade.dev/opgrade/internal/source/oci"
	"opgrade.dev/opgrade/internal/upgrade"
)

// Options configure the driver.
type Options struct {
	// Upgrader must keep its state in the controller's namespace.
	Upgrader *upgrade.Upgrader
	// Poll is how often the driver checks an operator and its catalog. A slow catalog is read less often.
	Poll time.Duration
	// Registries says how to reach the registries of catalogs and bundles.
	Registries oci.Connection
	// Timeout is how long a release has to become healthy. Zero is upgrade.DefaultTimeout.
	Timeout time.Duration
}

// Driver is the driver.Driver for catalogs.
type Driver struct {
	Options
	caches   policyCaches
	catalogs sharedCatalogs
	// discovered is the last discovery of the cluster's APIs by any pass.
	discovered atomic.Pointer[discovery]
}

// New returns a driver.
func New(options Options) *Driver { return &Driver{Options: options} }

// Resolve implements driver.Driver. It rejects a policy that names a service account, because ignoring the field would
// install the operator with more permissions than the author intended.
func (d *Driver) Resolve(_ context.Context, p *policy.Policy) error {
	switch group := p.Spec.OperatorGroup; {
	case p.Namespace() == "":
		return policy.Invalid("spec.subscription.namespace: is required with spec.catalog")
	case group != nil && group.ServiceAccountName != "":
		return policy.Invalid("spec.operatorGroup.serviceAccountName: " +
			"with spec.catalog the controller installs with its own permissions; remove the field")
	}
	return nil
}

// Observe implements driver.Driver.
func (d *Driver) Observe(ctx context.Context, p *policy.Policy) (driver.Observation, error) {
	record, err := d.readHistory(ctx, p.Package())
	if apierrors.IsForbidden(err) {
		return driver.Observation{}, fmt.Errorf(
			"a policy with a catalog needs the permissions of `opgrade manifests --catalogs`: %w", err)
	} else if err != nil {
		return driver.Observation{}, err
	}
	s := &state{
		Driver: d, policy: p, cache: d.caches.of(p), history: record,
		revisions: newRevisions(record.Log),
	}
	if p.Rules.MustNotHave {
		return s.observeRemoval(), nil
	}
	if err := s.readState(ctx); err != nil {
		return driver.Observation{}, err
	}
	seen := driver.Observation{Recheck: d.Poll}
	subscription, err := s.propose(ctx, &seen)
	seen.Installed, seen.Failed, seen.Newer = s.installed(), s.failed(), s.newer()
	seen.Conditions = []driver.Condition{
		subscription, s.checkCSV(), s.checkDeployments(),
		driver.CheckCatalog(p, s.catalogErr), driver.CheckDeprecations(p, s.deprecations()),
	}
	return seen, err
}

// readHistory reads an installation's state. Every policy does so at every poll, so the other installations' revisions
// are listed only if this one has none, when the package may be installed under another name.
func (d *Driver) readHistory(ctx context.Context, installation string) (history.State, error) {
	log, err := d.Upgrader.History.Log(ctx, installation)
	switch {
	case err != nil:
		return history.State{}, err
	case len(log) == 0 || strings.HasPrefix(installation, history.HelmPrefix):
		return d.Upgrader.History.State(ctx, installation)
	}
	return d.Upgrader.History.StateOf(ctx, log)
}
