# A Gadget has the old field and the new, more than its Go type knows, and no enums.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadgets.test.opgrade.dev}
spec:
  group: test.opgrade.dev
  scope: Namespaced
  names: {kind: Gadget, plural: gadgets}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              managementState: {type: string}
              upgradeStrategy: {type: string}
              colour: {type: string}
              color: {type: string, maxLength: 10}
              port: {type: string}
              image: {type: string}
              extra: {type: object, x-kubernetes-preserve-unknown-fields: true}
          status: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
# A Gizmo is cluster-scoped, and has neither the two settings nor a status.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gizmos.test.opgrade.dev}
spec:
  group: test.opgrade.dev
  scope: Cluster
  names: {kind: Gizmo, plural: gizmos}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
# A Doodad has a status with no place for a version or conditions, and no spec.color yet.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: doodads.test.opgrade.dev}
spec:
  group: test.opgrade.dev
  scope: Namespaced
  names: {kind: Doodad, plural: doodads}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              colour: {type: string}
              image: {type: string}
          status:
            type: object
            properties:
              phase: {type: string}
