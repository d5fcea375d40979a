# Keycloak operator. Source: keycloak/keycloak, operator/src/main/java/org/keycloak/operator/crds/v2alpha1.

# HasErrors waits: it also reports a crashing pod or a dependency that is not there yet.
- apiVersion: k8s.keycloak.org/v2alpha1
  kind: Keycloak
  current: holds('Ready') && !holds('HasErrors') && !holds('RollingUpdate')
- apiVersion: k8s.keycloak.org/v2alpha1
  kind: KeycloakRealmImport
  current: holds('Done')
