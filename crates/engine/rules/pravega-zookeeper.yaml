# Pravega ZooKeeper operator. Source: pravega/zookeeper-operator, api/v1beta1/status.go.
- apiVersion: zookeeper.pravega.io/v1beta1
  kind: ZookeeperCluster
  failed: holds('Error') && reason('Error') == 'UpgradeFailed'
  current: >-
    has(status.replicas) && !holds('Upgrading') && !holds('Error') && !lacks('PodsReady') &&
    status.?readyReplicas.orValue(0) == spec.?replicas.orValue(status.replicas)
