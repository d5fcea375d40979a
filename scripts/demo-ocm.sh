#!/usr/bin/env bash
# The part of the demo that delivers a signed OCM component. It needs a running sandbox, and from the environment
# KUBECONFIG, TIDEWRIGHT (the binary), REGISTRY (host:port) and DEMO_DIR (a scratch folder).
set -euo pipefail
cd "$(dirname "$0")/.."

key=$DEMO_DIR/release.key
component=components.delivery.ocm.software/greeter

say() {
  printf '\n== %s\n' "$*"
}

k() {
  kubectl --namespace greeter "$@"
}

# Publishes version $1 with the greeting $2, signed. Further arguments go to the publisher.
publish() {
  sed "s/Hello/$2/" examples/ocm/manifests.yaml >"$DEMO_DIR/greeter.yaml"
  "$TIDEWRIGHT" sandbox-publish --registry "http://$REGISTRY/components" --key "$key" "${@:3}" \
    "example.com/greeter:$1" "$DEMO_DIR/greeter.yaml"
}

# Has the Component look for a new version now, not at its interval.
poll() {
  k annotate --overwrite "$component" "tidewright.dev/reconcile-requested-at=$1" >/dev/null
}

# Waits until the Ready condition of $1 has a message that contains $2, and prints it.
await() {
  local ready='' deadline=$((SECONDS + 180))
  until [[ $ready == *"$2"* ]]; do
    ((SECONDS < deadline)) || { echo "The demo failed: $1 says: $ready" >&2 && exit 1; }
    sleep 0.2
    ready=$(k get "$1" -o 'jsonpath={range .status.conditions[?(@.type=="Ready")]}Ready={.status}: {.message}{end}')
  done
  echo "  ${1%%[./]*}: $ready"
}

expect_greeting() {
  local greeting
  greeting=$(k get configmap greeter -o 'jsonpath={.data.greeting}')
  echo "  the cluster says: $greeting"
  [[ $greeting == "$1" ]] || { echo "The demo failed: expected $1" >&2 && exit 1; }
}

say "A signed OCM component goes from a registry into the cluster, with a service account's rights."
publish 1.0.0 Hello
kubectl create namespace greeter
k create secret generic greeter-keys --from-file "release=$key.pub"
k apply -f examples/ocm/account.yaml
sed "s|registry.example|http://$REGISTRY|" examples/ocm/chain.yaml | k apply -f -
await namespaceddeployer/greeter 'Applied example.com/greeter:1.0.0'
expect_greeting Hello

say "A new version within the constraint ^1.0.0 is verified and rolled out."
publish 1.1.0 Welcome
poll 1.1.0
await namespaceddeployer/greeter 'Applied example.com/greeter:1.1.0'
expect_greeting Welcome

say "A version that was changed after signing is refused, and what runs stays."
sed 's/Hello/Forged/' examples/ocm/manifests.yaml >"$DEMO_DIR/forged.yaml"
publish 1.2.0 Goodbye --tamper "$DEMO_DIR/forged.yaml"
poll 1.2.0
await "$component" 'Ready=False'
expect_greeting Welcome
