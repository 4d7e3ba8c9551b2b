apiVersion: v1
items:
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: "2026-12-29T11:47:49Z"
    labels:
      kubernetes.io/metadata.name: gear-state
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            .: {}
            f:kubernetes.io/metadata.name: {}
      manager: kubectl-create
      operation: Update
      time: "2026-12-29T11:47:49Z"
    name: gear-state
    resourceVersion: "249"
    uid: f0d7154a-f691-4812-af52-f8e559aa05d4
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: "2026-12-29T11:47:49Z"
    labels:
      kubernetes.io/metadata.name: gear-system
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            .: {}
            f:kubernetes.io/metadata.name: {}
      manager: kubectl-create
      operation: Update
      time: "2026-12-29T11:47:49Z"
    name: gear-system
    resourceVersion: "252"
    uid: a7b86b39-fc53-4a54-a45c-14160117e1d6
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
kind: List
metadata:
  resourceVersion: ""
