# Volume snapshots. From kubernetes-csi/external-snapshotter client/apis/volumesnapshot/v1/types.go.

# status.error is not final: the controller retries and clears it.
- &snapshot
  apiVersion: snapshot.storage.k8s.io/v1
  kind: VolumeSnapshot
  current: status.?readyToUse.orValue(false)
- {<<: *snapshot, kind: VolumeSnapshotContent}
- {<<: *snapshot, apiVersion: groupsnapshot.storage.k8s.io/v1beta1, kind: VolumeGroupSnapshot}
- {<<: *snapshot, apiVersion: groupsnapshot.storage.k8s.io/v1beta1, kind: VolumeGroupSnapshotContent}
- {apiVersion: snapshot.storage.k8s.io/v1, kind: VolumeSnapshotClass, current: "true"}
- {apiVersion: groupsnapshot.storage.k8s.io/v1beta1, kind: VolumeGroupSnapshotClass, current: "true"}
