apiVersion: delivery.ocm.software/v1alpha1
kind: Repository
metadata: {name: app, namespace: takeover}
spec:
  repositorySpec: {type: OCIRegistry, baseUrl: "registry.example/takeover"}
  interval: 1h
---
apiVersion: delivery.ocm.software/v1alpha1
kind: Component
metadata: {name: app, namespace: takeover}
spec:
  repositoryRef: {name: app}
  component: acme.example/app
  semver: ">=1.0.0"
  interval: 1h
---
apiVersion: delivery.ocm.software/v1alpha1
kind: Resource
metadata: {name: app, namespace: takeover}
spec:
  componentRef: {name: app}
  resource:
    byReference:
      resource: {name: manifests}
---
apiVersion: delivery.ocm.software/v1alpha1
kind: Deployer
metadata: {name: takeover}
spec:
  resourceRef: {name: app, namespace: takeover}
