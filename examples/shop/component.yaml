apiVersion: core.cs.sap.com/v1alpha1
kind: Component
metadata:
  name: shop
spec:
  namespace: shop
  sourceRef:
    blueprint:
      name: shop
