apiVersion: v1
items:
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: "2026-12-29T08:35:24Z"
    labels:
      app.kubernetes.io/name: opgrade
      kubernetes.io/metadata.name: opgrade-system
      pod-security.kubernetes.io/enforce: restricted
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            f:app.kubernetes.io/name: {}
            f:pod-security.kubernetes.io/enforce: {}
      manager: kubectl
      operation: Apply
      time: "2026-12-29T08:35:26Z"
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            .: {}
            f:kubernetes.io/metadata.name: {}
      manager: opgrade
      operation: Update
      time: "2026-12-29T08:35:24Z"
    name: opgrade-system
    resourceVersion: "283"
    uid: 85efcd92-9ca5-4763-9d1e-4c96c0f9657a
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: "2026-12-29T08:35:39Z"
    labels:
      kubernetes.io/metadata.name: widget-system
      opgrade.dev/installation: widget
      pod-security.kubernetes.io/enforce: restricted
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            f:opgrade.dev/installation: {}
            f:pod-security.kubernetes.io/enforce: {}
      manager: opgrade
      operation: Apply
      time: "2026-12-29T08:35:39Z"
    name: widget-system
    resourceVersion: "427"
    uid: 288af536-d384-4cf0-a0f4-1794d0da26ca
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: "2026-12-29T08:35:46Z"
    labels:
      kubernetes.io/metadata.name: cog-system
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
      time: "2026-12-29T08:35:46Z"
    name: cog-system
    resourceVersion: "502"
    uid: 65e8f96e-3535-4b43-986d-16ed4b7ca72c
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: "2026-12-29T08:35:39Z"
    labels:
      kubernetes.io/metadata.name: shop
    name: shop
    resourceVersion: "440"
    uid: cd0e0a65-fdea-4b45-af4e-b3344090817d
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    creationTimestamp: "2026-12-29T08:35:39Z"
    generation: 5
    labels:
      app.kubernetes.io/name: widget-operator
      app.kubernetes.io/version: 3.0.0
      opgrade.dev/installation: widget
    managedFields:
    - apiVersion: apiextensions.k8s.io/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            f:app.kubernetes.io/name: {}
            f:app.kubernetes.io/version: {}
            f:opgrade.dev/installation: {}
        f:spec:
          f:group: {}
          f:names:
            f:kind: {}
            f:listKind: {}
            f:plural: {}
            f:singular: {}
          f:scope: {}
          f:versions: {}
      manager: opgrade
      operation: Apply
      time: "2026-12-29T08:35:46Z"
    - apiVersion: apiextensions.k8s.io/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          f:acceptedNames:
            f:kind: {}
            f:listKind: {}
            f:plural: {}
            f:singular: {}
          f:conditions:
            k:{"type":"Established"}:
              .: {}
              f:lastTransitionTime: {}
              f:message: {}
              f:reason: {}
              f:status: {}
              f:type: {}
            k:{"type":"NamesAccepted"}:
              .: {}
              f:lastTransitionTime: {}
              f:message: {}
              f:reason: {}
              f:status: {}
              f:type: {}
      manager: kube-apiserver.program
      operation: Update
      subresource: status
      time: "2026-12-29T08:35:39Z"
    name: widgets.example.opgrade.dev
    resourceVersion: "494"
    uid: a72cf479-06aa-41d8-b22f-d8de4e9b8fd1
  spec:
    conversion:
      strategy: None
    group: example.opgrade.dev
    names:
      kind: Widget
      listKind: WidgetList
      plural: widgets
      singular: widget
    scope: Namespaced
    versions:
    - additionalPrinterColumns:
      - jsonPath: .status.version
        name: Version
        type: string
      - jsonPath: .metadata.creationTimestamp
        name: Age
        type: date
      name: v1
      schema:
        openAPIV3Schema:
          description: A Widget is a set of pods that serve one color.
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              properties:
                caption:
                  description: A line of text to show under the widget.
                  type: string
                color:
                  description: What the widget looks like.
                  type: string
                image:
                  description: The image that the pods run. The operator fills it
                    in when unset.
                  type: string
                managementState:
                  description: Whether the operator reconciles this instance. It does
                    when unset.
                  enum:
                  - managed
                  - unmanaged
                  type: string
                upgradeStrategy:
                  description: How the operator migrates this instance. Merge when
                    unset.
                  enum:
                  - Merge
                  - Override
                  - None
                  - automatic
                  type: string
              type: object
            status:
              properties:
                conditions:
                  items:
                    properties:
                      lastTransitionTime:
                        format: date-time
                        type: string
                      message:
                        maxLength: 32768
                        type: string
                      observedGeneration:
                        format: int64
                        type: integer
                      reason:
                        type: string
                      status:
                        enum:
                        - "True"
                        - "False"
                        - Unknown
                        type: string
                      type:
                        type: string
                    required:
                    - type
                    - status
                    - reason
                    - message
                    - lastTransitionTime
                    type: object
                  type: array
                  x-kubernetes-list-map-keys:
                  - type
                  x-kubernetes-list-type: map
                version:
                  description: The version that the spec is written for.
                  type: string
              type: object
          type: object
      served: true
      storage: true
      subresources:
        status: {}
  status:
    acceptedNames:
      kind: Widget
      listKind: WidgetList
      plural: widgets
      singular: widget
    conditions:
    - lastTransitionTime: "2026-12-29T08:35:39Z"
      message: no conflicts found
      reason: NoConflicts
      status: "True"
      type: NamesAccepted
    - lastTransitionTime: "2026-12-29T08:35:39Z"
      message: the initial names have been accepted
      reason: InitialNamesAccepted
      status: "True"
      type: Established
    storedVersions:
    - v1
kind: List
metadata:
  resourceVersion: ""
