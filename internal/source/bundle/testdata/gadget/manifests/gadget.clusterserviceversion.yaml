apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  name: gadget.v1.0.0
  namespace: placeholder
  annotations: {capabilities: Basic Install, team: csv}
spec:
  version: 1.0.0
  minKubeVersion: 1.25.0
  installModes:
    - {type: AllNamespaces, supported: true}
    - {type: OwnNamespace, supported: false}
  customresourcedefinitions:
    owned: [{name: gadgets.example.com, version: v1, kind: Gadget}]
    required: [{name: gears.gears.example.com, version: v1, kind: Gear}]
  install:
    strategy: deployment
    spec:
      permissions:
        - serviceAccountName: gadget
          rules: [{apiGroups: [coordination.k8s.io], resources: [leases], verbs: [update]}]
      clusterPermissions:
        - serviceAccountName: gadget
          rules: [{apiGroups: [example.com], resources: [gadgets], verbs: [list]}]
      deployments:
        - name: gadget.operator
          label: {app: gadget}
          spec:
            selector:
              matchLabels: {app: gadget}
            template:
              metadata:
                labels: {app: gadget}
                annotations: {team: template}
              spec:
                serviceAccountName: gadget
                containers:
                  - name: manager
                    image: example.com/gadget:1.0.0
                    env: [{name: LEVEL, value: info}]
                    volumeMounts: [{name: cert, mountPath: /tmp/k8s-webhook-server/serving-certs/}]
                volumes: [{name: cert, secret: {secretName: made-by-nobody}}]
  webhookdefinitions:
    - type: ValidatingAdmissionWebhook
      generateName: validate.gadgets.example.com-
      deploymentName: gadget.operator
      targetPort: 9443
      webhookPath: /validate
      admissionReviewVersions: [v1]
      sideEffects: None
      rules: [{apiGroups: [example.com], apiVersions: [v1], operations: [CREATE], resources: [gadgets]}]
    - {type: ConversionWebhook, generateName: convert, deploymentName: gadget.operator, targetPort: 9443, admissionReviewVersions: [v1], conversionCRDs: [gadgets.example.com]}
