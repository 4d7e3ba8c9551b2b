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

	"opgrade.dev/opgrade/internal/cluster"
	"opgrade.dev/opgrade/internal/release"
)

const (
	leaseDuration = 25 * time.Second
	renewEvery    = 3 * time.Second
	// A holder stops this long before its Lease expires, which allows for clocks that differ.
	leaseMargin = 5 * time.Second
)

// ErrLockLost is the cause with which a lock's context ends when another run may have the lock.
var ErrLockLost = errors.New("the lock was lost, so this run stopped; run the command again to finish")

// HeldError says that another run has the lock.
type HeldError struct {
	Installation, Holder string
	Expires              time.Time
}

func (e HeldError) Error() string {
	return fmt.Sprintf("%s is locked by %s; wait for that run to finish, or, if it was killed, %s for its lock to expire",
		e.Installation, e.Holder, time.Until(e.Expires).Truncate(time.Second)+time.Second)
}

type lock struct {
	leases       typedcoordinationv1.LeaseInterface
	installation string
	holder       string
}

// Lock takes an installation's Lease and keeps renewing it. The context ends if the lock is lost.
func (s Store) Lock(ctx context.Context, installation string) (held context.Context, unlock func(), err error) {
	l := lock{leases: s.Cluster.Typed.CoordinationV1().Leases(s.Namespace), installation: installation, holder: holder()}
	var lease *coordinationv1.Lease
	err = cluster.Retry(ctx, func() error {
		if lease, err = l.take(ctx); apierrors.IsNotFound(err) {
			if err = s.createNamespace(ctx); err == nil {
				lease, err = l.take(ctx)
			}
		}
		if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
			lease, err = l.take(ctx) // Someone was quicker; this finds out who.
		}
		return err
	})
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
		end(l.renew(renewing, lease))
	}()
	return held, func() {
		stop()
		<-done
		l.release(context.WithoutCancel(ctx))
	}, nil
}

func (s Store) createNamespace(ctx context.Context) error {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.Namespace}}
	_, err := s.Cluster.Typed.CoreV1().Namespaces().Create(ctx, namespace, metav1.CreateOptions{FieldManager: release.Manager})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

// holder is for people to read; the random end tells two runs in one process apart.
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

func (l lock) take(ctx context.Context) (*coordinationv1.Lease, error) {
	now := metav1.NowMicro()
	spec := coordinationv1.LeaseSpec{HolderIdentity: &l.holder, LeaseDurationSeconds: new(int32(leaseDuration.Seconds())), AcquireTime: &now, RenewTime: &now}
	lease, err := l.leases.Get(ctx, l.name(), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		meta := metav1.ObjectMeta{Name: l.name(), Labels: map[string]string{release.InstallationLabel: l.installation}}
		return l.leases.Create(ctx, &coordinationv1.Lease{ObjectMeta: meta, Spec: spec}, metav1.CreateOptions{})
	} else if err != nil {
		return nil, err
	}
	if other := lease.Spec; !l.mine(lease) && ptr.Deref(other.HolderIdentity, "") != "" && other.RenewTime != nil {
		if expires := other.RenewTime.Add(time.Duration(ptr.Deref(other.LeaseDurationSeconds, 0)) * time.Second); now.Time.Before(expires) {
			return nil, HeldError{Installation: l.installation, Holder: *other.HolderIdentity, Expires: expires}
		}
	}
	lease.Spec = spec
	return l.leases.Update(ctx, lease, metav1.UpdateOptions{})
}

// renew returns ErrLockLost, or the context's error once told to stop.
func (l lock) renew(ctx context.Context, lease *coordinationv1.Lease) error {
	for renewed := lease.Spec.RenewTime.Time; ; {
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

// release gives up quietly: a Lease that is left behind expires.
func (l lock) release(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, renewEvery)
	defer cancel()
	_ = cluster.Insist(ctx, func() error {
		lease, err := l.leases.Get(ctx, l.name(), metav1.GetOptions{})
		if err != nil || !l.mine(lease) {
			return err
		}
		return l.leases.Delete(ctx, l.name(), metav1.DeleteOptions{Preconditions: &metav1.Preconditions{ResourceVersion: &lease.ResourceVersion}})
	})
}
