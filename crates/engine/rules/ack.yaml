# AWS Controllers for Kubernetes. From aws-controllers-k8s/runtime apis/core/v1alpha1/conditions.go.
- apiVersion: "*.services.k8s.aws/v1alpha1"
  failed: holds('ACK.Terminal')
  current: holds('ACK.ResourceSynced') && !holds('ACK.Recoverable')
- apiVersion: services.k8s.aws/v1alpha1
  kind: AdoptedResource
  current: holds('ACK.Adopted')
# It reports errors only.
- apiVersion: services.k8s.aws/v1alpha1
  kind: FieldExport
  failed: holds('ACK.Terminal')
  current: "!holds('ACK.Recoverable')"
- {apiVersion: services.k8s.aws/v1alpha1, kind: IAMRoleSelector, current: "true"}
