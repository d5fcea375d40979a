# KubeVirt and its Containerized Data Importer. Sources: kubevirt/api, {core/v1,snapshot/v1beta1}/types.go;
# kubevirt/containerized-data-importer-api, pkg/apis/core/v1beta1/types.go.

# Stopped is ready only where the run strategy is not about to start the machine.
- apiVersion: kubevirt.io/v1
  kind: VirtualMachine
  current: >-
    status.?ready.orValue(false) || status.?printableStatus.orValue('') == 'Paused' ||
    (status.?printableStatus.orValue('') == 'Stopped' && !has(status.stateChangeRequests) &&
    cel.bind(run, spec.?runStrategy.orValue(spec.?running.orValue(false) ? 'Always' : 'Halted'),
    run in ['Halted', 'Manual'] ||
    (run in ['RerunOnFailure', 'Once'] && status.?runStrategy.orValue('') == run && !has(status.startFailure))))
- apiVersion: kubevirt.io/v1
  kind: VirtualMachineInstance
  failed: &failed status.?phase.orValue('') == 'Failed'
  current: >-
    status.?phase.orValue('') == 'Succeeded' ||
    (status.?phase.orValue('') == 'Running' && (holds('Ready') || holds('Paused')))
- &operation
  apiVersion: kubevirt.io/v1
  kind: VirtualMachineInstanceMigration
  failed: *failed
  current: status.?phase.orValue('') == 'Succeeded'
- {<<: *operation, apiVersion: snapshot.kubevirt.io/v1beta1, kind: VirtualMachineSnapshot}
- apiVersion: snapshot.kubevirt.io/v1beta1
  kind: VirtualMachineRestore
  current: status.?complete.orValue(false)
- &operator
  apiVersion: kubevirt.io/v1
  kind: KubeVirt
  current: holds('Available') && !holds('Progressing') && !holds('Degraded')
- {<<: *operator, apiVersion: cdi.kubevirt.io/v1beta1, kind: CDI}
# A volume that binds late is filled only once its consumer exists, and that may be applied after it.
- apiVersion: cdi.kubevirt.io/v1beta1
  kind: DataVolume
  failed: *failed
  current: status.?phase.orValue('') in ['Succeeded', 'WaitForFirstConsumer', 'PendingPopulation', 'Paused']
- apiVersion: cdi.kubevirt.io/v1beta1
  kind: DataSource
  current: holds('Ready')
- apiVersion: cdi.kubevirt.io/v1beta1
  kind: DataImportCron
  current: holds('UpToDate')
