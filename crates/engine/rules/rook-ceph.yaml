# Rook Ceph. Source: rook/rook, pkg/apis/ceph.rook.io/v1/types.go and the controllers in pkg/operator/ceph.

# Phases Failure and ReconcileFailed are retried. Connected is the ready phase of an external cluster.
- apiVersion: ceph.rook.io/v1
  current: status.?phase.orValue('') in ['Ready', 'Connected']
# HEALTH_WARN is ready: a serving cluster can carry a warning for days.
- apiVersion: ceph.rook.io/v1
  kind: CephCluster
  current: status.?phase.orValue('') in ['Ready', 'Connected'] && status.?ceph.?health.orValue('') != 'HEALTH_ERR'
- {apiVersion: ceph.rook.io/v1, kind: CephCOSIDriver, current: "true"}
- apiVersion: objectbucket.io/v1alpha1
  kind: ObjectBucketClaim
  current: status.?phase.orValue('') == 'Bound'
