apiVersion: v2
name: tidewright
description: Delivers a set of objects to a Kubernetes cluster and keeps it there
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
