apiVersion: opgrade.dev/v1alpha1
kind: OperatorPolicy
metadata:
  annotations:
    opgrade.dev/approved-csv: gear.v1.1.0
    opgrade.dev/approved-digest: ab396d9fad1ae93b2fd266f2c723e931
  creationTimestamp: "2026-12-29T11:47:54Z"
  generation: 1
  name: gear
  namespace: gear-state
  resourceVersion: "315"
  uid: cba25bf1-8a5d-4365-9096-277a2defeae8
spec:
  catalog:
    url: http://127.0.0.1:18093/catalog.yaml
  complianceConfig:
    catalogSourceUnhealthy: Compliant
    deploymentsUnavailable: NonCompliant
    deprecationsPresent: Compliant
    upgradesAvailable: Compliant
  complianceType: musthave
  remediationAction: enforce
  removalBehavior:
    clusterServiceVersions: Delete
    customResourceDefinitions: Keep
    operatorGroups: DeleteIfUnused
    subscriptions: Delete
  subscription:
    name: gear
    namespace: gear-system
  upgradeApproval: None
status:
  compliant: Compliant
  conditions:
  - lastTransitionTime: "2026-12-29T11:48:10Z"
    message: the catalog is ready
    observedGeneration: 1
    reason: CatalogSourcesFound
    status: "False"
    type: CatalogSourcesUnhealthy
  - lastTransitionTime: "2026-12-29T11:48:12Z"
    message: gear.v1.1.0 is installed as revision 2
    observedGeneration: 1
    reason: InstallSucceeded
    status: "True"
    type: ClusterServiceVersionCompliant
  - lastTransitionTime: "2026-12-29T11:48:12Z"
    message: 'Compliant; the policy spec is valid, the installation matches the policy,
      gear.v2.0.0 requires approval: upgradeApproval is None, gear.v1.1.0 is installed
      as revision 2, the operator''s Deployments are available, the catalog is ready'
    observedGeneration: 1
    reason: Compliant
    status: "True"
    type: Compliant
  - lastTransitionTime: "2026-12-29T11:47:54Z"
    message: the operator's Deployments are available
    observedGeneration: 1
    reason: DeploymentsAvailable
    status: "True"
    type: DeploymentCompliant
  - lastTransitionTime: "2026-12-29T11:48:12Z"
    message: 'gear.v2.0.0 requires approval: upgradeApproval is None'
    observedGeneration: 1
    reason: InstallPlanRequiresApproval
    status: "True"
    type: InstallPlanCompliant
  - lastTransitionTime: "2026-12-29T11:47:54Z"
    message: nothing that the policy uses is known to be deprecated
    observedGeneration: 1
    reason: Recommended
    status: "True"
    type: NoDeprecations
  - lastTransitionTime: "2026-12-29T11:47:54Z"
    message: the installation matches the policy
    observedGeneration: 1
    reason: SubscriptionMatches
    status: "True"
    type: SubscriptionCompliant
  - lastTransitionTime: "2026-12-29T11:47:54Z"
    message: the policy spec is valid
    observedGeneration: 1
    reason: PolicyValidated
    status: "True"
    type: ValidPolicySpec
  history:
  - lastTimestamp: "2026-12-29T11:48:12.957513Z"
    message: 'Compliant; the policy spec is valid, the installation matches the policy,
      gear.v2.0.0 requires approval: upgradeApproval is None, gear.v1.1.0 is installed
      as revision 2, the operator''s Deployments are available, the catalog is ready'
  - lastTimestamp: "2026-12-29T11:48:12.461479Z"
    message: Compliant; the policy spec is valid, the installation matches the policy,
      gear.v1.1.0 is approved, gear.v1.0.0 is installed as revision 1, the operator's
      Deployments are available, the catalog is ready
  - lastTimestamp: "2026-12-29T11:48:11.622258Z"
    message: Compliant; the policy spec is valid, the installation matches the policy,
      gear.v1.1.0 requires approval, and the policy allows it, gear.v1.0.0 is installed
      as revision 1, the operator's Deployments are available, the catalog is ready
  - lastTimestamp: "2026-12-29T11:48:10.623063Z"
    message: 'Compliant; the policy spec is valid, the installation matches the policy,
      gear.v1.1.0 requires approval: upgradeApproval is None, gear.v1.0.0 is installed
      as revision 1, the operator''s Deployments are available, the catalog is ready'
  - lastTimestamp: "2026-12-29T11:47:54.622960Z"
    message: 'Compliant; the policy spec is valid, the installation matches the policy,
      there is no plan for the operator, gear.v1.0.0 is installed as revision 1, the
      operator''s Deployments are available, the catalog cannot be used: http://127.0.0.1:18093/catalog.yaml:
      cannot download: dial tcp 127.0.0.1:18093: connect: connection refused'
  installed: gear.v1.1.0
  observedGeneration: 1
  pending:
    channelHead: gear.v2.0.0
    csv: gear.v2.0.0
    digest: b56201a52a8fee86cf56e195fed4338f
    message: 'gear.v2.0.0 requires approval: upgradeApproval is None'
    reason: ApprovalRequired
    version: 2.0.0
  relatedObjects:
  - compliant: Compliant
    object:
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: gear
        namespace: gear-system
    reason: the Deployment is available
  resolvedSubscriptionLabel: gear.gear-system
