# Gateway API. From kubernetes-sigs/gateway-api apis/v1/shared_types.go.
- {apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, current: "holds('Accepted')"}
- &gateway
  apiVersion: gateway.networking.k8s.io/v1
  kind: Gateway
  current: >-
    holds('Accepted') && holds('Programmed') && !lacks('ResolvedRefs') &&
    status.?listeners.orValue([]).all(l, l.?conditions.orValue([]).all(c,
    !(c.type in ['Accepted', 'Programmed', 'ResolvedRefs']) || c.status != 'False'))
- {<<: *gateway, kind: ListenerSet}
- {<<: *gateway, apiVersion: gateway.networking.x-k8s.io/v1alpha1, kind: XListenerSet}

# Controllers may leave entries behind for former parents, and write none for a parent that they do not own.
# So only entries of this generation are judged, and an older one is a wait only while the spec names its parent.
- &route
  apiVersion: gateway.networking.k8s.io/v1
  kind: HTTPRoute
  current: >-
    cel.bind(generation, metadata.?generation.orValue(0),
    cel.bind(fresh, status.?parents.orValue([]).filter(p, p.?conditions.orValue([]).exists(c,
    c.type == 'Accepted' && c.?observedGeneration.orValue(generation) >= generation)),
    size(fresh) > 0 &&
    fresh.all(p, p.conditions.all(c,
    c.?observedGeneration.orValue(generation) < generation ||
    (c.type == 'PartiallyInvalid' ? c.status != 'True'
    : !(c.type in ['Accepted', 'Programmed', 'ResolvedRefs']) || c.status == 'True'))) &&
    spec.?parentRefs.orValue([]).all(r,
    fresh.exists(p, p.parentRef.?name.orValue('') == r.name) ||
    !status.parents.exists(p, p.parentRef.?name.orValue('') == r.name))))
- {<<: *route, kind: GRPCRoute}
- {<<: *route, kind: TLSRoute}
- {<<: *route, kind: TCPRoute}
- {<<: *route, kind: UDPRoute}

- &policy
  apiVersion: gateway.networking.k8s.io/v1
  kind: BackendTLSPolicy
  current: >-
    cel.bind(generation, metadata.?generation.orValue(0),
    size(status.?ancestors.orValue([])) > 0 &&
    status.ancestors.all(a,
    a.?conditions.orValue([]).exists(c,
    c.type == 'Accepted' && c.status == 'True' && c.?observedGeneration.orValue(generation) >= generation) &&
    !a.conditions.exists(c, c.type == 'ResolvedRefs' && c.status == 'False')))
- {<<: *policy, apiVersion: gateway.networking.x-k8s.io/v1alpha1, kind: XBackendTrafficPolicy}
- {apiVersion: gateway.networking.k8s.io/v1beta1, kind: ReferenceGrant, current: "true"}
