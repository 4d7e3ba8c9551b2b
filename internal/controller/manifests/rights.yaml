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
  # What a policy keeps in place, or under mustnothave removes.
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
  # Approving a plan, deleting a stale one, and linking an unreferenced CSV.
  - apiGroups: [operators.coreos.com]
    resources: [installplans]
    verbs: [get, list, watch, patch, delete]
  - apiGroups: [operators.coreos.com]
    resources: [subscriptions/status]
    verbs: [patch]
  # Defaults and health.
  - apiGroups: [packages.operators.coreos.com]
    resources: [packagemanifests]
    verbs: [get]
  - apiGroups: [operators.coreos.com]
    resources: [catalogsources]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [list, watch]
  # The checks. OLM unpacks a bundle into a ConfigMap beside its catalog.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles, clusterrolebindings, roles, rolebindings]
    verbs: [list]
  {{- if .OCM }}
  # Templates.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [list, watch]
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
# A bundle may grant its operator anything, and RBAC lets nobody grant more than they have.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: opgrade-catalogs
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, name: opgrade, namespace: {{ quote .Namespace }}}]
{{- end }}
