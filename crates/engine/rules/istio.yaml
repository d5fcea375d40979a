# Istio. From istio/api meta/v1alpha1/status.proto and operator/v1alpha1/operator.proto.
- apiVersion: install.istio.io/v1alpha1
  kind: IstioOperator
  current: status.?status.orValue('') == 'HEALTHY'
# Configuration has no status by default, and the optional one is advice.
- {apiVersion: networking.istio.io/v1, current: "true"}
- {apiVersion: security.istio.io/v1, current: "true"}
- {apiVersion: telemetry.istio.io/v1, current: "true"}
- {apiVersion: extensions.istio.io/v1alpha1, current: "true"}
