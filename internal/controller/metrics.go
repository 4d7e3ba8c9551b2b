package controller

import (
	"context"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"opgrade.dev/opgrade/api/v1alpha1"
	"opgrade.dev/opgrade/internal/controller/policy"
	"opgrade.dev/opgrade/internal/controller/status"
	"opgrade.dev/opgrade/internal/kube"
)

// collector computes its gauges from the policies' status at each scrape, so a deleted policy leaves no stale series.
type collector struct {
	policies *policies
	elected  <-chan struct{}
	// flags are the gauges that are 1 for a policy whose status meets a condition, and otherwise 0.
	flags map[*prometheus.Desc]func(policyStatus) bool
	// pendingSince has a series only for a policy with a waiting upgrade.
	pendingSince *prometheus.Desc
}

type policyStatus = v1alpha1.OperatorPolicyStatus

func newCollector(policies *policies, elected <-chan struct{}) *collector {
	gauge := func(name, help string, more ...string) *prometheus.Desc {
		return prometheus.NewDesc(name, help, append([]string{"policy", "group", "operator", "severity"}, more...), nil)
	}
	pending := func(s policyStatus) bool { return s.Pending != nil }
	compliant := func(s policyStatus) bool { return s.Compliant == v1alpha1.Compliant }
	has := func(reason string) func(policyStatus) bool {
		return func(s policyStatus) bool {
			return slices.ContainsFunc(status.Problems(s), func(p status.Problem) bool { return p.Reason == reason })
		}
	}
	return &collector{
		policies: policies, elected: elected,
		flags: map[*prometheus.Desc]func(policyStatus) bool{
			gauge("opgrade_upgrades_pending", "1 if an upgrade waits, for whatever reason."): pending,
			gauge("opgrade_upgrades_held", "1 if a finding blocks the waiting upgrade."):     status.Held,
			gauge("opgrade_upgrades_failed", "1 if an approved upgrade has failed."):         has(status.UpgradeFailed),
			gauge("opgrade_policy_compliant", "1 if the policy is Compliant."):               compliant,
			gauge("opgrade_policy_invalid", "1 if the policy is invalid."):                   has(status.InvalidPolicy),
			gauge("opgrade_catalog_unavailable", "1 if the catalog cannot be used."):         has(status.CatalogUnavailable),
		},
		pendingSince: gauge("opgrade_upgrades_pending_since_timestamp_seconds",
			"When the first upgrade from the installed version was seen on offer.", "reason"),
	}
}

// Describe implements prometheus.Collector.
func (c *collector) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- c.pendingSince
	for description := range c.flags {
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
		key, s := policy.KeyOf(o), policy.StatusOf(o)
		sample := func(description *prometheus.Desc, value float64, more ...string) {
			labels := []string{
				key.Name, string(key.Group), s.ResolvedSubscriptionLabel,
				kube.Field[string](o.Object, "spec", "severity"),
			}
			labels = append(labels, more...)
			samples <- prometheus.MustNewConstMetric(description, prometheus.GaugeValue, value, labels...)
		}
		for description, holds := range c.flags {
			value := 0.0
			if holds(s) {
				value = 1
			}
			sample(description, value)
		}
		if s.Pending != nil && len(s.Offered) > 0 {
			// Newer releases may take the place of the waiting one, and must not make a stale upgrade look fresh.
			oldest := slices.MinFunc(s.Offered, func(a, b v1alpha1.OfferedCSV) int {
				return a.FirstSeen.Compare(b.FirstSeen.Time)
			})
			sample(c.pendingSince, float64(oldest.FirstSeen.Unix()), s.Pending.Reason)
		}
	}
}
