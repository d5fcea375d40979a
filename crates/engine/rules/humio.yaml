# Humio (LogScale) operator. Source: humio/humio-operator, api/v1alpha1.

# ConfigError waits: it also reports a cluster or Secret that does not exist yet.
- apiVersion: core.humio.com/v1alpha1
  current: status.?state.orValue('') in ['Exists', 'Ready']
- apiVersion: core.humio.com/v1alpha1
  kind: HumioCluster
  current: status.?state.orValue('') == 'Running'
- apiVersion: core.humio.com/v1alpha1
  kind: HumioPackage
  current: status.?state.orValue('') == 'Installed'
- apiVersion: core.humio.com/v1alpha1
  kind: HumioPackageRegistry
  current: status.?state.orValue('') in ['Active', 'Disabled']
- apiVersion: core.humio.com/v1alpha1
  kind: HumioPdfRenderService
  current: status.?state.orValue('') in ['Running', 'Exists', 'ScaledDown']
- apiVersion: core.humio.com/v1alpha1
  kind: HumioTelemetry
  current: status.?state.orValue('') in ['Enabled', 'Disabled', 'Collecting', 'Exporting']
