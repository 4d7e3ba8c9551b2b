# Objects of every built-in kind, each with as few values as the server accepts in as many of its parts as have defaults.
- {apiVersion: v1, kind: ConfigMap}
- {apiVersion: v1, kind: Endpoints, subsets: [{addresses: [{ip: 192.0.2.1}], ports: [{port: 80}]}]}
- apiVersion: v1
  kind: LimitRange
  spec: {limits: [{type: Container, max: {cpu: "2"}, min: {memory: 1Mi}}, {type: Pod, max: {cpu: "4"}}]}
- {apiVersion: v1, kind: Namespace}
- {apiVersion: v1, kind: PersistentVolume, spec: {<<: &volume {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce]}, hostPath: {path: /a}}}
- {apiVersion: v1, kind: PersistentVolume, spec: {<<: *volume, csi: {driver: example.com, volumeHandle: a}}}
- {apiVersion: v1, kind: PersistentVolume, spec: {<<: *volume, rbd: &rbd {monitors: [a], image: a}}}
- {apiVersion: v1, kind: PersistentVolume, spec: {<<: *volume, iscsi: &iscsi {targetPortal: a, iqn: "iqn.2001-04.com.example:a", lun: 1}}}
- {apiVersion: v1, kind: PersistentVolume, spec: {<<: *volume, scaleIO: &scaleIO {gateway: a, system: a, volumeName: a, secretRef: {name: a}}}}
- {apiVersion: v1, kind: PersistentVolumeClaim, spec: &claim {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
- apiVersion: v1
  kind: PodTemplate
  template:
    spec:
      initContainers: [{name: untagged, image: a}]
      containers:
      - name: a
        image: a:1
        ports: [{containerPort: 80}]
        env:
        - {name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: B, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}
        livenessProbe: {httpGet: {port: 80}}
        readinessProbe: {grpc: {port: 80}}
        startupProbe: {tcpSocket: {port: 80}}
        lifecycle: {preStop: {httpGet: {port: 80}}}
      volumes:
      - {name: no-source}
      - {name: secret, secret: {secretName: a}}
      - {name: config, configMap: {name: a}}
      - {name: host, hostPath: {path: /a}}
      - {name: downward, downwardAPI: &downward {items: [{path: a, fieldRef: {fieldPath: metadata.name}}]}}
      - {name: projected, projected: {sources: [{serviceAccountToken: {path: token}}, {downwardAPI: *downward}]}}
      - {name: ephemeral, ephemeral: {volumeClaimTemplate: {spec: *claim}}}
      - {name: rbd, rbd: *rbd}
      - {name: iscsi, iscsi: *iscsi}
      - {name: scaleio, scaleIO: *scaleIO}
      - {name: azure, azureDisk: {diskName: a, diskURI: "https://example.com/a.vhd"}}
- apiVersion: v1
  kind: Pod
  spec:
    hostNetwork: true
    containers:
    - {name: a, image: "a:1", ports: [{containerPort: 80}], resources: {limits: {cpu: "0.5", memory: 1Gi}, requests: {memory: 1Mi}}}
- apiVersion: v1
  kind: ReplicationController
  spec: {template: &template {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: "a:1"}]}}}
- {apiVersion: v1, kind: ResourceQuota, spec: {hard: {pods: "1"}}}
- {apiVersion: v1, kind: Secret}
- {apiVersion: v1, kind: Service, spec: {ports: [{port: 80}], selector: {app: a}, sessionAffinity: ClientIP}}
- {apiVersion: v1, kind: Service, spec: {ports: [{port: 80}], type: LoadBalancer}}
- {apiVersion: v1, kind: Service, spec: {ports: [{port: 80}], type: LoadBalancer, externalTrafficPolicy: Local}}
- {apiVersion: v1, kind: Service, spec: {clusterIP: None}}
- {apiVersion: v1, kind: Service, spec: {type: ExternalName, externalName: example.com}}
- {apiVersion: v1, kind: ServiceAccount}

- apiVersion: admissionregistration.k8s.io/v1
  kind: MutatingWebhookConfiguration
  webhooks: &webhooks
  - name: a.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: &client {service: {namespace: a, name: a}}
    rules: &rules [{apiGroups: [example.com], apiVersions: [v1], operations: [CREATE], resources: [samples]}]
- {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, webhooks: *webhooks}
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  spec: {matchConstraints: {resourceRules: *rules, excludeResourceRules: *rules}, validations: [{expression: "true"}]}
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  spec: {policyName: a, validationActions: [Deny], matchResources: {resourceRules: *rules}}

- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: samples.example.com}
  spec: &definition
    group: example.com
    scope: Namespaced
    names: {kind: Sample, plural: samples}
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: samples.example.com}
  spec: {<<: *definition, conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: *client}}}
- apiVersion: apiregistration.k8s.io/v1
  kind: APIService
  metadata: {name: v1.example.com}
  spec: {<<: *client, group: example.com, version: v1, groupPriorityMinimum: 1, versionPriority: 1}

- {apiVersion: apps/v1, kind: DaemonSet, spec: &workload {selector: {matchLabels: {app: a}}, template: *template}}
- {apiVersion: apps/v1, kind: Deployment, spec: *workload}
- {apiVersion: apps/v1, kind: ReplicaSet, spec: *workload}
- {apiVersion: apps/v1, kind: StatefulSet, spec: {<<: *workload, volumeClaimTemplates: [{metadata: {name: a}, spec: *claim}]}}

- apiVersion: autoscaling/v2
  kind: HorizontalPodAutoscaler
  spec: &autoscaler {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}}
- {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, spec: {<<: *autoscaler, behavior: {scaleUp: {selectPolicy: Min}}}}
- {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, spec: {<<: *autoscaler, behavior: {scaleDown: {selectPolicy: Min}}}}
- {apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, spec: *autoscaler}

- apiVersion: batch/v1
  kind: Job
  spec: &job {template: {metadata: {labels: {app: a}}, spec: {restartPolicy: Never, containers: [{name: a, image: "a:1"}]}}}
- apiVersion: batch/v1
  kind: Job
  spec:
    <<: *job
    completionMode: Indexed
    completions: 2
    backoffLimitPerIndex: 1
    podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]}
- {apiVersion: batch/v1, kind: CronJob, spec: {schedule: "@daily", jobTemplate: {spec: *job}}}

- {apiVersion: coordination.k8s.io/v1, kind: Lease}
- {apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, addressType: IPv4, endpoints: [{addresses: [192.0.2.1]}], ports: [{port: 80}]}
- {apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, addressType: IPv4}

- {apiVersion: flowcontrol.apiserver.k8s.io/v1, kind: FlowSchema, spec: {priorityLevelConfiguration: {name: a}}}
- apiVersion: flowcontrol.apiserver.k8s.io/v1
  kind: PriorityLevelConfiguration
  spec: {type: Limited, limited: {limitResponse: {type: Queue, queuing: {queues: 16}}}}
- apiVersion: flowcontrol.apiserver.k8s.io/v1
  kind: PriorityLevelConfiguration
  spec: {type: Limited, limited: {limitResponse: {type: Queue, queuing: {handSize: 2}}}}

- apiVersion: networking.k8s.io/v1
  kind: Ingress
  spec: {rules: [{http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: a, port: {number: 80}}}}]}}]}
- {apiVersion: networking.k8s.io/v1, kind: IngressClass, spec: {controller: example.com/a, parameters: {kind: Sample, name: a}}}
- {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, spec: {ingress: [{ports: [{port: 80}]}]}}
- {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, spec: {podSelector: {}, egress: [{ports: [{port: 80}]}]}}
- {apiVersion: networking.k8s.io/v1, kind: ServiceCIDR, spec: {cidrs: [192.0.2.0/24]}}
- {apiVersion: node.k8s.io/v1, kind: RuntimeClass, handler: a}
- {apiVersion: policy/v1, kind: PodDisruptionBudget, spec: {maxUnavailable: 1, selector: {matchLabels: {app: a}}}}

- {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole}
- {apiVersion: rbac.authorization.k8s.io/v1, kind: Role}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  roleRef: {kind: ClusterRole, name: a}
  subjects: &subjects [{kind: User, name: a}, {kind: Group, name: a}, {kind: ServiceAccount, namespace: a, name: a}]
- {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, roleRef: {kind: Role, name: a}, subjects: *subjects}

- {apiVersion: resource.k8s.io/v1, kind: DeviceClass, spec: {selectors: [{cel: {expression: "true"}}]}}
- apiVersion: resource.k8s.io/v1
  kind: ResourceClaim
  spec: &devices
    devices: {requests: [{name: a, exactly: {deviceClassName: a}}, {name: b, firstAvailable: [{name: a, deviceClassName: a}]}]}
- {apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, spec: {spec: *devices}}

- {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass}
- {apiVersion: storage.k8s.io/v1, kind: CSIDriver, spec: {}}
- {apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: example.com/a}
- {apiVersion: storage.k8s.io/v1, kind: VolumeAttributesClass, driverName: example.com, parameters: {a: b}}
