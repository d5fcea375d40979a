# cert-manager and trust-manager. From cert-manager/cert-manager pkg/apis/certmanager/v1/types_certificaterequest.go
# and pkg/apis/acme/v1/types_order.go, and cert-manager/trust-manager pkg/apis/trust/v1alpha1/types_bundle.go.

# A failed issuance is retried, and a certificate under renewal is still good to use.
- {apiVersion: cert-manager.io/v1, kind: Certificate, current: "holds('Ready')"}
- {apiVersion: cert-manager.io/v1, kind: Issuer, current: "holds('Ready')"}
- {apiVersion: cert-manager.io/v1, kind: ClusterIssuer, current: "holds('Ready')"}
- apiVersion: cert-manager.io/v1
  kind: CertificateRequest
  failed: holds('Denied') || holds('InvalidRequest') || reason('Ready') in ['Failed', 'Denied']
  current: holds('Ready')
- apiVersion: acme.cert-manager.io/v1
  failed: status.?state.orValue('') in ['invalid', 'expired', 'errored']
  current: status.?state.orValue('') == 'valid'
- {apiVersion: trust.cert-manager.io/v1alpha1, kind: Bundle, current: "holds('Synced')"}
