# Grafana operator. Source: grafana/grafana-operator, api/v1beta1 and controllers.

# Each kind names its own <Thing>Synchronized condition; early 5.x releases only set lastResync.
# The other reasons for InvalidSpec include a missing Secret or a failed download, which can pass.
- apiVersion: grafana.integreatly.org/v1beta1
  failed: >-
    holds('InvalidSpec') && reason('InvalidSpec') in ['CyclicParent', 'FieldsMutuallyExclusive', 'InvalidDuration']
  current: >-
    holds('Suspended') ||
    (!holds('InvalidSpec') && !holds('NoMatchingInstance') && !holds('NoMatchingFolder') &&
    (has(status.conditions)
    ? status.conditions.exists(c, c.type.endsWith('Synchronized') && holds(c.type))
    : has(status.lastResync) && !status.?NoMatchingInstances.orValue(false) && status.?lastMessage.orValue('') == ''))
- apiVersion: grafana.integreatly.org/v1beta1
  kind: Grafana
  current: >-
    holds('Suspended') ||
    (status.?stage.orValue('') == 'complete' && status.?stageStatus.orValue('') == 'success' &&
    (holds('GrafanaReady') || !status.?conditions.orValue([]).exists(c, c.type == 'GrafanaReady')))
- {apiVersion: grafana.integreatly.org/v1beta1, kind: GrafanaNotificationPolicyRoute, current: "true"}
