# Strimzi. Source: strimzi/strimzi-kafka-operator, operator-common/src/main/java/io/strimzi/operator/common/model/
# StatusUtils.java and api/src/main/java/io/strimzi/api/kafka/model/{rebalance,nodepool}.

# NotReady is retried on every periodic reconciliation. Unmanaged marks a KafkaTopic the operator was told to leave.
- apiVersion: kafka.strimzi.io/v1beta2
  current: holds('Ready') || holds('ReconciliationPaused') || holds('Unmanaged')
# The Kafka that owns a pool reports the readiness of its nodes.
- {apiVersion: kafka.strimzi.io/v1beta2, kind: KafkaNodePool, current: "true"}
# A template is never run, and a proposal without auto-approval rests until someone approves it.
- apiVersion: kafka.strimzi.io/v1beta2
  kind: KafkaRebalance
  failed: holds('NotReady')
  current: >-
    holds('Ready') || holds('Stopped') || holds('ReconciliationPaused') ||
    metadata.?annotations[?'strimzi.io/rebalance-template'].orValue('') == 'true' ||
    (holds('ProposalReady') && metadata.?annotations[?'strimzi.io/rebalance'].orValue('') != 'approve' &&
    metadata.?annotations[?'strimzi.io/rebalance-auto-approval'].orValue('') != 'true')
