package instance_test

import (
	"net/http"
	"strings"
	"sync"
	"testing"

	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"opgrade.dev/opgrade/instance"
	"opgrade.dev/opgrade/internal/sandbox/sandboxtest"
	"opgrade.dev/opgrade/internal/testutil/expect"
	"opgrade.dev/opgrade/migration"
)

const managedBy = "app.kubernetes.io/managed-by"

// metric returns the value of one of the lab's series, by the value of its own label.
func (l *lab) metric(name, value string) float64 {
	families, err := ctrlmetrics.Registry.Gather()
	expect.NoError(l.t, err)
	for _, family := range families {
		for _, series := range family.GetMetric() {
			labels := map[string]bool{}
			for _, label := range series.GetLabel() {
				labels[label.GetValue()] = true
			}
			if family.GetName() == name && labels[l.identity()] && labels[value] {
				return series.GetGauge().GetValue() + series.GetCounter().GetValue()
			}
		}
	}
	return 0
}

// https://github.com/jaegertracing/jaeger-operator/issues/567
func TestLoserOfAClaimStepsBack(t *testing.T) {
	l := newLab(t)
	l.create("a", "1.0.0", v1Spec)
	op := l.operator()
	var once sync.Once
	op.intercept = func(send func() (*http.Response, error)) (*http.Response, error) {
		once.Do(func() { l.patch("a", "metadata: {labels: {opgrade.dev/owner: elsewhere.operator}}") })
		return send()
	}
	op.start(instance.Options{Version: "3.0.0"}).drain()
	expect.NoError(t, differ("owner", "elsewhere.operator", l.get("a").GetLabels()[migration.OwnerLabel]))
	expect.NoError(t, differ("shown", nil, op.saw("a")))
	expect.NoError(t, differ("failures", 0, l.metric("opgrade_instance_migrations_total", "failed")))
	l.await("a", v1())

	l.patch("a", "metadata: {labels: {opgrade.dev/owner: "+l.identity()+"}}")
	l.await("a", v3().current())
}

func TestOwnership(t *testing.T) {
	t.Parallel()
	const us = "ns.operator"
	long := strings.Repeat("n", 63) + ".operator"
	type labels = map[string]string
	for name, c := range map[string]struct {
		options       instance.Options
		before, after labels
		foreign       bool
	}{
		"is mirrored":            {after: labels{migration.OwnerLabel: us, managedBy: us}},
		"spares Helm's label":    {before: labels{managedBy: "Helm"}, after: labels{migration.OwnerLabel: us, managedBy: "Helm"}},
		"counts managed-by":      {before: labels{managedBy: "ns.other"}, after: labels{managedBy: "ns.other"}, foreign: true},
		"takes another label":    {options: instance.Options{OwnerLabel: "example.com/by"}, after: labels{"example.com/by": us, managedBy: us}},
		"claims nothing if off":  {options: instance.Options{DisableOwnership: true}},
		"ignores owners if off":  {options: instance.Options{DisableOwnership: true}, before: labels{managedBy: "ns.other"}, after: labels{managedBy: "ns.other"}},
		"allows a long identity": {options: instance.Options{Identity: long}, after: labels{migration.OwnerLabel: migration.OwnerValue(long), managedBy: migration.OwnerValue(long)}},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t)
			o := l.manifest("a", "1.0.0", v1Spec)
			o.SetLabels(c.before)
			expect.NoError(t, l.client.Create(t.Context(), o))
			if c.options.Version = "3.0.0"; c.options.Identity == "" {
				c.options.Identity = us
			}
			op := l.operator().start(c.options)
			op.drain()
			expect.NoError(t, differ("labels", c.after, l.get("a").GetLabels()))
			expect.NoError(t, differ("reconciled", !c.foreign, len(op.saw("a")) > 0))
		})
	}
}

func TestMetricsAndEvents(t *testing.T) {
	l := newLab(t)
	l.create("a", "1.0.0", v1Spec)
	l.create("b", "1.0.0", "{managementState: unmanaged}")
	l.create("c", "1.0.0", "{port: bad}")
	l.start("3.0.0")
	count := func(want ...float64) {
		t.Helper()
		sandboxtest.Eventually(t, func() error {
			return differ("current, unmanaged, failed and migrated", want, []float64{
				l.metric("opgrade_instances", "Current"), l.metric("opgrade_instances", "Unmanaged"),
				l.metric("opgrade_instances", "MigrationFailed"), l.metric("opgrade_instance_migrations_total", "succeeded"),
			})
		})
	}
	count(1, 1, 1, 1)
	if l.metric("opgrade_instance_migrations_total", "failed") == 0 {
		t.Error("no failure was counted")
	}
	if note := l.awaitEvent("a", "Migrated").Note; !strings.Contains(note, "from 1.0.0 to 3.0.0") || !strings.Contains(note, "rename colour") {
		t.Errorf("event: %s", note)
	}
	expect.NoError(t, differ("event", "Normal", l.awaitEvent("b", "Unmanaged").Type))

	l.patch("b", "spec: {managementState: null}")
	expect.NoError(t, l.client.Delete(t.Context(), l.object("c")))
	count(2, 0, 0, 2)
}
