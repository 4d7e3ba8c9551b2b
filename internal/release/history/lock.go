package history

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/user"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcoordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/utils/ptr"

	"opgrade.dev/opgrade/internal/kube"
	"opgrade.dev/opgrade/internal/kube/cluster"
	"opgrade.dev/opgrade/internal/release/plan"
)

const (
	leaseDuration = 25 * time.Second
	renewEvery    = 3 * time.Second
	// leaseMargin is how long before its Lease expires a run stops working, so that its last requests end before the
	// next run starts.
	leaseMargin = 5 * time.Second
	// observeEvery is how often a run reads another run's Lease to find out whether the Lease is still being renewed.
	observeEvery = 250 * time.Millisecond
)

// ErrLockLost is the cause with which a lock's context is cancelled when another run may have taken the lock.
var ErrLockLost = errors.New("the lock was lost, so this run stopped; run the command again to finish")

// HeldError says that another run has the lock.
type HeldError struct {
	Installation, Holder string
	// Remaining is how long the lock lasts unless it is renewed.
	Remaining time.Duration
}

func (e HeldError) Error() string {
	return fmt.Sprintf("%s is locked by %s; wait for that run to finish, or, if it was killed, %s for its lock to expire",
		e.Installation, e.Holder, (e.Remaining + time.Second - 1).Truncate(time.Second))
}

// lock is one run's claim on an installation's Lease.
type lock struct {
	store        Store
	leases       typedcoordinationv1.LeaseInterface
	installation string
	holder       string
}

// Lock takes an installation's Lease and keeps renewing it. The returned context is cancelled if the lock is lost. If
// another run seems to have abandoned its Lease, Lock waits for the Lease's duration and reports the wait to progress.
func (s Store) Lock(
	ctx context.Context, installation string, progress plan.Progress,
) (held context.Context, unlock func(), err error) {
	leases := s.Cluster.Typed.CoordinationV1().Leases(s.Namespace)
	l := lock{store: s, leases: leases, installation: installation, holder: holder()}
	taken, err := l.acquire(ctx, progress)
	if errors.As(err, new(HeldError)) {
		return nil, nil, err
	} else if err != nil {
		return nil, nil, fmt.Errorf("locking %s: %w", installation, err)
	}
	held, end := context.WithCancelCause(ctx)
	renewing, stop := context.WithCancel(context.WithoutCancel(ctx))
	done := make(chan struct{})
	go func() {
		defer close(done)
		end(l.renew(renewing, taken))
	}()
	return held, func() {
		stop()
		<-done
		l.release(context.WithoutCancel(ctx))
	}, nil
}

func (s Store) createNamespace(ctx context.Context) error {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.Namespace}}
	_, err := s.Cluster.Typed.CoreV1().Namespaces().Create(ctx, namespace, metav1.CreateOptions{
		FieldManager: kube.Manager,
	})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

// holder returns a holder identity that people can read. Its random suffix distinguishes two runs in one process.
func holder() string {
	name := "unknown"
	if u, err := user.Current(); err == nil {
		name = u.Username
	}
	host, _ := os.Hostname()
	return fmt.Sprintf("%s@%s (pid %d, run %s)", name, host, os.Getpid(), rand.Text()[:6])
}

func (l lock) name() string { return "opgrade." + l.installation }

func (l lock) mine(lease *coordinationv1.Lease) bool {
	return ptr.Deref(lease.Spec.HolderIdentity, "") == l.holder
}

// acquire takes the Lease, and returns the local time from which the Lease's duration counts.
//
// The holder's clock may differ from the local one, so an old renewal time never justifies a takeover. The Lease is
// taken over only after this run has seen it stay unchanged for its whole duration, as in client-go's leader election.
func (l lock) acquire(ctx context.Context, progress plan.Progress) (time.Time, error) {
	var observed, abandoned string // These are resource versions of the other run's Lease.
	var since time.Time
	for {
		var now time.Time
		other, err := cluster.Ask(ctx, func() (*coordinationv1.Lease, error) {
			now = time.Now()
			return l.tryToTake(ctx, abandoned)
		})
		if other == nil {
			return now, err
		}
		duration := time.Duration(ptr.Deref(other.Spec.LeaseDurationSeconds, 0)) * time.Second
		held := HeldError{Installation: l.installation, Holder: *other.Spec.HolderIdentity, Remaining: duration}
		switch {
		case observed == "":
			if age := time.Since(ptr.Deref(other.Spec.RenewTime, metav1.MicroTime{}).Time); age >= 0 && age < duration {
				held.Remaining -= age
				return now, held
			}
			observed, since = other.ResourceVersion, time.Now()
			progress.Report(fmt.Sprintf("Waiting %s to be sure that %s no longer uses its lock", duration, held.Holder), "")
		case other.ResourceVersion != observed:
			return now, held
		case now.Sub(since) >= duration:
			abandoned = observed
			continue
		}
		select {
		case <-ctx.Done():
			return now, ctx.Err()
		case <-time.After(observeEvery):
		}
	}
}

// tryToTake calls take, and calls it again if the state namespace had to be created or another run was quicker.
func (l lock) tryToTake(ctx context.Context, abandoned string) (other *coordinationv1.Lease, err error) {
	if other, err = l.take(ctx, abandoned); apierrors.IsNotFound(err) {
		if err = l.store.createNamespace(ctx); err == nil {
			other, err = l.take(ctx, abandoned)
		}
	}
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
		return l.take(ctx, abandoned)
	}
	return other, err
}

// take writes the Lease if it is free, or if its resource version is still the one given as `abandoned`. Otherwise it
// returns the other run's Lease.
func (l lock) take(ctx context.Context, abandoned string) (other *coordinationv1.Lease, err error) {
	now := metav1.NowMicro()
	spec := coordinationv1.LeaseSpec{
		HolderIdentity: &l.holder, LeaseDurationSeconds: new(int32(leaseDuration.Seconds())), AcquireTime: &now,
		RenewTime: &now,
	}
	lease, err := l.leases.Get(ctx, l.name(), metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		meta := metav1.ObjectMeta{Name: l.name(), Labels: map[string]string{kube.InstallationLabel: l.installation}}
		_, err = l.leases.Create(ctx, &coordinationv1.Lease{ObjectMeta: meta, Spec: spec}, metav1.CreateOptions{})
		return nil, err
	case err != nil:
		return nil, err
	case !l.mine(lease) && ptr.Deref(lease.Spec.HolderIdentity, "") != "" && lease.ResourceVersion != abandoned:
		return lease, nil
	}
	lease.Spec = spec
	_, err = l.leases.Update(ctx, lease, metav1.UpdateOptions{})
	return nil, err
}

// renew renews the Lease until ctx ends, and then returns the context's error. It returns ErrLockLost if another run
// has taken the Lease, or if no renewal succeeded in time.
func (l lock) renew(ctx context.Context, renewed time.Time) error {
	for {
		safe, cancel := context.WithDeadline(ctx, renewed.Add(leaseDuration-leaseMargin))
		next, err := l.renewOnce(safe)
		cancel()
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err == nil:
			renewed = next
		case errors.Is(err, ErrLockLost) || time.Since(renewed) >= leaseDuration-leaseMargin:
			return ErrLockLost
		}
	}
}

func (l lock) renewOnce(ctx context.Context) (time.Time, error) {
	select {
	case <-ctx.Done():
		return time.Time{}, ctx.Err()
	case <-time.After(renewEvery):
	}
	now := metav1.NowMicro()
	lease, err := l.leases.Get(ctx, l.name(), metav1.GetOptions{})
	if apierrors.IsNotFound(err) || err == nil && !l.mine(lease) {
		return time.Time{}, ErrLockLost
	} else if err != nil {
		return time.Time{}, err
	}
	lease.Spec.RenewTime = &now
	_, err = l.leases.Update(ctx, lease, metav1.UpdateOptions{})
	return now.Time, err
}

// release deletes the Lease. It ignores errors, because a Lease that is left behind expires.
func (l lock) release(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, renewEvery)
	defer cancel()
	_ = cluster.RetryOnConflict(ctx, func() error {
		lease, err := l.leases.Get(ctx, l.name(), metav1.GetOptions{})
		if err != nil || !l.mine(lease) {
			return err
		}
		return l.leases.Delete(ctx, l.name(), metav1.DeleteOptions{
			Preconditions: &metav1.Preconditions{ResourceVersion: &lease.ResourceVersion},
		})
	})
}
