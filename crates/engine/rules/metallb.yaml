# MetalLB. From metallb/metallb api/v1beta1/ipaddresspool_types.go and l2advertisement_types.go.
- {apiVersion: metallb.io/v1beta1, kind: IPAddressPool, current: "true"}
- {apiVersion: metallb.io/v1beta1, kind: L2Advertisement, current: "true"}
- {apiVersion: metallb.io/v1beta1, kind: BGPAdvertisement, current: "true"}
- {apiVersion: metallb.io/v1beta1, kind: BGPPeer, current: "true"}
- {apiVersion: metallb.io/v1beta1, kind: BFDProfile, current: "true"}
- {apiVersion: metallb.io/v1beta1, kind: Community, current: "true"}
