# External Secrets. From external-secrets/external-secrets pkg/controllers/clusterexternalsecret/util.go.
- {apiVersion: external-secrets.io/v1, current: "holds('Ready')"}
# Older controllers leave Ready, PartiallyReady and NotReady all true, with the latest one last.
- apiVersion: external-secrets.io/v1
  kind: ClusterExternalSecret
  current: holds('Ready') && status.conditions[size(status.conditions) - 1].type == 'Ready'
- {apiVersion: generators.external-secrets.io/v1alpha1, current: "true"}
