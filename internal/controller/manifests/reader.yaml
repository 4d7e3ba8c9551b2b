apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: opgrade-reader
rules:
  # These rules are for opgrade check.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles, clusterrolebindings, roles, rolebindings]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [serviceaccounts, services, configmaps]
    verbs: [get, list]
  - apiGroups: [apps]
    resources: [deployments, statefulsets, daemonsets]
    verbs: [get, list]
  - apiGroups: [batch]
    resources: [jobs, cronjobs]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    verbs: [get, list]
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    verbs: [get, list]
  - apiGroups: {{ quote .InstanceGroups }}
    resources: ["*"]
    verbs: [list]
  # These rules are for opgrade pending.
  - apiGroups: [operators.coreos.com]
    resources: [subscriptions, installplans, clusterserviceversions, operatorgroups]
    verbs: [get, list]
  - apiGroups: [opgrade.dev, policy.open-cluster-management.io]
    resources: [operatorpolicies]
    verbs: [list]
