# Longhorn. Source: longhorn/longhorn-manager, k8s/pkg/apis/longhorn/v1beta2/{volume,backup,backuptarget}.go.

# A detached volume has no known robustness. A faulted one can be salvaged automatically, so it waits.
# A standby volume restores for as long as it exists.
- apiVersion: longhorn.io/v1beta2
  kind: Volume
  current: >-
    (!status.?restoreRequired.orValue(false) || status.?isStandby.orValue(false)) &&
    cel.bind(robustness, status.?robustness.orValue(''),
    (status.?state.orValue('') == 'attached' && robustness == 'healthy') ||
    (status.?state.orValue('') == 'detached' && robustness != 'faulted' && !lacks('Scheduled')))
- apiVersion: longhorn.io/v1beta2
  kind: Backup
  failed: status.?state.orValue('') in ['Error', 'Unknown']
  current: status.?state.orValue('') == 'Completed'
# An empty URL turns backups off.
- apiVersion: longhorn.io/v1beta2
  kind: BackupTarget
  current: status.?available.orValue(false) || (has(status.available) && spec.?backupTargetURL.orValue('') == '')
- apiVersion: longhorn.io/v1beta2
  kind: Node
  current: holds('Ready')
- {apiVersion: longhorn.io/v1beta2, kind: RecurringJob, current: "true"}
- {apiVersion: longhorn.io/v1beta2, kind: Setting, current: "true"}
