# Flux. From fluxcd/pkg apis/meta/conditions.go and fluxcd/source-controller docs/spec/v1/helmrepositories.md.

# Reconciling is ignored: it is also raised on a healthy object at each interval.
- apiVersion: "*.toolkit.fluxcd.io/v1"
  failed: holds('Stalled') && !spec.?suspend.orValue(false)
  current: holds('Ready') || spec.?suspend.orValue(false)
# An OCI repository is plain data and has no status.
- apiVersion: source.toolkit.fluxcd.io/v1
  kind: HelmRepository
  failed: holds('Stalled') && !spec.?suspend.orValue(false) && spec.?type.orValue('') != 'oci'
  current: holds('Ready') || spec.?suspend.orValue(false) || spec.?type.orValue('') == 'oci'
- {apiVersion: notification.toolkit.fluxcd.io/v1beta3, kind: Alert, current: "true"}
- {apiVersion: notification.toolkit.fluxcd.io/v1beta3, kind: Provider, current: "true"}
