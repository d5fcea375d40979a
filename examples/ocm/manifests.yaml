# The software. It is published as the resource "manifests" of the component example.com/greeter.
apiVersion: v1
kind: ConfigMap
metadata:
  name: greeter
data:
  greeting: Hello
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: greeter
spec:
  selector:
    matchLabels: {app: greeter}
  template:
    metadata:
      labels: {app: greeter}
    spec:
      containers:
        - name: greeter
          image: registry.example/greeter:1
          envFrom:
            - configMapRef: {name: greeter}
