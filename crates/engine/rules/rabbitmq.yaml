# RabbitMQ cluster and messaging topology operators. Sources: rabbitmq/cluster-operator, internal/status;
# rabbitmq/messaging-topology-operator, api/v1beta1/conditions.go.
- apiVersion: rabbitmq.com/v1beta1
  current: holds('Ready')
- apiVersion: rabbitmq.com/v1beta1
  kind: RabbitmqCluster
  current: >-
    (has(status.conditions) && metadata.?labels[?'rabbitmq.com/pauseReconciliation'].orValue('') == 'true') ||
    (holds('ReconcileSuccess') &&
    ((holds('AllReplicasReady') && holds('ClusterAvailable')) || reason('AllReplicasReady') == 'ScaledToZero'))
