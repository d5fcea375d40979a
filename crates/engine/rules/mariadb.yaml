# MariaDB operator. Source: mariadb-operator/mariadb-operator, api/v1alpha1/condition_types.go and pkg/condition.
- apiVersion: k8s.mariadb.com/v1alpha1
  current: holds('Ready') || reason('Ready') == 'Suspended'
# Complete is True for a failed Job too. A schedule is ready once it is set up, whatever its runs do.
- &job
  apiVersion: k8s.mariadb.com/v1alpha1
  kind: Backup
  failed: spec.?schedule.?cron.orValue('') == '' && reason('Complete') in ['JobFailed', 'SnapshotFailed']
  current: >-
    holds('Complete') || reason('Complete') in ['JobSuspended', 'SnapshotSuspended'] ||
    (spec.?schedule.?cron.orValue('') != '' && !(reason('Complete') in ['', 'Failed']))
- {<<: *job, kind: PhysicalBackup}
- {<<: *job, kind: Restore}
- {<<: *job, kind: SqlJob}
- {apiVersion: k8s.mariadb.com/v1alpha1, kind: PointInTimeRecovery, current: "true"}
