package instance

import (
	"errors"
	"fmt"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/runtime/schema"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
)

// metrics are one wrapper's series in controller-runtime's registry, which the manager serves.
type metrics struct {
	instances        *prometheus.GaugeVec
	migrated, failed prometheus.Counter
}

func newMetrics(kind schema.GroupKind, identity string) (metrics, error) {
	labels := prometheus.Labels{"kind": kind.String(), "operator": identity}
	instances, instancesErr := register(prometheus.NewGaugeVec(prometheus.GaugeOpts{
		Name:        "opgrade_instances",
		Help:        "Instances that the operator sees, by the reason of their UpToDate condition, or ForeignOwner.",
		ConstLabels: labels,
	}, []string{"reason"}))
	migrations, migrationsErr := register(prometheus.NewCounterVec(prometheus.CounterOpts{
		Name:        "opgrade_instance_migrations_total",
		Help:        "Attempts to migrate an instance, by result.",
		ConstLabels: labels,
	}, []string{"result"}))
	if err := errors.Join(instancesErr, migrationsErr); err != nil {
		return metrics{}, fmt.Errorf("register metrics: %w", err)
	}
	instances.Reset() // An earlier wrapper's instances are about to be counted again.
	return metrics{
		instances: instances,
		migrated:  migrations.WithLabelValues("succeeded"),
		failed:    migrations.WithLabelValues("failed"),
	}, nil
}

// register registers a collector, or returns the equivalent one that an earlier wrapper registered. That happens when a
// test starts its operator twice.
func register[C prometheus.Collector](collector C) (C, error) {
	err := ctrlmetrics.Registry.Register(collector)
	if twice, ok := errors.AsType[prometheus.AlreadyRegisteredError](err); ok {
		if earlier, ok := twice.ExistingCollector.(C); ok {
			return earlier, nil
		}
	}
	return collector, err
}

// move moves one instance from one reason's count to another's. An empty reason means that the instance is not counted.
func (m metrics) move(from, to string) {
	if from == to {
		return
	}
	if from != "" {
		m.instances.WithLabelValues(from).Dec()
	}
	if to != "" {
		m.instances.WithLabelValues(to).Inc()
	}
}
