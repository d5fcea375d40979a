# CloudNativePG. From cloudnative-pg/cloudnative-pg api/v1 and docs/src/declarative_hibernation.md.

# The phase stays healthy through hibernation, so the instance count shows when a cluster has woken.
# Fenced instances are unready on purpose. The text of the unrecoverable phase differs between releases.
- apiVersion: postgresql.cnpg.io/v1
  kind: Cluster
  failed: status.?phase.orValue('').contains('unrecoverable')
  current: >-
    metadata.?annotations[?'cnpg.io/hibernation'].orValue('') == 'on'
    ? holds('cnpg.io/hibernation')
    : status.?phase.orValue('') == 'Cluster in healthy state' &&
    (holds('Ready') && status.?readyInstances.orValue(0) >= spec.?instances.orValue(1) ||
    !(metadata.?annotations[?'cnpg.io/fencedInstances'].orValue('') in ['', '[]']))
- apiVersion: postgresql.cnpg.io/v1
  kind: Backup
  failed: status.?phase.orValue('') == 'failed'
  current: status.?phase.orValue('') == 'completed'
- apiVersion: postgresql.cnpg.io/v1
  kind: Pooler
  current: size(status) > 0 && status.?instances.orValue(0) >= spec.?instances.orValue(1)
- &applied
  apiVersion: postgresql.cnpg.io/v1
  kind: Database
  current: status.?applied.orValue(false)
- {<<: *applied, kind: Publication}
- {<<: *applied, kind: Subscription}
- {apiVersion: postgresql.cnpg.io/v1, kind: ScheduledBackup, current: "true"}
- {apiVersion: postgresql.cnpg.io/v1, kind: ImageCatalog, current: "true"}
- {apiVersion: postgresql.cnpg.io/v1, kind: ClusterImageCatalog, current: "true"}
- {apiVersion: barmancloud.cnpg.io/v1, kind: ObjectStore, current: "true"}
