#!/usr/bin/env bash
# Fills the sandbox that KUBECONFIG names with owners in varied states. TIDEWRIGHT names the binary.
set -euo pipefail
cd "$(dirname "$0")/.."

components=components.core.cs.sap.com

# Usage: component NAMESPACE/NAME [DEPENDENCY...]
component() {
  local name=$1 needed dependencies=''
  shift
  for needed; do
    dependencies+="{namespace: ${needed%/*}, name: ${needed#*/}}, "
  done
  kubectl apply -f - <<EOF
apiVersion: core.cs.sap.com/v1alpha1
kind: Component
metadata: {namespace: ${name%/*}, name: ${name#*/}}
spec: {sourceRef: {blueprint: {name: app}}, dependencies: [$dependencies]}
EOF
}

change() {
  kubectl -n "${1%/*}" patch "$components/${1#*/}" --type merge -p "$2"
}

for namespace in platform payments storefront; do
  kubectl create namespace "$namespace"
  kubectl -n "$namespace" apply -f examples/fleet
done
component platform/certificates
component platform/monitoring
component platform/gateway platform/certificates
component payments/ledger platform/certificates
component payments/checkout payments/ledger platform/gateway
component payments/reports payments/ledger
component storefront/search platform/gateway
component storefront/catalog platform/gateway
"$TIDEWRIGHT" apply hello examples/hello -n storefront --yes
"$TIDEWRIGHT" apply hello examples/hello -n storefront --yes --set greeting=Welcome
for namespace in platform payments storefront; do
  kubectl -n "$namespace" wait "$components" --all --for=condition=Ready --timeout=3m
done

change payments/checkout '{"spec": {"timeout": "5s", "values": {"version": "2.0", "crashes": true}}}'
change payments/reports '{"spec": {"approval": "Destructive", "values": {"version": "1.1", "exports": false}}}'
change storefront/catalog '{"spec": {"timeout": "1h", "values": {"version": "1.1", "hangs": true}}}'
change storefront/search '{"metadata": {"annotations": {"tidewright.dev/drift": "report"}}}'
"$TIDEWRIGHT" reconcile component/search -n storefront
kubectl -n storefront scale deployment search-api --replicas 3
kubectl -n storefront patch configmap search -p '{"data": {"logLevel": "debug"}}'
"$TIDEWRIGHT" suspend component/monitoring -n platform
kubectl -n payments wait "$components/checkout" '--for=jsonpath={.status.state}=Error' --timeout=3m
component payments/receipts payments/checkout
