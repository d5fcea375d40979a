greeting: Hello from Tidewright
replicas: 1
image: busybox:1.37
podAnnotations: {}
# Generated on the first install if it is empty.
password: ""
