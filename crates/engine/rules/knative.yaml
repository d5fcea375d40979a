# Knative. From knative/serving pkg/apis/serving/v1/revision_lifecycle.go.

# Ready holds at scale zero. When false it can still recover, as when an image or a sink appears.
- {apiVersion: serving.knative.dev/v1, current: "holds('Ready')"}
- {apiVersion: eventing.knative.dev/v1, current: "holds('Ready')"}
- {apiVersion: messaging.knative.dev/v1, current: "holds('Ready')"}
- {apiVersion: sources.knative.dev/v1, current: "holds('Ready')"}
- {apiVersion: flows.knative.dev/v1, current: "holds('Ready')"}
- {apiVersion: sinks.knative.dev/v1alpha1, current: "holds('Ready')"}
- {apiVersion: operator.knative.dev/v1beta1, current: "holds('Ready')"}
