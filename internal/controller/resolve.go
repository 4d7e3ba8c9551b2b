package controller

import (
	"context"

	"opgrade.dev/opgrade/internal/controller/driver"
	"opgrade.dev/opgrade/internal/controller/policy"
	"opgrade.dev/opgrade/internal/kube"
)

// limitedDriver is a driver with its own limit on concurrent Observe calls, so that a slow driver does not delay the other.
type limitedDriver struct {
	driver.Driver
	// slots is a semaphore with one slot for each concurrent Observe call.
	slots chan struct{}
}

func newLimitedDriver(d driver.Driver) *limitedDriver {
	return &limitedDriver{Driver: d, slots: make(chan struct{}, observers)}
}

// resolve decodes a policy, chooses its driver, and has the driver fill in the defaults. Even on error it returns as
// much of the policy as could be read.
func (r *reconciler) resolve(ctx context.Context, o *kube.Object) (*policy.Policy, *limitedDriver, error) {
	p, err := policy.Decode(ctx, o, r.lookupFor(policy.KeyOf(o)))
	if err != nil {
		return p, nil, err
	}
	chosen := r.olm
	if p.Spec.Catalog != nil {
		chosen = r.catalogs
	}
	if err = chosen.Resolve(ctx, p); err == nil {
		err = p.ValidateResolved()
	}
	p.Rules.Invalid = err != nil
	return p, chosen, err
}
