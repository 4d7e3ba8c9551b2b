package controller

import (
	"context"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"opgrade.dev/opgrade/api/v1alpha1"
	"opgrade.dev/opgrade/internal/check"
	"opgrade.dev/opgrade/internal/controller/policy"
	"opgrade.dev/opgrade/internal/kube"
)

// collector computes its gauges from the policies' status at each scrape, so a deleted policy leaves no stale series.
type collector struct {
	policies *policies
	elected  <-chan struct{}
	gauges   map[*prometheus.Desc]func(status map[string]any) bool
}

func newCollector(policies *policies, elected <-chan struct{}) *collector {
	gauge := func(name, help string) *prometheus.Desc {
		return prometheus.NewDesc(name, help, []string{"policy", "group", "operator", "severity"}, nil)
	}
	return &collector{policies: policies, elected: elected, gauges: map[*prometheus.Desc]func(map[string]any) bool{
		gauge("opgrade_upgrades_pending", "1 if an upgrade waits, for whatever reason."): func(status map[string]any) bool {
			return status["pending"] != nil
		},
		gauge("opgrade_upgrades_held", "1 if a finding blocks the waiting upgrade."): func(status map[string]any) bool {
			blocks := func(finding map[string]any) bool { return finding["severity"] == string(check.Block) }
			return slices.ContainsFunc(kube.Maps(status, "pending", "findings"), blocks)
		},
		gauge("opgrade_upgrades_failed", "1 if an approved upgrade has failed."): func(status map[string]any) bool {
			return status["failed"] != nil
		},
		gauge("opgrade_policy_compliant", "1 if the policy is Compliant."): func(status map[string]any) bool {
			return status["compliant"] == string(v1alpha1.Compliant)
		},
	}}
}

// Describe implements prometheus.Collector.
func (c *collector) Describe(descriptions chan<- *prometheus.Desc) {
	for description := range c.gauges {
		descriptions <- description
	}
}

// Collect implements prometheus.Collector. Only the leader reports, so that a sum over replicas counts each policy
// once.
func (c *collector) Collect(samples chan<- prometheus.Metric) {
	select {
	case <-c.elected:
	default:
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	all, _ := c.policies.list(ctx) // A cache that is not ready has no policies to report.
	for _, o := range all {
		key, status := policy.KeyOf(o), kube.Map(o.Object, "status")
		labels := []string{
			key.Name, string(key.Group),
			kube.Field[string](status, "resolvedSubscriptionLabel"), kube.Field[string](o.Object, "spec", "severity"),
		}
		for description, holds := range c.gauges {
			value := 0.0
			if holds(status) {
				value = 1
			}
			samples <- prometheus.MustNewConstMetric(description, prometheus.GaugeValue, value, labels...)
		}
	}
}
