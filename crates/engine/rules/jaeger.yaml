# Jaeger operator. Source: jaegertracing/jaeger-operator, apis/v1/jaeger_types.go.

# Phase Failed waits: the operator sets it for any reconcile error and tries again.
- apiVersion: jaegertracing.io/v1
  kind: Jaeger
  current: status.?phase.orValue('') == 'Running'
