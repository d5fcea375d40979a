# Elastic Cloud on Kubernetes. Source: elastic/cloud-on-k8s, pkg/apis/{elasticsearch,logstash,stackconfigpolicy,common}
# and pkg/controller/common/status.go.

# status.version is the lowest version running, so it trails spec.version until an upgrade ends.
- apiVersion: "*.k8s.elastic.co/v1"
  current: >-
    (status.?health.orValue('') == 'green' &&
    (!has(status.version) || spec.?version.orValue(status.version) == status.version)) ||
    (has(status.observedGeneration) && spec.?count.orValue(1) == 0 && status.?availableNodes.orValue(0) == 0)
# A single node has nowhere to put replica shards, so it can stay yellow for good.
- apiVersion: elasticsearch.k8s.elastic.co/v1
  kind: Elasticsearch
  failed: &invalid status.?phase.orValue('') == 'Invalid'
  current: >-
    status.?phase.orValue('') == 'Ready' &&
    cel.bind(nodes, size(spec.?nodeSets.orValue([]).map(s, lists.range(s.?count.orValue(0))).flatten()),
    status.?availableNodes.orValue(0) >= nodes &&
    (status.?health.orValue('') == 'green' || (status.?health.orValue('') == 'yellow' && nodes == 1)))
- apiVersion: autoscaling.k8s.elastic.co/v1alpha1
  kind: ElasticsearchAutoscaler
  current: holds('Active') && holds('Healthy')
- apiVersion: stackconfigpolicy.k8s.elastic.co/v1alpha1
  kind: StackConfigPolicy
  failed: *invalid
  current: status.?phase.orValue('') == 'Ready'
# Has a phase instead of a health colour.
- apiVersion: autoops.k8s.elastic.co/v1alpha1
  kind: AutoOpsAgentPolicy
  current: status.?phase.orValue('') in ['Ready', 'NoMonitoredResources']
