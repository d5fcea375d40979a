# Velero. From vmware-tanzu/velero pkg/apis/velero/v1/backup_types.go and pkg/controller/schedule_controller.go.
- &run
  apiVersion: velero.io/v1
  kind: Backup
  failed: status.?phase.orValue('') in ['Failed', 'PartiallyFailed', 'FailedValidation', 'Canceled', 'Cancelled']
  current: status.?phase.orValue('') == 'Completed'
- {<<: *run, kind: Restore}
- {<<: *run, kind: PodVolumeBackup}
- {<<: *run, kind: PodVolumeRestore}
- {<<: *run, kind: DataUpload}
- {<<: *run, kind: DataDownload}
- apiVersion: velero.io/v1
  kind: Schedule
  failed: status.?phase.orValue('') == 'FailedValidation'
  current: status.?phase.orValue('') == 'Enabled' || spec.?paused.orValue(false)
# A frequency of zero turns off the validation that sets the phase.
- apiVersion: velero.io/v1
  kind: BackupStorageLocation
  current: status.?phase.orValue('') == 'Available' || spec.?validationFrequency.orValue('') in ['0', '0s']
- apiVersion: velero.io/v1
  kind: BackupRepository
  current: status.?phase.orValue('') == 'Ready'
- {apiVersion: velero.io/v1, kind: VolumeSnapshotLocation, current: "true"}
