# Put in your registry, and the public key into the Secret greeter-keys under the signature's name.
apiVersion: delivery.ocm.software/v1alpha1
kind: Repository
metadata:
  name: greeter
spec:
  repositorySpec: {type: OCIRegistry, baseUrl: registry.example/components}
  interval: 10m
---
apiVersion: delivery.ocm.software/v1alpha1
kind: Component
metadata:
  name: greeter
spec:
  repositoryRef: {name: greeter}
  component: example.com/greeter
  semver: ^1.0.0
  interval: 10m
  verify:
    - signature: release
      secretRef: {name: greeter-keys}
---
apiVersion: delivery.ocm.software/v1alpha1
kind: Resource
metadata:
  name: greeter
spec:
  componentRef: {name: greeter}
  resource:
    byReference:
      resource: {name: manifests}
---
apiVersion: delivery.ocm.software/v1alpha1
kind: NamespacedDeployer
metadata:
  name: greeter
spec:
  resourceRef: {name: greeter}
  serviceAccountName: greeter-deployer
  wait: true
