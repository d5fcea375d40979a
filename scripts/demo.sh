#!/usr/bin/env bash
# Delivers the example application to a sandbox of its own, and removes the sandbox afterwards.
# TIDEWRIGHT names a binary to use in place of building one.
set -euo pipefail
cd "$(dirname "$0")/.."

if [[ -z ${TIDEWRIGHT:-} ]]; then
  cargo build --locked -p tidewright
  TIDEWRIGHT=${CARGO_TARGET_DIR:-$PWD/target}/debug/tidewright
fi
DEMO_DIR=$(mktemp -d -t tidewright-demo.XXXXXX)
export TIDEWRIGHT DEMO_DIR KUBECONFIG=$DEMO_DIR/sandbox/kubeconfig KUBECACHEDIR=$DEMO_DIR/kubectl

"$TIDEWRIGHT" sandbox --dir "$DEMO_DIR/sandbox" >"$DEMO_DIR/sandbox.out" 2>&1 &
sandbox=$!
trap 'kill "$sandbox" 2>/dev/null || true; wait "$sandbox" || true; rm -rf "$DEMO_DIR"' EXIT

component=components.core.cs.sap.com/shop

heading() {
  printf '\n== %s\n' "$*"
}

run() {
  local word line='$'
  for word; do
    [[ $word == *'{'* ]] && word="'$word'"
    line+=" $word"
  done
  echo "$line"
  "$@"
}

give_up() {
  printf 'The demo failed: %s\n' "$*" >&2
  cat "$DEMO_DIR/sandbox.out" >&2
  exit 1
}

# Prints each new status of the Component until it is ready at the Blueprint's generation $1, or gone for "gone".
follow() {
  local shown='' revision state message deadline=$((SECONDS + 180))
  local fields='{.status.lastAttemptedRevision}|{.status.state}|{.status.conditions[?(@.type=="Ready")].message}'
  while ((SECONDS < deadline)); do
    IFS='|' read -r revision state message <<<"$(kubectl get "$component" --ignore-not-found -o "jsonpath=$fields")"
    [[ $1 == gone && -z $state ]] && return
    if [[ $message != "$shown" && ($1 == gone || $revision == "generation:$1") ]]; then
      printf '  %-11s %s\n' "$state" "$message"
      shown=$message
    fi
    [[ $state == Ready && $revision == "generation:$1" ]] && return
    sleep 0.2
  done
  give_up "the Component is still $state"
}

heading "Starting a real control plane. No container runs: a simulated node marks Pods ready."
until grep -q 'The sandbox is ready' "$DEMO_DIR/sandbox.out"; do
  kill -0 "$sandbox" 2>/dev/null || give_up "the sandbox did not start"
  sleep 0.2
done

heading "The application arrives wave by wave: database, migration, API, catalog."
run kubectl apply -f examples/shop
follow 1
kubectl get "$component" -o jsonpath='{range .status.inventory[*]}  wave {.applyOrder}{"\t"}{.phase}{"\t"}{.kind} {.name}{"\n"}{end}' | sort -k2,2n

heading "An edit by hand is repaired at once."
run kubectl -n shop patch catalog spring --type merge -p '{"spec":{"currency":"XXX"}}'
run kubectl -n shop wait catalog/spring '--for=jsonpath={.spec.currency}=EUR'
run kubectl get events --field-selector reason=DriftRepaired -o custom-columns=MESSAGE:.message --no-headers

heading "An upgrade migrates again, rolls out the new API, and then prunes a ConfigMap that it has dropped."
sed -e 's|shop/api:1|shop/api:2|' -e '/^    legacy.yaml:/,/^$/d' examples/shop/blueprint.yaml | kubectl apply -f -
follow 2
[[ -z $(kubectl -n shop get configmap legacy-prices --ignore-not-found) ]] || give_up "nothing was pruned"
echo "  ConfigMap shop/legacy-prices is gone"

heading "Deletion goes in order. While a finalizer holds the catalog, the API and the database stay."
run kubectl -n shop patch catalog spring --type merge -p '{"metadata":{"finalizers":["shop.example.com/export"]}}'
run kubectl delete "$component" --wait=false
kubectl -n shop wait catalog/spring '--for=jsonpath={.metadata.deletionTimestamp}' >/dev/null
run kubectl -n shop get deployments,statefulsets
(sleep 2 && kubectl -n shop patch catalog spring --type merge -p '{"metadata":{"finalizers":null}}' >/dev/null) &
follow gone
run kubectl -n shop get deployments,statefulsets,services

REGISTRY=$(sed -n 's|^OCI registry: *http://||p' "$DEMO_DIR/sandbox.out") scripts/demo-ocm.sh

heading "The console shows a fleet in varied states: failed, waiting for approval, drifted and more."
scripts/demo-fleet.sh >"$DEMO_DIR/fleet.out" 2>&1 || give_up "$(cat "$DEMO_DIR/fleet.out")"
if [[ -t 0 ]]; then
  # Ctrl-C reaches this script too, and must not keep it from its last words.
  trap : INT
  run "$TIDEWRIGHT" ui
else
  run "$TIDEWRIGHT" list -A
  echo "  On a terminal, the demo now serves this with: tidewright ui"
fi

heading "Done. To try things yourself: PATH=\$PWD/.tools/bin:\$PATH cargo run -- sandbox"
