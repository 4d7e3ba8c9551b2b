apiVersion: v1
items:
- apiVersion: example.opgrade.dev/v1
  kind: Widget
  metadata:
    annotations:
      opgrade.dev/defaults: '{"format":1,"values":{}}'
      opgrade.dev/version: 2.0.1
    creationTimestamp: "2026-12-29T08:35:39Z"
    generation: 2
    managedFields:
    - apiVersion: example.opgrade.dev/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          f:color: {}
          f:image: {}
          f:size: {}
      manager: script
      operation: Apply
      time: "2026-12-29T08:35:39Z"
    - apiVersion: example.opgrade.dev/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:opgrade.dev/defaults: {}
            f:opgrade.dev/version: {}
      manager: opgrade
      operation: Update
      time: "2026-12-29T08:35:40Z"
    - apiVersion: example.opgrade.dev/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          .: {}
          f:version: {}
      manager: opgrade
      operation: Update
      subresource: status
      time: "2026-12-29T08:35:40Z"
    name: bespoke
    namespace: shop
    resourceVersion: "472"
    uid: ee20e456-050c-4cd7-904f-275c326fc569
  spec:
    color: gold
    image: registry.example.com/shop/own-widget:7
  status:
    version: 2.0.1
- apiVersion: example.opgrade.dev/v1
  kind: Widget
  metadata:
    annotations:
      opgrade.dev/defaults: '{"format":1,"values":{"spec.image":"registry.example.com/widget/server:2.0.1"}}'
      opgrade.dev/version: 2.0.1
    creationTimestamp: "2026-12-29T08:35:39Z"
    generation: 2
    managedFields:
    - apiVersion: example.opgrade.dev/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          f:color: {}
          f:size: {}
      manager: script
      operation: Apply
      time: "2026-12-29T08:35:39Z"
    - apiVersion: example.opgrade.dev/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:opgrade.dev/defaults: {}
            f:opgrade.dev/version: {}
        f:spec:
          f:image: {}
      manager: opgrade
      operation: Update
      time: "2026-12-29T08:35:40Z"
    - apiVersion: example.opgrade.dev/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          .: {}
          f:version: {}
      manager: opgrade
      operation: Update
      subresource: status
      time: "2026-12-29T08:35:40Z"
    name: left
    namespace: shop
    resourceVersion: "473"
    uid: ead1d9d4-0f57-4a33-a7c1-8bce0adcc19f
  spec:
    color: red
    image: registry.example.com/widget/server:2.0.1
  status:
    version: 2.0.1
- apiVersion: example.opgrade.dev/v1
  kind: Widget
  metadata:
    creationTimestamp: "2026-12-29T08:35:39Z"
    generation: 1
    managedFields:
    - apiVersion: example.opgrade.dev/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          f:upgradeStrategy: {}
      manager: script
      operation: Apply
      time: "2026-12-29T08:35:39Z"
    name: pinned
    namespace: shop
    resourceVersion: "444"
    uid: ba58c19b-2446-4a20-bf1c-dd3cf36ca97e
  spec:
    upgradeStrategy: None
- apiVersion: example.opgrade.dev/v1
  kind: Widget
  metadata:
    annotations:
      opgrade.dev/defaults: '{"format":1,"values":{"spec.image":"registry.example.com/widget/server:2.0.1"}}'
      opgrade.dev/version: 2.0.1
    creationTimestamp: "2026-12-29T08:35:39Z"
    generation: 2
    managedFields:
    - apiVersion: example.opgrade.dev/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          f:color: {}
          f:size: {}
      manager: script
      operation: Apply
      time: "2026-12-29T08:35:39Z"
    - apiVersion: example.opgrade.dev/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:opgrade.dev/defaults: {}
            f:opgrade.dev/version: {}
        f:spec:
          f:image: {}
      manager: opgrade
      operation: Update
      time: "2026-12-29T08:35:40Z"
    - apiVersion: example.opgrade.dev/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          .: {}
          f:version: {}
      manager: opgrade
      operation: Update
      subresource: status
      time: "2026-12-29T08:35:40Z"
    name: right
    namespace: shop
    resourceVersion: "471"
    uid: 4392a367-0ba6-407d-a1d5-c72e6bde2f29
  spec:
    color: green
    image: registry.example.com/widget/server:2.0.1
  status:
    version: 2.0.1
kind: List
metadata:
  resourceVersion: ""
