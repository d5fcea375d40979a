# Sealed Secrets. From bitnami-labs/sealed-secrets pkg/apis/sealedsecrets/v1alpha1/types.go.
- {apiVersion: bitnami.com/v1alpha1, kind: SealedSecret, current: "holds('Synced')"}
