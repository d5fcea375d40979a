# Spot Ocean CD.
- apiVersion: spot.io/v1beta1
  kind: SpotDeployment
  failed: holds('InvalidSpec')
  current: status.?phase.orValue('') == 'Healthy'
