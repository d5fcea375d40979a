# docs/install.md explains each value.

nameOverride: ""
fullnameOverride: ""

manager:
  replicas: 2
  image:
    # No image is published. Push one with `make image PUSH=...`, and name it here.
    repository: tidewright
    tag: ""
    pullPolicy: IfNotPresent
  imagePullSecrets: []

  component: {enabled: true}
  ocmRepository: {enabled: true}
  ocmComponent: {enabled: true}
  ocmResource: {enabled: true}
  deployer: {enabled: true}
  namespacedDeployer: {enabled: true}
  replication: {enabled: true}

  watchNamespace: ""
  watchLabelSelector: ""
  defaultServiceAccount: ""
  eventsAddress: ""
  maxConcurrentReconciles: 16
  refuseUnverifiedResources: false
  healthCheckExprs: []
  cache:
    deployerDownloadMaxResourceSize: 2Mi
    # Downloads on the node's disk.
    size: 1Gi
  leaderElection:
    enabled: true
    id: ""
    leaseDuration: 15s
  logging:
    level: info
    encoder: json
  healthProbe:
    bindAddress: ":8081"
  metricsServer:
    bindAddress: ":8080"
    secure: false
  extraArgs: []
  env: []
  extraVolumes: []
  extraVolumeMounts: []

  livenessProbe:
    periodSeconds: 20
    timeoutSeconds: 5
  readinessProbe:
    periodSeconds: 10
    timeoutSeconds: 5
  resources:
    requests:
      cpu: 100m
      memory: 128Mi
    limits:
      # Downloads and renders wait their turn within this, and a source that cannot fit is refused.
      memory: 1Gi
  podSecurityContext:
    runAsNonRoot: true
    seccompProfile:
      type: RuntimeDefault
  securityContext:
    allowPrivilegeEscalation: false
    readOnlyRootFilesystem: true
    capabilities:
      drop: [ALL]
  podAnnotations: {}
  serviceAccountAnnotations: {}
  priorityClassName: ""
  affinity: {}
  nodeSelector: {}
  tolerations: []

multiTenant:
  enabled: false
  allowedSourceHosts: []
  replacedOperatorNamespaces: []

crd:
  enable: true
  keep: true

rbac:
  clusterAdmin: true

rbacHelpers:
  aggregateToDefaultRoles: true

# Admission policies that vouch for the name in an Approval, and let only approvers lower spec.approval.
approvalPolicy:
  enable: true

podDisruptionBudget:
  enable: true

webhook:
  enable: false
  failurePolicy: Ignore
  timeoutSeconds: 5
  bindAddress: ":9443"
  url: ""
  certificateLifetime: 2160h

# Takes notices of pushes from GitHub, GitLab and Gitea.
pushReceiver:
  enable: false
  # A Secret beside the operator, whose key `token` the Git server signs with.
  secretName: ""
  bindAddress: ":9292"

prometheus:
  enable: false
  alerts: true
  labels: {}

dashboard:
  enable: false
  labels:
    grafana_dashboard: "1"
