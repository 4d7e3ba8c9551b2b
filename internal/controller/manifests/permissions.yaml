apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: opgrade
  namespace: {{ quote .Namespace }}
rules:
  - apiGroups: [opgrade.dev{{ if .OCM }}, policy.open-cluster-management.io{{ end }}]
    resources: [operatorpolicies]
    verbs: [get, list, watch]
  - apiGroups: [opgrade.dev{{ if .OCM }}, policy.open-cluster-management.io{{ end }}]
    resources: [operatorpolicies/status]
    verbs: [update]
  - apiGroups: ["", events.k8s.io]
    resources: [events]
    verbs: [create, patch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [opgrade-controller]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: opgrade
rules:
  # The objects that a policy creates and updates, or that a mustnothave policy deletes.
  - apiGroups: [operators.coreos.com]
    resources: [subscriptions, operatorgroups]
    verbs: [list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [list, watch, create]
  - apiGroups: [operators.coreos.com]
    resources: [clusterserviceversions]
    verbs: [get, list, watch, delete]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list, watch, delete]
  # To approve an InstallPlan, delete a stale one, and link a Subscription to an unreferenced CSV.
  - apiGroups: [operators.coreos.com]
    resources: [installplans]
    verbs: [get, list, watch, patch, delete]
  - apiGroups: [operators.coreos.com]
    resources: [subscriptions/status]
    verbs: [patch]
  # To read a package's defaults and an operator's health.
  - apiGroups: [packages.operators.coreos.com]
    resources: [packagemanifests]
    verbs: [get]
  - apiGroups: [operators.coreos.com]
    resources: [catalogsources]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [list, watch]
  # To run the checks. OLM unpacks each bundle into a ConfigMap in its catalog's namespace.
  - apiGroups: [""]
    resources: [configmaps, serviceaccounts, services]
    verbs: [get]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles, clusterrolebindings, roles, rolebindings]
    verbs: [list]
  # To find the workloads that run as a service account which an upgrade deletes.
  - apiGroups: ["", apps, batch]
    resources: [pods, statefulsets, daemonsets, jobs, cronjobs]
    verbs: [list]
  # To create an upgrade's pods in a dry run, which RBAC does not tell from a real write, and to explain a refusal.
  - apiGroups: [""]
    resources: [pods]
    verbs: [create]
  - apiGroups: [""]
    resources: [namespaces, resourcequotas]
    verbs: [get]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    verbs: [get]
  {{- if .OCM }}
  # For the templates in Open Cluster Management's policies.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list]
  - apiGroups: [cluster.open-cluster-management.io]
    resources: [clusterclaims]
    verbs: [get]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: opgrade-instances
rules:
  - apiGroups: {{ quote .InstanceGroups }}
    resources: ["*"]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: opgrade
  namespace: {{ quote .Namespace }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: opgrade}
subjects: [{kind: ServiceAccount, name: opgrade, namespace: {{ quote .Namespace }}}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: opgrade
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: opgrade}
subjects: [{kind: ServiceAccount, name: opgrade, namespace: {{ quote .Namespace }}}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: opgrade-instances
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: opgrade-instances}
subjects: [{kind: ServiceAccount, name: opgrade, namespace: {{ quote .Namespace }}}]
{{- if .Catalogs }}
---
# A bundle may grant its operator anything, and RBAC only lets the controller grant permissions that it has.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: opgrade-catalogs
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, name: opgrade, namespace: {{ quote .Namespace }}}]
{{- end }}
