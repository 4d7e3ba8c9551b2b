# Each value has the meaning of the flag of `opgrade manifests` with the same name. The controller obeys the policies in
# the release's namespace. opgrade's commands look for them in opgrade-system, so install the chart there.

# The controller's image. A published chart names the published image by its digest.
image: localhost/opgrade:dev

# Whether to bind the controller to cluster-admin, which policies with spec.catalog need.
catalogs: false

# Whether to also reconcile Open Cluster Management's OperatorPolicy. Leave it off where OCM's own controller runs.
ocm: false

# Whether to add a ServiceMonitor and a PrometheusRule, which need the Prometheus Operator's CRDs.
alerts: false

# The API groups whose instances the controller may list. An empty list means every group, which includes Secrets.
instanceGroups: []
