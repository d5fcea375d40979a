# Keiko iam-manager. Source: keikoproj/iam-manager, api/v1alpha1/iamrole_types.go.
- apiVersion: iammanager.keikoproj.io/v1alpha1
  kind: Iamrole
  failed: status.?state.orValue('') == 'PolicyNotAllowed'
  current: status.?state.orValue('') == 'Ready'
