# NetApp Astra. Source: NetApp/astra-connector-operator, the CRDs in unified-installer/neptune.yaml.

# State Error waits: unlike Failed, it does not end the operation.
- &operation
  apiVersion: astra.netapp.io/v1
  kind: Backup
  failed: status.?state.orValue('') == 'Failed'
  current: status.?state.orValue('') == 'Completed'
- {<<: *operation, kind: BackupInplaceRestore}
- {<<: *operation, kind: BackupRestore}
- {<<: *operation, kind: ExecHooksRun}
- {<<: *operation, kind: KopiaVolumeBackup}
- {<<: *operation, kind: ResourceBackup}
- {<<: *operation, kind: ResticVolumeBackup}
- {<<: *operation, kind: ResticVolumeRestore}
- {<<: *operation, kind: Snapshot}
- {<<: *operation, kind: SnapshotInplaceRestore}
- {<<: *operation, kind: SnapshotRestore}
- apiVersion: astra.netapp.io/v1
  kind: AppVault
  current: status.?state.orValue('').lowerAscii() == 'available'
# protectionState is left out: it depends on a Schedule and on backups that come after the Application.
- apiVersion: astra.netapp.io/v1
  kind: Application
  current: holds('Ready')
- {apiVersion: astra.netapp.io/v1, kind: AutoSupportBundleSchedule, current: "true"}
- {apiVersion: astra.netapp.io/v1, kind: ExecHook, current: "true"}
- {apiVersion: astra.netapp.io/v1, kind: Schedule, current: "true"}
