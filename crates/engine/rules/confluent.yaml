# Confluent for Kubernetes.
- &component
  apiVersion: platform.confluent.io/v1beta1
  kind: Kafka
  current: status.?phase.orValue('') == 'RUNNING' && !holds('platform.confluent.io/rolling')
- {<<: *component, kind: Connect}
- {<<: *component, kind: ControlCenter}
- {<<: *component, kind: KafkaRestProxy}
- {<<: *component, kind: KRaftController}
- {<<: *component, kind: KsqlDB}
- {<<: *component, kind: SchemaRegistry}
- {<<: *component, kind: Zookeeper}
- &application
  apiVersion: platform.confluent.io/v1beta1
  kind: KafkaTopic
  current: >-
    status.?state.orValue('') != 'ERROR' && !lacks('platform.confluent.io/app-ready') &&
    (holds('platform.confluent.io/app-ready') || status.?state.orValue('') in ['CREATED', 'SUCCEEDED'])
- {<<: *application, kind: ClusterLink}
- {<<: *application, kind: ConfluentRolebinding}
- {<<: *application, kind: Schema}
- {<<: *application, kind: SchemaExporter}
# CREATED only says that Connect accepted the configuration.
- apiVersion: platform.confluent.io/v1beta1
  kind: Connector
  current: >-
    status.?state.orValue('') == 'CREATED' && status.?failedTasksCount.orValue(0) == 0 &&
    status.?connectorState.orValue('') in ['RUNNING', 'PAUSED', 'STOPPED']
- {apiVersion: platform.confluent.io/v1beta1, kind: KafkaRestClass, current: "true"}
