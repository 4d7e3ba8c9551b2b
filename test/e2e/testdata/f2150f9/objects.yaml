apiVersion: v1
items:
- apiVersion: v1
  kind: ServiceAccount
  metadata:
    creationTimestamp: "2026-12-29T08:35:47Z"
    labels:
      opgrade.dev/installation: cog
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            f:opgrade.dev/installation: {}
      manager: opgrade
      operation: Apply
      time: "2026-12-29T08:35:47Z"
    name: cog
    namespace: cog-system
    resourceVersion: "506"
    uid: 47de7685-a120-49bc-8f81-5bf987e5b774
- apiVersion: v1
  kind: ServiceAccount
  metadata:
    creationTimestamp: "2026-12-29T08:35:39Z"
    labels:
      opgrade.dev/installation: widget
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            f:opgrade.dev/installation: {}
      manager: opgrade
      operation: Apply
      time: "2026-12-29T08:35:39Z"
    name: widget-operator
    namespace: widget-system
    resourceVersion: "432"
    uid: 5db9efe5-b986-40f9-af13-efb0f20a47d5
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    creationTimestamp: "2026-12-29T08:35:39Z"
    labels:
      opgrade.dev/installation: widget
    managedFields:
    - apiVersion: rbac.authorization.k8s.io/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            f:opgrade.dev/installation: {}
        f:rules: {}
      manager: opgrade
      operation: Apply
      time: "2026-12-29T08:35:40Z"
    name: widget-operator
    resourceVersion: "452"
    uid: 2cfadda2-60db-4548-ab21-09aab922ddbc
  rules:
  - apiGroups:
    - example.opgrade.dev
    resources:
    - widgets
    verbs:
    - get
    - list
    - watch
    - patch
  - apiGroups:
    - example.opgrade.dev
    resources:
    - widgets/status
    verbs:
    - patch
  - apiGroups:
    - apps
    resources:
    - deployments
    verbs:
    - get
    - list
    - watch
    - create
    - patch
  - apiGroups:
    - ""
    - events.k8s.io
    resources:
    - events
    verbs:
    - create
    - patch
  - apiGroups:
    - coordination.k8s.io
    resources:
    - leases
    verbs:
    - get
    - create
    - update
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata:
    creationTimestamp: "2026-12-29T08:35:39Z"
    labels:
      opgrade.dev/installation: widget
    managedFields:
    - apiVersion: rbac.authorization.k8s.io/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            f:opgrade.dev/installation: {}
        f:roleRef: {}
        f:subjects: {}
      manager: opgrade
      operation: Apply
      time: "2026-12-29T08:35:39Z"
    name: widget-operator
    resourceVersion: "434"
    uid: 4e891936-af3c-4fce-b0d7-0c5d3009c81a
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: ClusterRole
    name: widget-operator
  subjects:
  - kind: ServiceAccount
    name: widget-operator
    namespace: widget-system
- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata:
    creationTimestamp: "2026-12-29T08:35:47Z"
    labels:
      opgrade.dev/installation: cog
    managedFields:
    - apiVersion: rbac.authorization.k8s.io/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            f:opgrade.dev/installation: {}
        f:rules: {}
      manager: opgrade
      operation: Apply
      time: "2026-12-29T08:35:47Z"
    name: cog-system.cog
    namespace: cog-system
    resourceVersion: "505"
    uid: 46964f9d-4aaf-451e-a41e-50f80e43d3be
  rules:
  - apiGroups:
    - ""
    resources:
    - configmaps
    verbs:
    - get
- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata:
    creationTimestamp: "2026-12-29T08:35:47Z"
    labels:
      opgrade.dev/installation: cog
    managedFields:
    - apiVersion: rbac.authorization.k8s.io/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            f:opgrade.dev/installation: {}
        f:rules: {}
      manager: opgrade
      operation: Apply
      time: "2026-12-29T08:35:47Z"
    name: cog-system.cog
    namespace: shop
    resourceVersion: "507"
    uid: c784d617-be5d-40a3-b10d-c0599bb35017
  rules:
  - apiGroups:
    - ""
    resources:
    - configmaps
    verbs:
    - get
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata:
    creationTimestamp: "2026-12-29T08:35:47Z"
    labels:
      opgrade.dev/installation: cog
    managedFields:
    - apiVersion: rbac.authorization.k8s.io/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            f:opgrade.dev/installation: {}
        f:roleRef: {}
        f:subjects: {}
      manager: opgrade
      operation: Apply
      time: "2026-12-29T08:35:47Z"
    name: cog-system.cog
    namespace: cog-system
    resourceVersion: "508"
    uid: 251acec1-d801-4be4-a7d8-0540c0f060e3
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: Role
    name: cog-system.cog
  subjects:
  - kind: ServiceAccount
    name: cog
    namespace: cog-system
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata:
    creationTimestamp: "2026-12-29T08:35:47Z"
    labels:
      opgrade.dev/installation: cog
    managedFields:
    - apiVersion: rbac.authorization.k8s.io/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            f:opgrade.dev/installation: {}
        f:roleRef: {}
        f:subjects: {}
      manager: opgrade
      operation: Apply
      time: "2026-12-29T08:35:47Z"
    name: cog-system.cog
    namespace: shop
    resourceVersion: "509"
    uid: 8911c3ff-e605-4cb3-b9ee-7a91fdd7ce90
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: Role
    name: cog-system.cog
  subjects:
  - kind: ServiceAccount
    name: cog
    namespace: cog-system
- apiVersion: v1
  kind: Service
  metadata:
    creationTimestamp: "2026-12-29T08:35:39Z"
    labels:
      opgrade.dev/installation: widget
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            f:opgrade.dev/installation: {}
        f:spec:
          f:ports:
            k:{"port":8080,"protocol":"TCP"}:
              .: {}
              f:name: {}
              f:port: {}
              f:protocol: {}
              f:targetPort: {}
          f:selector: {}
      manager: opgrade
      operation: Apply
      time: "2026-12-29T08:35:39Z"
    name: widget-operator-metrics
    namespace: widget-system
    resourceVersion: "435"
    uid: e24044d8-1b37-4fdf-8e32-117d52b50dc5
  spec:
    clusterIP: 127.10.126.38
    clusterIPs:
    - 127.10.126.38
    internalTrafficPolicy: Cluster
    ipFamilies:
    - IPv4
    ipFamilyPolicy: SingleStack
    ports:
    - name: metrics
      port: 8080
      protocol: TCP
      targetPort: metrics
    selector:
      app.kubernetes.io/name: widget-operator
    sessionAffinity: None
    type: ClusterIP
  status:
    loadBalancer: {}
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    creationTimestamp: "2026-12-29T08:35:47Z"
    generation: 2
    labels:
      opgrade.dev/installation: cog
    managedFields:
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            f:opgrade.dev/installation: {}
        f:spec:
          f:revisionHistoryLimit: {}
          f:selector: {}
          f:template:
            f:metadata:
              f:annotations:
                f:olm.operatorNamespace: {}
                f:olm.targetNamespaces: {}
              f:labels:
                f:app: {}
            f:spec:
              f:containers:
                k:{"name":"manager"}:
                  .: {}
                  f:image: {}
                  f:name: {}
              f:serviceAccountName: {}
      manager: opgrade
      operation: Apply
      time: "2026-12-29T08:35:47Z"
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          f:availableReplicas: {}
          f:conditions:
            .: {}
            k:{"type":"Available"}:
              .: {}
              f:lastTransitionTime: {}
              f:lastUpdateTime: {}
              f:reason: {}
              f:status: {}
              f:type: {}
            k:{"type":"Progressing"}:
              .: {}
              f:lastTransitionTime: {}
              f:lastUpdateTime: {}
              f:reason: {}
              f:status: {}
              f:type: {}
          f:observedGeneration: {}
          f:readyReplicas: {}
          f:replicas: {}
          f:updatedReplicas: {}
      manager: kube-controller-manager
      operation: Update
      subresource: status
      time: "2026-12-29T08:35:47Z"
    name: cog-operator
    namespace: cog-system
    resourceVersion: "517"
    uid: fa0dadb9-15ed-4a5d-aaaa-297e7efb934a
  spec:
    progressDeadlineSeconds: 600
    replicas: 1
    revisionHistoryLimit: 1
    selector:
      matchLabels:
        app: cog
    strategy:
      rollingUpdate:
        maxSurge: 25%
        maxUnavailable: 25%
      type: RollingUpdate
    template:
      metadata:
        annotations:
          olm.operatorNamespace: cog-system
          olm.targetNamespaces: shop
        labels:
          app: cog
      spec:
        containers:
        - image: mirror.example.com/cog:1.1.0
          imagePullPolicy: IfNotPresent
          name: manager
          resources: {}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        serviceAccount: cog
        serviceAccountName: cog
        terminationGracePeriodSeconds: 30
  status:
    availableReplicas: 1
    conditions:
    - lastTransitionTime: "2026-12-29T08:35:47Z"
      lastUpdateTime: "2026-12-29T08:35:47Z"
      reason: MinimumReplicasAvailable
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-29T08:35:47Z"
      lastUpdateTime: "2026-12-29T08:35:47Z"
      reason: NewReplicaSetAvailable
      status: "True"
      type: Progressing
    observedGeneration: 2
    readyReplicas: 1
    replicas: 1
    updatedReplicas: 1
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    creationTimestamp: "2026-12-29T08:35:39Z"
    generation: 9
    labels:
      app.kubernetes.io/name: widget-operator
      app.kubernetes.io/version: 3.0.0
      opgrade.dev/installation: widget
    managedFields:
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            f:app.kubernetes.io/name: {}
            f:app.kubernetes.io/version: {}
            f:opgrade.dev/installation: {}
        f:spec:
          f:selector: {}
          f:strategy:
            f:type: {}
          f:template:
            f:metadata:
              f:labels:
                f:app.kubernetes.io/name: {}
            f:spec:
              f:containers:
                k:{"name":"operator"}:
                  .: {}
                  f:args: {}
                  f:env:
                    k:{"name":"OPERATOR_NAME"}:
                      .: {}
                      f:name: {}
                      f:value: {}
                    k:{"name":"POD_NAMESPACE"}:
                      .: {}
                      f:name: {}
                      f:valueFrom:
                        f:fieldRef: {}
                  f:image: {}
                  f:name: {}
                  f:ports:
                    k:{"containerPort":8080,"protocol":"TCP"}:
                      .: {}
                      f:containerPort: {}
                      f:name: {}
                      f:protocol: {}
                  f:resources:
                    f:limits:
                      f:memory: {}
                    f:requests:
                      f:cpu: {}
                  f:securityContext:
                    f:allowPrivilegeEscalation: {}
                    f:capabilities:
                      f:drop: {}
                    f:readOnlyRootFilesystem: {}
              f:nodeSelector: {}
              f:securityContext:
                f:runAsNonRoot: {}
                f:seccompProfile:
                  f:type: {}
              f:serviceAccountName: {}
      manager: opgrade
      operation: Apply
      time: "2026-12-29T08:35:46Z"
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          f:template:
            f:spec:
              f:containers:
                k:{"name":"operator"}:
                  f:resources:
                    f:requests:
                      f:memory: {}
      manager: kubectl-set
      operation: Update
      time: "2026-12-29T08:35:40Z"
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          f:replicas: {}
      manager: opgrade
      operation: Update
      time: "2026-12-29T08:35:41Z"
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          f:availableReplicas: {}
          f:conditions:
            .: {}
            k:{"type":"Available"}:
              .: {}
              f:lastTransitionTime: {}
              f:lastUpdateTime: {}
              f:reason: {}
              f:status: {}
              f:type: {}
            k:{"type":"Progressing"}:
              .: {}
              f:lastTransitionTime: {}
              f:lastUpdateTime: {}
              f:reason: {}
              f:status: {}
              f:type: {}
          f:observedGeneration: {}
          f:readyReplicas: {}
          f:replicas: {}
          f:updatedReplicas: {}
      manager: kube-controller-manager
      operation: Update
      subresource: status
      time: "2026-12-29T08:35:46Z"
    name: widget-operator
    namespace: widget-system
    resourceVersion: "498"
    uid: 14064107-0631-4398-8cca-8ad2ced2a95a
  spec:
    progressDeadlineSeconds: 600
    replicas: 2
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        app.kubernetes.io/name: widget-operator
    strategy:
      type: Recreate
    template:
      metadata:
        labels:
          app.kubernetes.io/name: widget-operator
      spec:
        containers:
        - args:
          - --metrics-bind-address=:8080
          - --zap-log-level=info
          - --leader-elect
          env:
          - name: POD_NAMESPACE
            valueFrom:
              fieldRef:
                apiVersion: v1
                fieldPath: metadata.namespace
          - name: OPERATOR_NAME
            value: widget-operator
          image: registry.example.com/widget/operator:3.0.0
          imagePullPolicy: IfNotPresent
          name: operator
          ports:
          - containerPort: 8080
            name: metrics
            protocol: TCP
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 10m
              memory: 256Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        nodeSelector:
          kubernetes.io/os: linux
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext:
          runAsNonRoot: true
          seccompProfile:
            type: RuntimeDefault
        serviceAccount: widget-operator
        serviceAccountName: widget-operator
        terminationGracePeriodSeconds: 30
  status:
    availableReplicas: 2
    conditions:
    - lastTransitionTime: "2026-12-29T08:35:46Z"
      lastUpdateTime: "2026-12-29T08:35:46Z"
      reason: MinimumReplicasAvailable
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-29T08:35:46Z"
      lastUpdateTime: "2026-12-29T08:35:46Z"
      reason: NewReplicaSetAvailable
      status: "True"
      type: Progressing
    observedGeneration: 9
    readyReplicas: 2
    replicas: 2
    updatedReplicas: 2
kind: List
metadata:
  resourceVersion: ""
