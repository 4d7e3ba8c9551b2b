apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: opgrade
  namespace: {{ quote .Namespace }}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: opgrade}
  endpoints:
    - port: metrics
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: opgrade
  namespace: {{ quote .Namespace }}
spec: {{ include "alerts.yaml" }}
