# Koperator. Source: banzaicloud/koperator, api/v1beta1/common_types.go and api/v1alpha1/kafkatopic_types.go.
- apiVersion: kafka.banzaicloud.io/v1beta1
  kind: KafkaCluster
  current: >-
    status.?state.orValue('') == 'ClusterRunning' &&
    status.?cruiseControlTopicStatus.orValue('') in ['', 'CruiseControlTopicReady'] &&
    status.?brokersState.orValue({}).all(id,
    status.brokersState[id].?configurationState.orValue('') == 'ConfigInSync')
- &created
  apiVersion: kafka.banzaicloud.io/v1alpha1
  kind: KafkaTopic
  current: status.?state.orValue('') == 'created'
- {<<: *created, kind: KafkaUser}
