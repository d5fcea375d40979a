# A small shop in four waves. The sandbox runs no containers, so the image names are placeholders, and the
# sandbox.tidewright.dev/delay annotations make its Pods slow enough to watch.
apiVersion: core.cs.sap.com/v1alpha1
kind: Blueprint
metadata:
  name: shop
spec:
  files:
    # Wave 0: the type, and the database.
    catalog-crd.yaml: |
      apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata:
        name: catalogs.shop.example.com
      spec:
        group: shop.example.com
        scope: Namespaced
        names: {kind: Catalog, plural: catalogs}
        versions:
          - name: v1
            served: true
            storage: true
            schema:
              openAPIV3Schema:
                type: object
                properties:
                  spec:
                    type: object
                    properties:
                      currency: {type: string}
    database.yaml: |
      apiVersion: v1
      kind: Service
      metadata:
        name: database
        annotations:
          component-operator.cs.sap.com/delete-order: "10"
      spec:
        clusterIP: None
        selector: {app: database}
        ports: [{port: 5432}]
      ---
      apiVersion: apps/v1
      kind: StatefulSet
      metadata:
        name: database
        annotations:
          component-operator.cs.sap.com/delete-order: "10"
      spec:
        serviceName: database
        selector:
          matchLabels: {app: database}
        template:
          metadata:
            labels: {app: database}
            annotations: {sandbox.tidewright.dev/delay: 2s}
          spec:
            containers:
              - {name: database, image: example.com/shop/database:1}

    # Wave 5: runs once the database is ready, and is deleted when it has succeeded.
    migration.yaml: |
      apiVersion: batch/v1
      kind: Job
      metadata:
        name: migrate
        annotations:
          component-operator.cs.sap.com/apply-order: "5"
          component-operator.cs.sap.com/purge-order: "5"
      spec:
        template:
          metadata:
            annotations: {sandbox.tidewright.dev/delay: 2s}
          spec:
            restartPolicy: Never
            containers:
              - {name: migrate, image: example.com/shop/api:1, args: [migrate]}

    # Wave 10: the API.
    api.yaml: |
      apiVersion: v1
      kind: Service
      metadata:
        name: api
        annotations:
          component-operator.cs.sap.com/apply-order: "10"
      spec:
        selector: {app: api}
        ports: [{port: 80, targetPort: 8080}]
      ---
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: api
        annotations:
          component-operator.cs.sap.com/apply-order: "10"
      spec:
        replicas: 3
        selector:
          matchLabels: {app: api}
        template:
          metadata:
            labels: {app: api}
            annotations: {sandbox.tidewright.dev/delay: 2s}
          spec:
            containers:
              - {name: api, image: example.com/shop/api:1}
    legacy.yaml: |
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: legacy-prices
        annotations:
          component-operator.cs.sap.com/apply-order: "10"
      data:
        rounding: up

    # Wave 20: an instance of the type, for the API to serve.
    catalog.yaml: |
      apiVersion: shop.example.com/v1
      kind: Catalog
      metadata:
        name: spring
        annotations:
          component-operator.cs.sap.com/apply-order: "20"
      spec:
        currency: EUR
