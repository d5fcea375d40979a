# Config Connector. From GoogleCloudPlatform/k8s-config-connector pkg/k8s/constants.go.

# Every error, UpdateFailed included, is retried.
- {apiVersion: "*.cnrm.cloud.google.com/v1beta1", current: "holds('Ready')"}
- {apiVersion: core.cnrm.cloud.google.com/v1beta1, current: "status.?healthy.orValue(false)"}
- {apiVersion: customize.core.cnrm.cloud.google.com/v1beta1, current: "status.?healthy.orValue(false)"}
- {apiVersion: core.cnrm.cloud.google.com/v1alpha1, kind: ServiceMapping, current: "true"}
