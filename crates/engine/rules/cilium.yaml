# Cilium. From cilium/cilium pkg/k8s/apis/cilium.io/v2/cnp_types.go and lbipam_types.go.

# Older releases never set Valid, so its absence is no reason to wait.
- &policy
  apiVersion: cilium.io/v2
  kind: CiliumNetworkPolicy
  failed: lacks('Valid')
  current: "true"
- {<<: *policy, kind: CiliumClusterwideNetworkPolicy}
- apiVersion: cilium.io/v2
  kind: CiliumLoadBalancerIPPool
  current: "!holds('cilium.io/PoolConflict')"
- {apiVersion: cilium.io/v2, kind: CiliumL2AnnouncementPolicy, current: "true"}
- {apiVersion: cilium.io/v2, kind: CiliumLocalRedirectPolicy, current: "true"}
- {apiVersion: cilium.io/v2, kind: CiliumBGPClusterConfig, current: "true"}
- {apiVersion: cilium.io/v2, kind: CiliumBGPPeerConfig, current: "true"}
