package olmdriver

import (
	"context"
	"errors"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"opgrade.dev/opgrade/internal/approval/installplan"
	"opgrade.dev/opgrade/internal/controller/driver"
	"opgrade.dev/opgrade/internal/controller/policy"
	"opgrade.dev/opgrade/internal/kube/cluster"
)

// manifestRecheck is how often an otherwise idle policy rereads its PackageManifest, which cannot be watched.
const manifestRecheck = 10 * time.Minute

// Options configure the driver.
type Options struct {
	Cluster *cluster.Client
	// DefaultNamespace is where an operator is installed if neither its policy nor its package names a namespace.
	DefaultNamespace string
	// Recheck is how often unwatched objects are polled. It is also how long OLM is given to fix an unreferenced CSV.
	Recheck time.Duration
}

// Driver is the driver.Driver for OLM.
type Driver struct {
	Options
	host   driver.Host
	caches *caches
	writer client.Client
	live   client.Reader
	// creatingGroup prevents two policies from each creating an OperatorGroup in the same namespace.
	creatingGroup sync.Mutex
}

// New returns a driver that lasts as long as the manager. OLM may be installed later, or never.
func New(ctx context.Context, mgr manager.Manager, host driver.Host, options Options) (*Driver, error) {
	caches, err := newCaches(ctx, mgr, options.Cluster.Dynamic, host)
	if err != nil {
		return nil, err
	}
	live := driver.Retrying{Reader: mgr.GetAPIReader()}
	return &Driver{Options: options, host: host, caches: caches, writer: mgr.GetClient(), live: live}, nil
}

// Observe implements driver.Driver.
func (d *Driver) Observe(ctx context.Context, p *policy.Policy) (driver.Observation, error) {
	s, err := d.readState(ctx, p)
	if errors.Is(err, installplan.ErrNoOLM) {
		return withoutOLM(p), nil
	}
	if err != nil {
		return driver.Observation{}, err
	}
	seen := driver.Observation{Installed: s.running(), Recheck: manifestRecheck}
	var verdicts []verdict
	switch {
	case p.Rules.MustNotHave:
		verdicts = s.checkRemoval()
	case s.copy != nil:
		verdicts, seen.Recheck = s.checkCopy(), d.Recheck
	default:
		if verdicts, err = d.checkInstallation(ctx, s, &seen); err != nil {
			return driver.Observation{}, err
		}
	}
	for _, v := range verdicts {
		if v.Type != "" {
			seen.Conditions = append(seen.Conditions, v.Condition)
		}
		for _, w := range v.writes {
			seen.Repairs = append(seen.Repairs, d.action(s, w))
		}
	}
	return seen, nil
}

func withoutOLM(p *policy.Policy) driver.Observation {
	c := driver.Condition{
		Type: driver.Subscription, Verdict: driver.Bad, Reason: "OLMNotInstalled",
		Message: "OLM is not installed; install it with `opgrade olm apply VERSION`, or set spec.catalog to do without it",
	}
	if p.Rules.MustNotHave {
		c.Verdict, c.Message = driver.Good, "OLM is not installed, so neither is the operator"
	}
	return driver.Observation{Conditions: []driver.Condition{c}}
}

// checkInstallation returns the verdicts for a musthave policy, and fills in the rest of the observation in seen.
func (d *Driver) checkInstallation(ctx context.Context, s *state, seen *driver.Observation) ([]verdict, error) {
	group, err := d.checkGroup(ctx, s)
	if err != nil {
		return nil, err
	}
	groupReady := group.Verdict == driver.Good || len(group.writes) > 0
	subscription := s.checkSubscription(d.storedSubscription(ctx, s), groupReady)
	if len(subscription.writes) == 0 {
		subscription, seen.Intervention = s.relink(subscription, d.Recheck)
	}
	var refresh verdict
	if seen.Offer, err = d.offer(ctx, s); err != nil {
		return nil, err
	}
	refresh.writes = s.refresh(&seen.Offer)
	seen.Failed, seen.Newer = s.failed(), s.newer()

	if seen.Intervention != nil {
		seen.Recheck = max(seen.Intervention.Sub(s.now), time.Second)
	} else if s.csv() == nil {
		seen.Recheck = d.Recheck // A copied CSV may appear, and copies are not watched.
	}
	return append(append(s.checkNamespace(), group, subscription, refresh), s.checkOperator()...), nil
}
