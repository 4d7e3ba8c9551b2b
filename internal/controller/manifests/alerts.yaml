# A Prometheus rule file. Each expression drops the labels of the controller's pod, so that a new leader does not
# start an alert again.
groups:
  - name: opgrade
    rules:
      - alert: OpgradeUpgradeHeld
        expr: max by (namespace, group, policy, operator) (opgrade_upgrades_held) == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: A check holds an operator's upgrade.
          description: >-
            A check blocks the upgrade of {{ $labels.operator }} under the policy {{ $labels.policy }}.
            `opgrade pending` shows the findings and their fixes.
      - alert: OpgradeUpgradeFailed
        expr: max by (namespace, group, policy, operator) (opgrade_upgrades_failed) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: An operator's upgrade has failed.
          description: >-
            An approved upgrade of {{ $labels.operator }} under the policy {{ $labels.policy }} did not succeed.
            `opgrade pending` shows the cause.
      - alert: OpgradeUpgradeStale
        expr: >-
          time() - min by (namespace, group, policy, operator) (
            opgrade_upgrades_pending_since_timestamp_seconds{reason!~"VersionNotAllowed|MinAgeNotReached"}
          ) > 14 * 24 * 3600
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: An operator's upgrade has waited for more than 14 days.
          description: >-
            An upgrade of {{ $labels.operator }} has been on offer for {{ $value | humanizeDuration }}.
            `opgrade pending` shows what it waits for.
      - alert: OpgradePolicyInvalid
        expr: max by (namespace, group, policy, operator) (opgrade_policy_invalid) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: An OperatorPolicy is invalid.
          description: >-
            The policy {{ $labels.policy }} is invalid, so it approves nothing.
            `opgrade pending` shows the field to correct.
      - alert: OpgradeCatalogUnavailable
        expr: max by (namespace, group, policy, operator) (opgrade_catalog_unavailable) == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: An operator's catalog cannot be used.
          description: >-
            The policy {{ $labels.policy }} cannot use its catalog, so it sees no upgrade of {{ $labels.operator }}.
            `opgrade pending` shows the error.
      - alert: OpgradeMetricsAbsent
        expr: absent(opgrade_policy_compliant)
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: No metrics arrive from the opgrade controller.
          description: >-
            The controller is down, is not scraped or has no policy, so none of its other alerts can fire.
