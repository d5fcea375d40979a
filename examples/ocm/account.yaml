# All that the deployer may do.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: greeter-deployer
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: greeter-deployer
rules:
  - apiGroups: ["", apps]
    resources: [configmaps, deployments]
    verbs: [get, list, watch, create, update, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: greeter-deployer
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: greeter-deployer}
subjects:
  - {kind: ServiceAccount, name: greeter-deployer}
