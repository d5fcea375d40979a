# Vertical Pod Autoscaler. From kubernetes/autoscaler vertical-pod-autoscaler/pkg/apis/autoscaling.k8s.io/v1/types.go.

# A recommendation needs running pods and minutes of metrics, so it is not awaited.
- apiVersion: autoscaling.k8s.io/v1
  kind: VerticalPodAutoscaler
  current: "!holds('ConfigUnsupported')"
- {apiVersion: autoscaling.k8s.io/v1, kind: VerticalPodAutoscalerCheckpoint, current: "true"}
