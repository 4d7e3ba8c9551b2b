apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: widgets.example.opgrade.dev
  labels:
    app.kubernetes.io/name: widget-operator
    app.kubernetes.io/version: {{version}}
spec:
  group: example.opgrade.dev
  scope: Namespaced
  names: {kind: Widget, listKind: WidgetList, plural: widgets, singular: widget}
  versions:
  - name: v1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - {name: Size, type: integer, jsonPath: .spec.size}
    - {name: Version, type: string, jsonPath: .status.version}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    schema:
      openAPIV3Schema:
        description: A Widget is a set of pods that serve one color.
        type: object
        properties:
          apiVersion: {type: string}
          kind: {type: string}
          metadata: {type: object}
          spec:
            type: object
            properties:
              {{if since "2.0.0"}}color{{else}}colour{{end}}:
                description: What the widget looks like.
                type: string
              size:
                description: The number of pods. One when unset.
                type: integer
                format: int32
                minimum: 1
              image:
                description: The image that the pods run. The operator fills it in when unset.
                type: string
              {{- if since "1.1.0"}}
              caption:
                description: A line of text to show under the widget.
                type: string
              {{- end}}
              managementState:
                description: Whether the operator reconciles this instance. It does when unset.
                type: string
                enum: [managed, unmanaged]
              upgradeStrategy:
                description: How the operator migrates this instance. Merge when unset.
                type: string
                enum: [Merge, Override, None, automatic]
          status:
            type: object
            properties:
              version:
                description: The version that the spec is written for.
                type: string
              conditions:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [type]
                items:
                  type: object
                  required: [type, status, reason, message, lastTransitionTime]
                  properties:
                    type: {type: string}
                    status: {type: string, enum: ["True", "False", Unknown]}
                    reason: {type: string}
                    message: {type: string, maxLength: 32768}
                    observedGeneration: {type: integer, format: int64}
                    lastTransitionTime: {type: string, format: date-time}
