# The resource that the original controller deployed. deployer-state.json is what it made of it.
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: takeover}
data: {key: "1"}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: extra, namespace: takeover}
---
apiVersion: v1
kind: Service
metadata: {name: database, namespace: takeover}
spec:
  clusterIP: None
  selector: {app: database}
  ports: [{port: 5432}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: database, namespace: takeover}
spec:
  serviceName: database
  selector:
    matchLabels: {app: database}
  template:
    metadata:
      labels: {app: database}
    spec:
      containers: [{name: main, image: "db:1", resources: {limits: {cpu: 2000m}}}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: seed, namespace: takeover}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: main, image: "app:1"}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: takeover}
rules: [{apiGroups: [""], resources: [configmaps], verbs: [get]}]
