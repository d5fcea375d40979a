#!/bin/sh
# Usage: generate.sh TIDEWRIGHT ROOT
# Writes the CRDs of the program TIDEWRIGHT into the chart beneath ROOT, and then the install manifest and the reference.
set -eu

chart=$2/charts/tidewright
crds=$("$1" crds)
printf '%s\n' "$crds" >"$chart/files/crds.yaml"

objects=$(helm template tidewright "$chart" --namespace tidewright-system --kube-version 1.34.0)
mkdir -p "$2/deploy" "$2/docs"
"$1" reference >"$2/docs/reference.md"
cat >"$2/deploy/install.yaml" <<END
# Generated from charts/tidewright by "make generate". See docs/install.md.
apiVersion: v1
kind: Namespace
metadata:
  name: tidewright-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
$objects
END
