# Generated from charts/tidewright by "make generate". See docs/install.md.
apiVersion: v1
kind: Namespace
metadata:
  name: tidewright-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
# Source: tidewright/templates/deployment.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tidewright
  namespace: tidewright-system
  labels:
    app.kubernetes.io/name: tidewright
    app.kubernetes.io/instance: tidewright
    app.kubernetes.io/version: "0.1.0"
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: tidewright
      app.kubernetes.io/instance: tidewright

---
# Source: tidewright/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: tidewright
  namespace: tidewright-system
  labels:
    app.kubernetes.io/name: tidewright
    app.kubernetes.io/instance: tidewright
    app.kubernetes.io/version: "0.1.0"
---
# Source: tidewright/templates/crds.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
  name: blueprints.core.cs.sap.com
spec:
  group: core.cs.sap.com
  names:
    kind: Blueprint
    listKind: BlueprintList
    plural: blueprints
    singular: blueprint
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A set of files, kept in the cluster, for Components to render.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: The content of a Blueprint.
            properties:
              files:
                additionalProperties:
                  type: string
                description: The text of each file, by relative path.
                type: object
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
---
# Source: tidewright/templates/crds.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
  name: blueprintversions.core.cs.sap.com
spec:
  group: core.cs.sap.com
  names:
    kind: BlueprintVersion
    listKind: BlueprintVersionList
    plural: blueprintversions
    singular: blueprintversion
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.blueprint
      name: Blueprint
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A snapshot of a Blueprint, which the operator keeps while a Component
          uses it.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: The content of a Blueprint at one moment.
            properties:
              blueprint:
                description: Name of the Blueprint, in the same namespace.
                type: string
              digest:
                description: Digest of the files.
                type: string
              files:
                additionalProperties:
                  type: string
                description: The text of each file, by relative path.
                type: object
              revision:
                description: The Blueprint's revision when the snapshot was taken.
                type: string
            required:
            - blueprint
            - digest
            - revision
            type: object
        required:
        - spec
        type: object
    selectableFields:
    - jsonPath: .spec.blueprint
    served: true
    storage: true
---
# Source: tidewright/templates/crds.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
  name: components.core.cs.sap.com
spec:
  group: core.cs.sap.com
  names:
    kind: Component
    listKind: ComponentList
    plural: components
    singular: component
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.state
      name: State
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].reason
      name: Reason
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=='Ready')].message
      name: Message
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A set of objects that is rendered from a source, applied in waves
          and kept in that state.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: What to deliver, where to, and under which policies.
            properties:
              additionalManagedTypes:
                description: Types that the Component brings in indirectly, such as
                  CRDs installed by an operator that it delivers.
                items:
                  description: A type of object, in any version.
                  properties:
                    group:
                      description: API group.
                      type: string
                    kind:
                      description: Kind.
                      type: string
                  required:
                  - group
                  - kind
                  type: object
                type: array
              adoptionPolicy:
                description: Whether objects that already exist are taken over. Defaults
                  to IfUnowned.
                enum:
                - Never
                - IfUnowned
                - Always
                type: string
              allowEmpty:
                description: Accepts a render of no objects, which prunes everything.
                  Otherwise that is an error.
                type: boolean
              approval:
                description: 'Which revisions wait for an Approval: none, which is
                  the default, those that delete or recreate something, or all.'
                enum:
                - Never
                - Destructive
                - Always
                type: string
              conventions:
                description: Reads the source as this tool does, with its annotations.
                enum:
                - Helm
                - Flux
                - ArgoCD
                type: string
              decryption:
                description: Decrypts the source's files before they are rendered.
                properties:
                  provider:
                    description: The only provider, and the default, is sops.
                    type: string
                  secretRef:
                    description: Secret that holds the private keys.
                    properties:
                      name:
                        description: Name of the Secret.
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                required:
                - secretRef
                type: object
              deletePolicy:
                description: Whether objects that are no longer wanted are deleted
                  or left behind. Defaults to Delete.
                enum:
                - Delete
                - Orphan
                - OrphanOnApply
                - OrphanOnDelete
                type: string
              dependencies:
                description: Components that must be ready before this one is applied,
                  and that are deleted after it.
                items:
                  description: An object that may be in another namespace.
                  properties:
                    name:
                      description: Name of the object.
                      type: string
                    namespace:
                      description: Defaults to the Component's namespace.
                      type: string
                  required:
                  - name
                  type: object
                type: array
              digest:
                description: Waits until the source offers an artifact with this digest.
                type: string
              healthCheckExprs:
                description: When objects of given kinds are ready. These come before
                  all other rules.
                items:
                  description: |-
                    When objects of a kind are ready. The expressions are CEL over the object's top-level fields. The first that is true
                    decides, in the order inProgress, failed, current. If none is, the object is waited for.
                  properties:
                    apiVersion:
                      description: API group and version. Only the group is compared,
                        and `*.example.com/v1` stands for all groups that end so.
                      type: string
                    current:
                      description: True when the object is ready.
                      type: string
                    failed:
                      description: True when the object has failed for good.
                      type: string
                    inProgress:
                      description: True while the object has to be waited for.
                      type: string
                    kind:
                      description: Without a kind, the rule holds for all kinds of
                        the group that have none of their own.
                      type: string
                  required:
                  - apiVersion
                  - current
                  type: object
                type: array
              kubeConfig:
                description: Delivers to another cluster than the one that holds the
                  Component.
                properties:
                  secretRef:
                    description: Secret that holds a kubeconfig. The key defaults
                      to the first of value, value.yaml and value.yml.
                    properties:
                      key:
                        description: Key to read.
                        minLength: 1
                        type: string
                      name:
                        description: Name of the Secret.
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                required:
                - secretRef
                type: object
              missingNamespacesPolicy:
                description: Whether namespaces that the objects need are created.
                  Defaults to Create.
                enum:
                - DoNotCreate
                - Create
                type: string
              name:
                description: Release name handed to charts and templates. Defaults
                  to the Component's own name.
                type: string
              namespace:
                description: Namespace for rendered objects that name none. Defaults
                  to the Component's own.
                type: string
              path:
                description: Directory of the artifact to render. Defaults to its
                  root.
                type: string
              postBuild:
                description: Changes made to the objects after rendering.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Set on each object.
                    type: object
                  images:
                    description: Image replacements, as in a kustomization.
                    items:
                      description: A replacement for a container image.
                      properties:
                        digest:
                          description: The digest to use instead of a tag.
                          type: string
                        name:
                          description: The image to replace, without its tag.
                          type: string
                        newName:
                          description: The name to use instead.
                          type: string
                        newTag:
                          description: The tag to use instead.
                          type: string
                      required:
                      - name
                      type: object
                    type: array
                  labels:
                    additionalProperties:
                      type: string
                    description: Set on each object, and not in selectors or Pod templates.
                    type: object
                  namePrefix:
                    description: As in a kustomization.
                    type: string
                  nameSuffix:
                    description: As in a kustomization.
                    type: string
                  namespace:
                    description: Moves all objects into this namespace, as in a kustomization.
                    type: string
                  patches:
                    description: Patches, as in a kustomization.
                    items:
                      description: A patch and the objects that it changes.
                      properties:
                        patch:
                          description: A strategic merge patch or a JSON patch.
                          type: string
                        target:
                          description: The objects to patch. Defaults to the one that
                            the patch names.
                          properties:
                            annotationSelector:
                              description: A selector, in label selector syntax, over
                                the annotations.
                              type: string
                            group:
                              description: API group.
                              type: string
                            kind:
                              description: Kind.
                              type: string
                            labelSelector:
                              description: A label selector.
                              type: string
                            name:
                              description: Name.
                              type: string
                            namespace:
                              description: Namespace.
                              type: string
                            version:
                              description: API version.
                              type: string
                          type: object
                      type: object
                    type: array
                  substitute:
                    additionalProperties:
                      type: string
                    description: Values for `${NAME}` variables. They win over substituteFrom.
                    type: object
                  substituteFrom:
                    description: Secrets or ConfigMaps whose keys are variables.
                    items:
                      description: A Secret or ConfigMap in the Component's namespace,
                        whose keys are variables.
                      properties:
                        kind:
                          description: Defaults to Secret.
                          enum:
                          - Secret
                          - ConfigMap
                          type: string
                        name:
                          description: Its name.
                          minLength: 1
                          type: string
                        optional:
                          description: It may be missing.
                          type: boolean
                      required:
                      - name
                      type: object
                    type: array
                type: object
              readiness:
                description: |-
                  With kstatus, only the condition Ready, Reconciling or Stalled and the observed generation hold up a custom
                  resource. The default, auto, also uses the operator's, the shipped and the general rules.
                enum:
                - auto
                - kstatus
                type: string
              reapplyInterval:
                description: Time after which an unchanged object is checked against
                  its manifest again. Defaults to 60m.
                type: string
              recurse:
                description: Whether a directory of plain manifests is read with those
                  beneath it. Defaults to true.
                type: boolean
              requeueInterval:
                description: Time between passes once the Component is ready. Defaults
                  to 10m.
                pattern: ^([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+$
                type: string
              retryInterval:
                description: The longest wait before another try after a passing failure.
                  Defaults to requeueInterval.
                pattern: ^([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+$
                type: string
              revision:
                description: Waits until the source offers an artifact with this revision.
                type: string
              revisionHistoryLimit:
                description: How many revisions are kept, with their manifests in
                  Secrets. Defaults to 10; with 0 no manifests are stored.
                format: int32
                maximum: 50
                minimum: 0
                type: integer
              rollback:
                description: When to go back to the last good revision without being
                  asked.
                properties:
                  onFailure:
                    description: Goes back when a revision has failed for good, as
                      by a crash loop or a failed Job.
                    type: boolean
                  onTimeout:
                    description: Goes back when a revision is not ready in time.
                    type: boolean
                  timeout:
                    description: That time. Defaults to a Component's timeout, and
                      to 10m for a deployer.
                    pattern: ^([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+$
                    type: string
                type: object
              serviceAccountName:
                description: Service account, in the Component's namespace, whose
                  rights are used for the objects.
                type: string
              skipCrds:
                description: Leaves out the crds/ of a chart and its subcharts.
                type: boolean
              sourceRef:
                description: Where the files come from. Exactly one member is set.
                properties:
                  blueprint:
                    description: A Blueprint.
                    properties:
                      name:
                        description: Name of the object.
                        type: string
                      namespace:
                        description: Defaults to the Component's namespace.
                        type: string
                    required:
                    - name
                    type: object
                  fluxBucket:
                    description: A Flux Bucket.
                    properties:
                      name:
                        description: Name of the object.
                        type: string
                      namespace:
                        description: Defaults to the Component's namespace.
                        type: string
                    required:
                    - name
                    type: object
                  fluxGitRepository:
                    description: A Flux GitRepository.
                    properties:
                      name:
                        description: Name of the object.
                        type: string
                      namespace:
                        description: Defaults to the Component's namespace.
                        type: string
                    required:
                    - name
                    type: object
                  fluxHelmChart:
                    description: A Flux HelmChart.
                    properties:
                      name:
                        description: Name of the object.
                        type: string
                      namespace:
                        description: Defaults to the Component's namespace.
                        type: string
                    required:
                    - name
                    type: object
                  fluxOciRepository:
                    description: A Flux OCIRepository.
                    properties:
                      name:
                        description: Name of the object.
                        type: string
                      namespace:
                        description: Defaults to the Component's namespace.
                        type: string
                    required:
                    - name
                    type: object
                  git:
                    description: A Git repository.
                    properties:
                      interval:
                        description: Time between polls. Defaults to 1m.
                        pattern: ^([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+$
                        type: string
                      ref:
                        description: What to follow. Defaults to the branch that HEAD
                          names.
                        properties:
                          branch:
                            description: A branch.
                            maxLength: 512
                            type: string
                          commit:
                            description: The whole hash of a commit.
                            maxLength: 512
                            type: string
                          name:
                            description: A branch or tag, or the whole name of a reference,
                              such as refs/pull/7/head.
                            maxLength: 512
                            type: string
                          semver:
                            description: The highest tag in this range of versions.
                            maxLength: 512
                            type: string
                          tag:
                            description: A tag.
                            maxLength: 512
                            type: string
                        type: object
                      secretRef:
                        description: Secret with username and password, bearerToken,
                          or identity and known_hosts; and with ca.crt, tls.crt and
                          tls.key.
                        properties:
                          name:
                            description: Name of the Secret.
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                      url:
                        description: An https, http or ssh URL, or USER@HOST:PATH.
                        maxLength: 2048
                        minLength: 1
                        type: string
                      verify:
                        description: Demands a signature.
                        properties:
                          matchOIDCIdentity:
                            description: 'For keyless signatures: who may have signed.'
                            items:
                              description: Each is the whole text, or a regular expression
                                that matches all of it.
                              properties:
                                issuer:
                                  description: Who vouched for the signer.
                                  maxLength: 2048
                                  minLength: 1
                                  type: string
                                subject:
                                  description: The signer's e-mail address or URI.
                                  maxLength: 2048
                                  minLength: 1
                                  type: string
                              required:
                              - issuer
                              - subject
                              type: object
                            maxItems: 64
                            type: array
                          mode:
                            description: 'For Git: what must be signed. Defaults to
                              either the tag or the commit.'
                            enum:
                            - HEAD
                            - Tag
                            - TagAndHEAD
                            type: string
                          provider:
                            description: The only kind of signature that counts. Defaults
                              to those of the keys.
                            enum:
                            - cosign
                            - pgp
                            - ssh
                            type: string
                          secretRef:
                            description: Secret with public keys, of which one must
                              have signed.
                            properties:
                              name:
                                description: Name of the Secret.
                                minLength: 1
                                type: string
                            required:
                            - name
                            type: object
                          trustedRootSecretRef:
                            description: 'For keyless signatures: Secret with the
                              key trusted_root.json.'
                            properties:
                              name:
                                description: Name of the Secret.
                                minLength: 1
                                type: string
                            required:
                            - name
                            type: object
                        type: object
                    required:
                    - url
                    type: object
                  helm:
                    description: A chart in a Helm repository.
                    properties:
                      certSecretRef:
                        description: A further Secret with ca.crt, tls.crt and tls.key.
                        properties:
                          name:
                            description: Name of the Secret.
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                      chart:
                        description: Name of the chart.
                        maxLength: 2048
                        minLength: 1
                        type: string
                      insecure:
                        description: Speaks plain HTTP to a registry.
                        type: boolean
                      interval:
                        description: Time between polls. Defaults to 1m.
                        pattern: ^([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+$
                        type: string
                      repository:
                        description: An https or http URL with an index.yaml, or oci://HOST/PATH.
                        maxLength: 2048
                        minLength: 1
                        type: string
                      secretRef:
                        description: Secret with username and password, bearerToken
                          or .dockerconfigjson; and with ca.crt, tls.crt and tls.key.
                        properties:
                          name:
                            description: Name of the Secret.
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                      verify:
                        description: Demands a signature.
                        properties:
                          matchOIDCIdentity:
                            description: 'For keyless signatures: who may have signed.'
                            items:
                              description: Each is the whole text, or a regular expression
                                that matches all of it.
                              properties:
                                issuer:
                                  description: Who vouched for the signer.
                                  maxLength: 2048
                                  minLength: 1
                                  type: string
                                subject:
                                  description: The signer's e-mail address or URI.
                                  maxLength: 2048
                                  minLength: 1
                                  type: string
                              required:
                              - issuer
                              - subject
                              type: object
                            maxItems: 64
                            type: array
                          mode:
                            description: 'For Git: what must be signed. Defaults to
                              either the tag or the commit.'
                            enum:
                            - HEAD
                            - Tag
                            - TagAndHEAD
                            type: string
                          provider:
                            description: The only kind of signature that counts. Defaults
                              to those of the keys.
                            enum:
                            - cosign
                            - pgp
                            - ssh
                            type: string
                          secretRef:
                            description: Secret with public keys, of which one must
                              have signed.
                            properties:
                              name:
                                description: Name of the Secret.
                                minLength: 1
                                type: string
                            required:
                            - name
                            type: object
                          trustedRootSecretRef:
                            description: 'For keyless signatures: Secret with the
                              key trusted_root.json.'
                            properties:
                              name:
                                description: Name of the Secret.
                                minLength: 1
                                type: string
                            required:
                            - name
                            type: object
                        type: object
                      version:
                        description: A version or a range. Defaults to the highest
                          that is no prerelease.
                        maxLength: 512
                        type: string
                    required:
                    - chart
                    - repository
                    type: object
                  httpRepository:
                    description: An archive served over HTTP.
                    properties:
                      digestHeader:
                        description: Response header that identifies the content.
                          Defaults to ETag.
                        type: string
                      interval:
                        description: Time between polls. Defaults to 30s.
                        pattern: ^([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+$
                        type: string
                      revisionHeader:
                        description: Response header that names the revision. Defaults
                          to the digest's header.
                        type: string
                      secretRef:
                        description: Secret with username and password or bearerToken,
                          and with ca.crt, tls.crt and tls.key.
                        properties:
                          name:
                            description: Name of the Secret.
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                      url:
                        description: Address of the archive.
                        type: string
                    type: object
                  oci:
                    description: A chart or a Flux artifact in an OCI registry.
                    properties:
                      certSecretRef:
                        description: A further Secret with ca.crt, tls.crt and tls.key.
                        properties:
                          name:
                            description: Name of the Secret.
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                      insecure:
                        description: Speaks plain HTTP to a registry.
                        type: boolean
                      interval:
                        description: Time between polls. Defaults to 1m.
                        pattern: ^([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+$
                        type: string
                      ref:
                        description: What to follow. Defaults to the tag latest, or
                          without one to the highest version.
                        properties:
                          digest:
                            description: The digest of a manifest.
                            maxLength: 512
                            type: string
                          semver:
                            description: The highest tag in this range of versions.
                            maxLength: 512
                            type: string
                          tag:
                            description: A tag.
                            maxLength: 512
                            type: string
                        type: object
                      secretRef:
                        description: Secret with .dockerconfigjson, or username and
                          password; and with ca.crt, tls.crt and tls.key.
                        properties:
                          name:
                            description: Name of the Secret.
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                      url:
                        description: oci://HOST/NAME
                        maxLength: 2048
                        minLength: 1
                        type: string
                      verify:
                        description: Demands a signature.
                        properties:
                          matchOIDCIdentity:
                            description: 'For keyless signatures: who may have signed.'
                            items:
                              description: Each is the whole text, or a regular expression
                                that matches all of it.
                              properties:
                                issuer:
                                  description: Who vouched for the signer.
                                  maxLength: 2048
                                  minLength: 1
                                  type: string
                                subject:
                                  description: The signer's e-mail address or URI.
                                  maxLength: 2048
                                  minLength: 1
                                  type: string
                              required:
                              - issuer
                              - subject
                              type: object
                            maxItems: 64
                            type: array
                          mode:
                            description: 'For Git: what must be signed. Defaults to
                              either the tag or the commit.'
                            enum:
                            - HEAD
                            - Tag
                            - TagAndHEAD
                            type: string
                          provider:
                            description: The only kind of signature that counts. Defaults
                              to those of the keys.
                            enum:
                            - cosign
                            - pgp
                            - ssh
                            type: string
                          secretRef:
                            description: Secret with public keys, of which one must
                              have signed.
                            properties:
                              name:
                                description: Name of the Secret.
                                minLength: 1
                                type: string
                            required:
                            - name
                            type: object
                          trustedRootSecretRef:
                            description: 'For keyless signatures: Secret with the
                              key trusted_root.json.'
                            properties:
                              name:
                                description: Name of the Secret.
                                minLength: 1
                                type: string
                            required:
                            - name
                            type: object
                        type: object
                    required:
                    - url
                    type: object
                  ocmResource:
                    description: A Resource of delivery.ocm.software.
                    properties:
                      name:
                        description: Name of the Resource.
                        type: string
                    required:
                    - name
                    type: object
                type: object
                x-kubernetes-validations:
                - message: set exactly one of blueprint, httpRepository, fluxGitRepository,
                    fluxOciRepository, fluxBucket, fluxHelmChart, ocmResource, git,
                    oci and helm
                  rule: '[has(self.blueprint), has(self.httpRepository), has(self.fluxGitRepository),
                    has(self.fluxOciRepository), has(self.fluxBucket), has(self.fluxHelmChart),
                    has(self.ocmResource), has(self.git), has(self.oci), has(self.helm)].exists_one(given,
                    given)'
              sticky:
                description: Stays with the current artifact until it is ready or
                  has timed out, even if the source moves on.
                type: boolean
              suspend:
                description: Stops applying until it is unset. Deleting the Component
                  still works.
                type: boolean
              template:
                description: |-
                  Whether files outside charts are Go templates. If unset, those of a directory are, and a warning says what that
                  changed unless there are values or a .component-config.yaml. Git, OCI and Helm sources need that file or this switch.
                type: boolean
              timeout:
                description: How long a rollout may take before it is reported as
                  timed out. Defaults to requeueInterval.
                pattern: ^([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+$
                type: string
              updatePolicy:
                description: How existing objects are changed. Defaults to SsaOverride.
                enum:
                - Recreate
                - Replace
                - SsaMerge
                - SsaOverride
                type: string
              values:
                description: Values for the chart or templates. They win over valuesFrom.
                x-kubernetes-preserve-unknown-fields: true
              valuesFiles:
                description: Files of values in the source, below all other values.
                  They are relative to path, or with a leading / to its root.
                items:
                  type: string
                type: array
              valuesFrom:
                description: Secrets or ConfigMaps that hold values as YAML.
                items:
                  description: One key of a Secret or ConfigMap in the Component's
                    namespace.
                  properties:
                    key:
                      description: Defaults to the first of values, values.yaml and
                        values.yml.
                      minLength: 1
                      type: string
                    kind:
                      description: Defaults to Secret.
                      enum:
                      - Secret
                      - ConfigMap
                      type: string
                    name:
                      description: Its name.
                      minLength: 1
                      type: string
                    optional:
                      description: The object may be missing.
                      type: boolean
                    targetPath:
                      description: The key holds one value, which goes here, as in
                        auth.password.
                      maxLength: 250
                      type: string
                  required:
                  - name
                  type: object
                type: array
            required:
            - sourceRef
            type: object
          status:
            default:
              observedGeneration: -1
            description: What has been delivered, and what is awaited.
            properties:
              appliedGeneration:
                description: The last generation that became ready.
                format: int64
                type: integer
              conditions:
                description: Whether the Component is ready and, if not, why.
                items:
                  description: One aspect of the Component's state.
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause, for people.
                      type: string
                    observedGeneration:
                      description: The generation that the condition describes.
                      format: int64
                      type: integer
                    reason:
                      description: The cause, in one word for programs.
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: The aspect, such as Ready.
                      type: string
                  required:
                  - status
                  - type
                  type: object
                type: array
              history:
                description: The last revisions, oldest first.
                items:
                  description: One revision.
                  properties:
                    approvedBy:
                      description: Who approved its plan.
                      type: string
                    chart:
                      description: Name and version of the chart.
                      type: string
                    content:
                      description: Where its manifests and values are; absent if they
                        could not be stored.
                      properties:
                        digest:
                          description: The start of the content's SHA-256.
                          type: string
                        namespace:
                          description: Namespace of the Secrets, for an owner that
                            has none.
                          type: string
                        parts:
                          description: Number of Secrets.
                          format: int32
                          type: integer
                        slot:
                          description: Tells the Secrets from the owner's others.
                          format: int32
                          type: integer
                      required:
                      - digest
                      - parts
                      - slot
                      type: object
                    diagnosis:
                      description: What it was waiting for when it failed or was superseded.
                      type: string
                    generation:
                      description: The owner's generation.
                      format: int64
                      type: integer
                    inputs:
                      description: Equal for revisions with the same source, spec
                        and Secrets.
                      type: string
                    objects:
                      description: Equal for revisions with the same objects.
                      type: string
                    outcome:
                      description: Succeeded once it has been ready. Superseded if
                        the next one came before any other outcome.
                      enum:
                      - Progressing
                      - Succeeded
                      - Failed
                      - TimedOut
                      - Superseded
                      type: string
                    pastNoReturn:
                      description: It has reached a wave that is marked as a point
                        of no return.
                      type: boolean
                    rejected:
                      description: A rollback has left it.
                      type: boolean
                    revision:
                      description: Its number.
                      format: int64
                      type: integer
                    rollbackTo:
                      description: The revision whose manifests it delivered again.
                      format: int64
                      type: integer
                    sourceDigest:
                      description: Digest of what the source offered.
                      type: string
                    sourceRevision:
                      description: The source's own name for what it offered, such
                        as a commit.
                      type: string
                    startedAt:
                      description: When it was taken on.
                      format: date-time
                      type: string
                    startedBy:
                      description: The user or the change that started it.
                      type: string
                  required:
                  - outcome
                  - revision
                  type: object
                type: array
              inheritedHealthCheckExprs:
                description: Those of the operator's own health rules that are for
                  one of the objects.
                items:
                  description: |-
                    When objects of a kind are ready. The expressions are CEL over the object's top-level fields. The first that is true
                    decides, in the order inProgress, failed, current. If none is, the object is waited for.
                  properties:
                    apiVersion:
                      description: API group and version. Only the group is compared,
                        and `*.example.com/v1` stands for all groups that end so.
                      type: string
                    current:
                      description: True when the object is ready.
                      type: string
                    failed:
                      description: True when the object has failed for good.
                      type: string
                    inProgress:
                      description: True while the object has to be waited for.
                      type: string
                    kind:
                      description: Without a kind, the rule holds for all kinds of
                        the group that have none of their own.
                      type: string
                  required:
                  - apiVersion
                  - current
                  type: object
                type: array
              inventory:
                description: The objects that the Component manages.
                items:
                  description: One object that the owner manages, or is about to.
                  properties:
                    adoptionPolicy:
                      description: The adoption policy in force.
                      type: string
                    appliedVersion:
                      description: Generation of the object at that time, or its resource
                        version if it has none.
                      type: string
                    applyOrder:
                      description: The wave in which the object is applied.
                      format: int64
                      type: integer
                    deleteOrder:
                      description: The wave in which the object is deleted.
                      format: int64
                      type: integer
                    deletePolicy:
                      description: The delete policy in force.
                      type: string
                    digest:
                      description: Digest of the wanted manifest; empty once the object
                        is no longer wanted.
                      type: string
                    fingerprint:
                      description: Hash of the fields that the owner managed at that
                        time.
                      type: string
                    finished:
                      description: The Job or Pod has run for this digest, and is
                        not run again when it disappears.
                      type: boolean
                    group:
                      description: API group; empty for the core group.
                      type: string
                    hook:
                      description: 'Of a chart''s hook: a hash of its manifest, and
                        the revision that last scheduled it.'
                      type: string
                    inCrdsFolder:
                      description: Whether the object comes from a chart's `crds/`.
                        A CRD without it was recorded before that was told apart.
                      type: boolean
                    kind:
                      description: Kind of the object.
                      type: string
                    lastAppliedAt:
                      description: When the object was last written.
                      format: date-time
                      type: string
                    managedTypes:
                      description: The types that this CRD or APIService provides.
                      items:
                        description: Types that a member brings into the cluster.
                        properties:
                          group:
                            description: API group, `*`, or `*.suffix`.
                            type: string
                          kind:
                            description: Kind, or `*`.
                            type: string
                          version:
                            description: API version, or `*`.
                            type: string
                        required:
                        - group
                        - kind
                        - version
                        type: object
                      type: array
                    mayBeDestroyed:
                      description: The plan that was last approved deletes or recreates
                        the object.
                      type: boolean
                    name:
                      description: Name of the object.
                      type: string
                    namespace:
                      description: Absent for a cluster-scoped object.
                      type: string
                    phase:
                      description: How far the object has come.
                      type: string
                    reconcilePolicy:
                      description: The reconcile policy in force.
                      type: string
                    sameAs:
                      description: 'Set when `digest` was computed by another operator:
                        our own digest of the same manifest.'
                      type: string
                    shared:
                      description: The Namespace was adopted, or objects were left
                        in it, so it may hold what is not the owner's to delete.
                      type: boolean
                    status:
                      description: Readiness, as last seen.
                      type: string
                    uid:
                      description: UID of the object that was last seen in sync.
                      type: string
                    updatePolicy:
                      description: The update policy in force.
                      type: string
                    version:
                      description: API version of the manifest.
                      type: string
                  required:
                  - adoptionPolicy
                  - applyOrder
                  - deleteOrder
                  - deletePolicy
                  - digest
                  - group
                  - kind
                  - name
                  - reconcilePolicy
                  - updatePolicy
                  - version
                  type: object
                type: array
              lastAppliedAt:
                description: When the Component last became ready.
                format: date-time
                type: string
              lastAppliedDigest:
                description: Digest of the last artifact that became ready.
                type: string
              lastAppliedRevision:
                description: Revision of the last artifact that became ready.
                type: string
              lastAttemptedDigest:
                description: Digest of the artifact last tried.
                type: string
              lastAttemptedRevision:
                description: Revision of the artifact last tried.
                type: string
              lastHandledReconcileAt:
                description: The value of the annotation tidewright.dev/reconcile-requested-at
                  that was last acted on.
                type: string
              lastObservedAt:
                description: Start of the pass that wrote this status.
                format: date-time
                type: string
              lastProcessingDigest:
                description: Digest of the inputs that the current revision stands
                  for.
                type: string
              observedGeneration:
                description: The generation that this status describes; -1 until the
                  operator has seen the Component.
                format: int64
                type: integer
              pendingPlan:
                description: The plan that waits for approval.
                properties:
                  approvalNamespace:
                    description: Where the Approval belongs.
                    type: string
                  content:
                    description: Where the whole plan is; absent if it could not be
                      stored.
                    properties:
                      digest:
                        description: The start of the content's SHA-256.
                        type: string
                      namespace:
                        description: Namespace of the Secrets, for an owner that has
                          none.
                        type: string
                      parts:
                        description: Number of Secrets.
                        format: int32
                        type: integer
                      slot:
                        description: Tells the Secrets from the owner's others.
                        format: int32
                        type: integer
                    required:
                    - digest
                    - parts
                    - slot
                    type: object
                  destroys:
                    description: The first 20 objects that it deletes or recreates.
                    items:
                      description: 'What makes an object the same object. The API
                        version is left out: it only chooses a view.'
                      properties:
                        group:
                          description: API group; empty for the core group.
                          type: string
                        kind:
                          description: Kind of the object.
                          type: string
                        name:
                          description: Name of the object.
                          type: string
                        namespace:
                          description: Absent for a cluster-scoped object.
                          type: string
                      required:
                      - group
                      - kind
                      - name
                      type: object
                    type: array
                  id:
                    description: An Approval of this name lets it through.
                    type: string
                  inputs:
                    description: As in the history.
                    type: string
                  revision:
                    description: The number that the revision has, or will have.
                    format: int64
                    type: integer
                  sourceRevision:
                    description: The source's own name for what it offers.
                    type: string
                  storedRender:
                    description: The revision's objects, if they cannot be rendered
                      again.
                    properties:
                      id:
                        description: Tells this content from the owner's others.
                        type: string
                      namespace:
                        description: Namespace of the Secrets.
                        type: string
                      parts:
                        description: Number of Secrets.
                        format: int32
                        type: integer
                    required:
                    - id
                    - parts
                    type: object
                  summary:
                    additionalProperties:
                      format: int64
                      type: integer
                    description: The number of objects for each action.
                    type: object
                required:
                - approvalNamespace
                - id
                - inputs
                - revision
                type: object
              processingDigest:
                description: 'Digest of the current inputs: spec, annotations, source
                  and Secrets.'
                type: string
              processingSince:
                description: Start of the rollout under way. The timeout counts from
                  here.
                format: date-time
                type: string
              revision:
                description: Rises by one for each new set of inputs.
                format: int64
                type: integer
              rollback:
                description: Set while an earlier revision is kept in the place of
                  what the source offers.
                properties:
                  allowDataLoss:
                    description: Claims, volumes, CRDs and Namespaces are taken back
                      too.
                    type: boolean
                  automatic:
                    description: It answers a failure, and nobody asked for it.
                    type: boolean
                  from:
                    description: The revision that was left.
                    format: int64
                    type: integer
                  rejectedInputs:
                    description: These inputs are not delivered while it holds.
                    items:
                      type: string
                    type: array
                  requestedBy:
                    description: Who the request says it is from.
                    type: string
                  revision:
                    description: The number under which they are delivered.
                    format: int64
                    type: integer
                  to:
                    description: The revision whose manifests are delivered.
                    format: int64
                    type: integer
                required:
                - from
                - revision
                - to
                type: object
              rollbackRequest:
                description: What became of the last annotation tidewright.dev/rollback.
                properties:
                  refusal:
                    description: Why it was refused.
                    type: string
                  value:
                    description: The annotation's value, until the annotation is gone.
                    type: string
                type: object
              sourceRef:
                description: What the source last resolved to.
                properties:
                  artifact:
                    description: The artifact in use.
                    properties:
                      digest:
                        description: Identifies the content.
                        type: string
                      revision:
                        description: The source's own name for this state, such as
                          a commit.
                        type: string
                      url:
                        description: Where the files are read from.
                        type: string
                    required:
                    - digest
                    - revision
                    - url
                    type: object
                  digest:
                    description: Digest of the source as a whole.
                    type: string
                type: object
              state:
                description: The Component's state in one word.
                enum:
                - Ready
                - Pending
                - Processing
                - DeletionPending
                - Deleting
                - Error
                type: string
              storedInventory:
                description: Takes the place of `inventory` when that would not fit.
                properties:
                  base:
                    description: All entries as they were at some time.
                    properties:
                      id:
                        description: Tells this content from the owner's others.
                        type: string
                      namespace:
                        description: Namespace of the Secrets.
                        type: string
                      parts:
                        description: Number of Secrets.
                        format: int32
                        type: integer
                    required:
                    - id
                    - parts
                    type: object
                  blocking:
                    description: The first of those, by wave.
                    items:
                      description: 'What makes an object the same object. The API
                        version is left out: it only chooses a view.'
                      properties:
                        group:
                          description: API group; empty for the core group.
                          type: string
                        kind:
                          description: Kind of the object.
                          type: string
                        name:
                          description: Name of the object.
                          type: string
                        namespace:
                          description: Absent for a cluster-scoped object.
                          type: string
                      required:
                      - group
                      - kind
                      - name
                      type: object
                    type: array
                  changed:
                    description: The entries that were added or changed since.
                    items:
                      description: One object that the owner manages, or is about
                        to.
                      properties:
                        adoptionPolicy:
                          description: The adoption policy in force.
                          type: string
                        appliedVersion:
                          description: Generation of the object at that time, or its
                            resource version if it has none.
                          type: string
                        applyOrder:
                          description: The wave in which the object is applied.
                          format: int64
                          type: integer
                        deleteOrder:
                          description: The wave in which the object is deleted.
                          format: int64
                          type: integer
                        deletePolicy:
                          description: The delete policy in force.
                          type: string
                        digest:
                          description: Digest of the wanted manifest; empty once the
                            object is no longer wanted.
                          type: string
                        fingerprint:
                          description: Hash of the fields that the owner managed at
                            that time.
                          type: string
                        finished:
                          description: The Job or Pod has run for this digest, and
                            is not run again when it disappears.
                          type: boolean
                        group:
                          description: API group; empty for the core group.
                          type: string
                        hook:
                          description: 'Of a chart''s hook: a hash of its manifest,
                            and the revision that last scheduled it.'
                          type: string
                        inCrdsFolder:
                          description: Whether the object comes from a chart's `crds/`.
                            A CRD without it was recorded before that was told apart.
                          type: boolean
                        kind:
                          description: Kind of the object.
                          type: string
                        lastAppliedAt:
                          description: When the object was last written.
                          format: date-time
                          type: string
                        managedTypes:
                          description: The types that this CRD or APIService provides.
                          items:
                            description: Types that a member brings into the cluster.
                            properties:
                              group:
                                description: API group, `*`, or `*.suffix`.
                                type: string
                              kind:
                                description: Kind, or `*`.
                                type: string
                              version:
                                description: API version, or `*`.
                                type: string
                            required:
                            - group
                            - kind
                            - version
                            type: object
                          type: array
                        mayBeDestroyed:
                          description: The plan that was last approved deletes or
                            recreates the object.
                          type: boolean
                        name:
                          description: Name of the object.
                          type: string
                        namespace:
                          description: Absent for a cluster-scoped object.
                          type: string
                        phase:
                          description: How far the object has come.
                          type: string
                        reconcilePolicy:
                          description: The reconcile policy in force.
                          type: string
                        sameAs:
                          description: 'Set when `digest` was computed by another
                            operator: our own digest of the same manifest.'
                          type: string
                        shared:
                          description: The Namespace was adopted, or objects were
                            left in it, so it may hold what is not the owner's to
                            delete.
                          type: boolean
                        status:
                          description: Readiness, as last seen.
                          type: string
                        uid:
                          description: UID of the object that was last seen in sync.
                          type: string
                        updatePolicy:
                          description: The update policy in force.
                          type: string
                        version:
                          description: API version of the manifest.
                          type: string
                      required:
                      - adoptionPolicy
                      - applyOrder
                      - deleteOrder
                      - deletePolicy
                      - digest
                      - group
                      - kind
                      - name
                      - reconcilePolicy
                      - updatePolicy
                      - version
                      type: object
                    type: array
                  dropped:
                    description: The entries that were dropped since.
                    items:
                      description: 'What makes an object the same object. The API
                        version is left out: it only chooses a view.'
                      properties:
                        group:
                          description: API group; empty for the core group.
                          type: string
                        kind:
                          description: Kind of the object.
                          type: string
                        name:
                          description: Name of the object.
                          type: string
                        namespace:
                          description: Absent for a cluster-scoped object.
                          type: string
                      required:
                      - group
                      - kind
                      - name
                      type: object
                    type: array
                  objects:
                    description: Number of entries.
                    format: int64
                    type: integer
                  unready:
                    description: Number of entries that are neither ready nor completed.
                    format: int64
                    type: integer
                required:
                - base
                - objects
                - unready
                type: object
              storedRender:
                description: Where the current revision's objects are kept, if they
                  cannot be rendered again.
                properties:
                  id:
                    description: Tells this content from the owner's others.
                    type: string
                  namespace:
                    description: Namespace of the Secrets.
                    type: string
                  parts:
                    description: Number of Secrets.
                    format: int32
                    type: integer
                required:
                - id
                - parts
                type: object
              targetCluster:
                description: The cluster that the objects of the inventory are in.
                properties:
                  id:
                    description: UID of its kube-system Namespace, if that may be
                      read.
                    type: string
                  server:
                    description: Address of its API server; absent for the cluster
                      that holds the Component.
                    type: string
                type: object
            required:
            - observedGeneration
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
# Source: tidewright/templates/crds.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
  name: repositories.delivery.ocm.software
spec:
  group: delivery.ocm.software
  names:
    kind: Repository
    listKind: RepositoryList
    plural: repositories
    singular: repository
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=='Ready')].message
      name: Message
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A place where OCM components are stored, such as an OCI registry.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: Where the repository is, and how to get in.
            properties:
              interval:
                description: Time between health checks, such as 10m. Zero turns them
                  off.
                type: string
              ocmConfig:
                description: Credentials and other OCM configuration. When empty,
                  the parent's propagated entries are inherited.
                items:
                  description: A Secret or ConfigMap with OCM configuration, or an
                    OCM object whose configuration is taken over.
                  properties:
                    apiVersion:
                      description: May be left out for a Secret or ConfigMap.
                      type: string
                    kind:
                      description: Secret, ConfigMap, Repository, Component or Resource.
                      type: string
                    name:
                      description: Name of the object.
                      type: string
                    namespace:
                      description: Defaults to the namespace of the object that holds
                        the reference.
                      type: string
                    policy:
                      default: Propagate
                      description: Whether objects further down the chain inherit
                        this entry.
                      enum:
                      - Propagate
                      - DoNotPropagate
                      type: string
                  required:
                  - kind
                  - name
                  - policy
                  type: object
                  x-kubernetes-validations:
                  - message: name a Secret or ConfigMap with apiVersion v1 or none,
                      or a Repository, Component or Resource with apiVersion delivery.ocm.software/v1alpha1
                    rule: 'self.kind in [''Secret'', ''ConfigMap''] ? !has(self.apiVersion)
                      || self.apiVersion in ['''', ''v1''] : self.kind in [''Repository'',
                      ''Component'', ''Resource'', ''Replication''] && has(self.apiVersion)
                      && self.apiVersion == ''delivery.ocm.software/v1alpha1'''
                type: array
              repositorySpec:
                description: The repository in OCM's notation, such as type OCIRepository
                  with a baseUrl.
                x-kubernetes-preserve-unknown-fields: true
              suspend:
                description: Stops all work on this object until it is unset.
                type: boolean
            required:
            - interval
            - repositorySpec
            type: object
          status:
            description: Whether the repository can be reached.
            properties:
              conditions:
                description: Whether the object is ready and, if not, why.
                items:
                  description: One aspect of the object's state.
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause, for people.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: The generation that the condition describes.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: The cause, in one word for programs.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: The aspect, such as Ready.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              effectiveOCMConfig:
                description: The Secrets and ConfigMaps in force, after inheritance.
                items:
                  description: A Secret or ConfigMap with OCM configuration, or an
                    OCM object whose configuration is taken over.
                  properties:
                    apiVersion:
                      description: May be left out for a Secret or ConfigMap.
                      type: string
                    kind:
                      description: Secret, ConfigMap, Repository, Component or Resource.
                      type: string
                    name:
                      description: Name of the object.
                      type: string
                    namespace:
                      description: Defaults to the namespace of the object that holds
                        the reference.
                      type: string
                    policy:
                      default: Propagate
                      description: Whether objects further down the chain inherit
                        this entry.
                      enum:
                      - Propagate
                      - DoNotPropagate
                      type: string
                  required:
                  - kind
                  - name
                  - policy
                  type: object
                  x-kubernetes-validations:
                  - message: name a Secret or ConfigMap with apiVersion v1 or none,
                      or a Repository, Component or Resource with apiVersion delivery.ocm.software/v1alpha1
                    rule: 'self.kind in [''Secret'', ''ConfigMap''] ? !has(self.apiVersion)
                      || self.apiVersion in ['''', ''v1''] : self.kind in [''Repository'',
                      ''Component'', ''Resource'', ''Replication''] && has(self.apiVersion)
                      && self.apiVersion == ''delivery.ocm.software/v1alpha1'''
                type: array
              lastHandledReconcileAt:
                description: The last value of the annotation tidewright.dev/reconcile-requested-at
                  that has been acted on.
                type: string
              observedGeneration:
                description: The generation that this status describes.
                format: int64
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
# Source: tidewright/templates/crds.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
  name: components.delivery.ocm.software
spec:
  group: delivery.ocm.software
  names:
    kind: Component
    listKind: ComponentList
    plural: components
    singular: component
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.component
      name: Component
      type: string
    - jsonPath: .status.component.version
      name: Version
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=='Ready')].message
      name: Message
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Follows an OCM component in a Repository, and picks and verifies
          one of its versions.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: Which component to follow, and which of its versions are
              acceptable.
            properties:
              component:
                description: Name of the OCM component.
                type: string
              downgradePolicy:
                default: Deny
                description: Whether a version lower than the current one may be picked.
                enum:
                - Allow
                - Deny
                type: string
              interval:
                description: Time between checks for new versions, such as 10m. Zero
                  turns them off.
                type: string
              ocmConfig:
                description: Credentials and other OCM configuration. When empty,
                  the parent's propagated entries are inherited.
                items:
                  description: A Secret or ConfigMap with OCM configuration, or an
                    OCM object whose configuration is taken over.
                  properties:
                    apiVersion:
                      description: May be left out for a Secret or ConfigMap.
                      type: string
                    kind:
                      description: Secret, ConfigMap, Repository, Component or Resource.
                      type: string
                    name:
                      description: Name of the object.
                      type: string
                    namespace:
                      description: Defaults to the namespace of the object that holds
                        the reference.
                      type: string
                    policy:
                      default: Propagate
                      description: Whether objects further down the chain inherit
                        this entry.
                      enum:
                      - Propagate
                      - DoNotPropagate
                      type: string
                  required:
                  - kind
                  - name
                  - policy
                  type: object
                  x-kubernetes-validations:
                  - message: name a Secret or ConfigMap with apiVersion v1 or none,
                      or a Repository, Component or Resource with apiVersion delivery.ocm.software/v1alpha1
                    rule: 'self.kind in [''Secret'', ''ConfigMap''] ? !has(self.apiVersion)
                      || self.apiVersion in ['''', ''v1''] : self.kind in [''Repository'',
                      ''Component'', ''Resource'', ''Replication''] && has(self.apiVersion)
                      && self.apiVersion == ''delivery.ocm.software/v1alpha1'''
                type: array
              repositoryRef:
                description: The Repository to look in.
                properties:
                  name:
                    default: ""
                    description: Name of the object.
                    type: string
                type: object
                x-kubernetes-map-type: atomic
              semver:
                description: One version, or a constraint whose highest match is taken.
                type: string
              semverFilter:
                description: A regular expression that versions must match to be considered.
                type: string
              suspend:
                description: Stops all work on this object until it is unset.
                type: boolean
              verify:
                description: Signatures that the version must carry.
                items:
                  description: A signature and its public key, given by either value
                    or secretRef.
                  properties:
                    secretRef:
                      description: A Secret that holds the public key under the signature's
                        name.
                      properties:
                        name:
                          default: ""
                          description: Name of the object.
                          type: string
                      type: object
                      x-kubernetes-map-type: atomic
                    signature:
                      description: Name of the signature in the component descriptor.
                      type: string
                    value:
                      description: 'The public key: PEM, encoded in base64.'
                      type: string
                  required:
                  - signature
                  type: object
                type: array
            required:
            - component
            - interval
            - repositoryRef
            - semver
            type: object
          status:
            description: The version picked.
            properties:
              component:
                description: The version in use.
                properties:
                  component:
                    description: Name of the OCM component.
                    type: string
                  digest:
                    description: Digest of its normalised descriptor.
                    properties:
                      hashAlgorithm:
                        description: The hash function, such as SHA-256.
                        type: string
                      normalisationAlgorithm:
                        description: How the content was turned into the bytes hashed.
                        type: string
                      value:
                        description: The hash, in hex.
                        type: string
                    required:
                    - hashAlgorithm
                    - normalisationAlgorithm
                    - value
                    type: object
                  repositorySpec:
                    description: The repository in which the search for it starts.
                    x-kubernetes-preserve-unknown-fields: true
                  version:
                    description: Its version.
                    type: string
                required:
                - component
                - repositorySpec
                - version
                type: object
              conditions:
                description: Whether the object is ready and, if not, why.
                items:
                  description: One aspect of the object's state.
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause, for people.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: The generation that the condition describes.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: The cause, in one word for programs.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: The aspect, such as Ready.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              effectiveOCMConfig:
                description: The Secrets and ConfigMaps in force, after inheritance.
                items:
                  description: A Secret or ConfigMap with OCM configuration, or an
                    OCM object whose configuration is taken over.
                  properties:
                    apiVersion:
                      description: May be left out for a Secret or ConfigMap.
                      type: string
                    kind:
                      description: Secret, ConfigMap, Repository, Component or Resource.
                      type: string
                    name:
                      description: Name of the object.
                      type: string
                    namespace:
                      description: Defaults to the namespace of the object that holds
                        the reference.
                      type: string
                    policy:
                      default: Propagate
                      description: Whether objects further down the chain inherit
                        this entry.
                      enum:
                      - Propagate
                      - DoNotPropagate
                      type: string
                  required:
                  - kind
                  - name
                  - policy
                  type: object
                  x-kubernetes-validations:
                  - message: name a Secret or ConfigMap with apiVersion v1 or none,
                      or a Repository, Component or Resource with apiVersion delivery.ocm.software/v1alpha1
                    rule: 'self.kind in [''Secret'', ''ConfigMap''] ? !has(self.apiVersion)
                      || self.apiVersion in ['''', ''v1''] : self.kind in [''Repository'',
                      ''Component'', ''Resource'', ''Replication''] && has(self.apiVersion)
                      && self.apiVersion == ''delivery.ocm.software/v1alpha1'''
                type: array
              lastHandledReconcileAt:
                description: The last value of the annotation tidewright.dev/reconcile-requested-at
                  that has been acted on.
                type: string
              observedGeneration:
                description: The generation that this status describes.
                format: int64
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
# Source: tidewright/templates/crds.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
  name: resources.delivery.ocm.software
spec:
  group: delivery.ocm.software
  names:
    kind: Resource
    listKind: ResourceList
    plural: resources
    singular: resource
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.resource.version
      name: Version
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=='Ready')].message
      name: Message
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Picks one resource from the version that a Component resolved,
          and publishes how to reach it.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: Which resource to pick, and what to publish about it.
            properties:
              additionalStatusFields:
                description: CEL expressions over `resource`, nested at will. Their
                  results appear in status.additional.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              componentRef:
                description: The Component to start from.
                properties:
                  name:
                    default: ""
                    description: Name of the object.
                    type: string
                type: object
                x-kubernetes-map-type: atomic
              ocmConfig:
                description: Credentials and other OCM configuration. When empty,
                  the parent's propagated entries are inherited.
                items:
                  description: A Secret or ConfigMap with OCM configuration, or an
                    OCM object whose configuration is taken over.
                  properties:
                    apiVersion:
                      description: May be left out for a Secret or ConfigMap.
                      type: string
                    kind:
                      description: Secret, ConfigMap, Repository, Component or Resource.
                      type: string
                    name:
                      description: Name of the object.
                      type: string
                    namespace:
                      description: Defaults to the namespace of the object that holds
                        the reference.
                      type: string
                    policy:
                      default: Propagate
                      description: Whether objects further down the chain inherit
                        this entry.
                      enum:
                      - Propagate
                      - DoNotPropagate
                      type: string
                  required:
                  - kind
                  - name
                  - policy
                  type: object
                  x-kubernetes-validations:
                  - message: name a Secret or ConfigMap with apiVersion v1 or none,
                      or a Repository, Component or Resource with apiVersion delivery.ocm.software/v1alpha1
                    rule: 'self.kind in [''Secret'', ''ConfigMap''] ? !has(self.apiVersion)
                      || self.apiVersion in ['''', ''v1''] : self.kind in [''Repository'',
                      ''Component'', ''Resource'', ''Replication''] && has(self.apiVersion)
                      && self.apiVersion == ''delivery.ocm.software/v1alpha1'''
                type: array
              resource:
                description: The resource to pick.
                properties:
                  byReference:
                    description: Finds it by its identity.
                    properties:
                      referencePath:
                        description: Identities of the component references that lead
                          to it, outermost first.
                        items:
                          additionalProperties:
                            type: string
                          type: object
                        type: array
                      resource:
                        additionalProperties:
                          type: string
                        description: The resource's name and all of its extra identity;
                          its version is optional.
                        type: object
                    required:
                    - resource
                    type: object
                required:
                - byReference
                type: object
              suspend:
                description: Stops all work on this object until it is unset.
                type: boolean
              verificationPolicy:
                default: Always
                description: Whether the resource's digest is checked. This has no
                  bearing on signatures.
                enum:
                - Always
                - Never
                type: string
            required:
            - componentRef
            - resource
            type: object
          status:
            description: The resource found.
            properties:
              additional:
                description: The results of spec.additionalStatusFields.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              component:
                description: The component that holds the resource.
                properties:
                  component:
                    description: Name of the OCM component.
                    type: string
                  digest:
                    description: Digest of its normalised descriptor.
                    properties:
                      hashAlgorithm:
                        description: The hash function, such as SHA-256.
                        type: string
                      normalisationAlgorithm:
                        description: How the content was turned into the bytes hashed.
                        type: string
                      value:
                        description: The hash, in hex.
                        type: string
                    required:
                    - hashAlgorithm
                    - normalisationAlgorithm
                    - value
                    type: object
                  repositorySpec:
                    description: The repository in which the search for it starts.
                    x-kubernetes-preserve-unknown-fields: true
                  version:
                    description: Its version.
                    type: string
                required:
                - component
                - repositorySpec
                - version
                type: object
              conditions:
                description: Whether the object is ready and, if not, why.
                items:
                  description: One aspect of the object's state.
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause, for people.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: The generation that the condition describes.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: The cause, in one word for programs.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: The aspect, such as Ready.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              effectiveOCMConfig:
                description: The Secrets and ConfigMaps in force, after inheritance.
                items:
                  description: A Secret or ConfigMap with OCM configuration, or an
                    OCM object whose configuration is taken over.
                  properties:
                    apiVersion:
                      description: May be left out for a Secret or ConfigMap.
                      type: string
                    kind:
                      description: Secret, ConfigMap, Repository, Component or Resource.
                      type: string
                    name:
                      description: Name of the object.
                      type: string
                    namespace:
                      description: Defaults to the namespace of the object that holds
                        the reference.
                      type: string
                    policy:
                      default: Propagate
                      description: Whether objects further down the chain inherit
                        this entry.
                      enum:
                      - Propagate
                      - DoNotPropagate
                      type: string
                  required:
                  - kind
                  - name
                  - policy
                  type: object
                  x-kubernetes-validations:
                  - message: name a Secret or ConfigMap with apiVersion v1 or none,
                      or a Repository, Component or Resource with apiVersion delivery.ocm.software/v1alpha1
                    rule: 'self.kind in [''Secret'', ''ConfigMap''] ? !has(self.apiVersion)
                      || self.apiVersion in ['''', ''v1''] : self.kind in [''Repository'',
                      ''Component'', ''Resource'', ''Replication''] && has(self.apiVersion)
                      && self.apiVersion == ''delivery.ocm.software/v1alpha1'''
                type: array
              lastHandledReconcileAt:
                description: The last value of the annotation tidewright.dev/reconcile-requested-at
                  that has been acted on.
                type: string
              observedGeneration:
                description: The generation that this status describes.
                format: int64
                type: integer
              resource:
                description: The resource as its component describes it.
                properties:
                  access:
                    description: How its content is fetched.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  digest:
                    description: Digest of its content.
                    properties:
                      hashAlgorithm:
                        description: The hash function, such as SHA-256.
                        type: string
                      normalisationAlgorithm:
                        description: How the content was turned into the bytes hashed.
                        type: string
                      value:
                        description: The hash, in hex.
                        type: string
                    required:
                    - hashAlgorithm
                    - normalisationAlgorithm
                    - value
                    type: object
                  extraIdentity:
                    additionalProperties:
                      type: string
                    description: Attributes that tell it from resources of the same
                      name.
                    type: object
                  labels:
                    description: Its OCM labels.
                    items:
                      description: An OCM label.
                      properties:
                        merge:
                          description: How values are combined when the component
                            is transferred.
                          properties:
                            algorithm:
                              description: Name of the algorithm.
                              type: string
                            config:
                              description: Its settings.
                              x-kubernetes-preserve-unknown-fields: true
                          required:
                          - algorithm
                          type: object
                        name:
                          description: Name of the label.
                          type: string
                        signing:
                          description: Whether signatures cover the label.
                          type: boolean
                        value:
                          description: Its value, of any type.
                          x-kubernetes-preserve-unknown-fields: true
                        version:
                          description: Version of the value's format.
                          type: string
                      required:
                      - name
                      - value
                      type: object
                    type: array
                  name:
                    description: Its name within the component.
                    type: string
                  type:
                    description: What it is, such as helmChart.
                    type: string
                  version:
                    description: Its version.
                    type: string
                required:
                - access
                - name
                - type
                type: object
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
# Source: tidewright/templates/crds.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
  labels:
    applyset.kubernetes.io/is-parent-type: "true"
  name: deployers.delivery.ocm.software
spec:
  group: delivery.ocm.software
  names:
    kind: Deployer
    listKind: DeployerList
    plural: deployers
    singular: deployer
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.resourceRef.name
      name: Resource Ref
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=='Ready')].message
      name: Message
      type: string
    deprecated: true
    deprecationWarning: 'Deployer is deprecated: use NamespacedDeployer, which applies
      with a service account''s rights'
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Applies the manifests in a Resource with the operator's own rights.
          Prefer NamespacedDeployer.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: What to apply, with the operator's own rights.
            properties:
              allowEmpty:
                description: Accepts a Resource with no objects, which prunes everything.
                  Otherwise that is an error.
                type: boolean
              approval:
                description: 'Which revisions wait for an Approval: none, which is
                  the default, those that delete or recreate something, or all.'
                enum:
                - Never
                - Destructive
                - Always
                type: string
              healthCheckExprs:
                description: When objects of given kinds are ready. These come before
                  all other rules.
                items:
                  description: |-
                    When objects of a kind are ready. The expressions are CEL over the object's top-level fields. The first that is true
                    decides, in the order inProgress, failed, current. If none is, the object is waited for.
                  properties:
                    apiVersion:
                      description: API group and version. Only the group is compared,
                        and `*.example.com/v1` stands for all groups that end so.
                      type: string
                    current:
                      description: True when the object is ready.
                      type: string
                    failed:
                      description: True when the object has failed for good.
                      type: string
                    inProgress:
                      description: True while the object has to be waited for.
                      type: string
                    kind:
                      description: Without a kind, the rule holds for all kinds of
                        the group that have none of their own.
                      type: string
                  required:
                  - apiVersion
                  - current
                  type: object
                type: array
              ocmConfig:
                description: Credentials and other OCM configuration. When empty,
                  the parent's propagated entries are inherited.
                items:
                  description: A Secret or ConfigMap with OCM configuration, or an
                    OCM object whose configuration is taken over.
                  properties:
                    apiVersion:
                      description: May be left out for a Secret or ConfigMap.
                      type: string
                    kind:
                      description: Secret, ConfigMap, Repository, Component or Resource.
                      type: string
                    name:
                      description: Name of the object.
                      type: string
                    namespace:
                      description: Defaults to the namespace of the object that holds
                        the reference.
                      type: string
                    policy:
                      default: Propagate
                      description: Whether objects further down the chain inherit
                        this entry.
                      enum:
                      - Propagate
                      - DoNotPropagate
                      type: string
                  required:
                  - kind
                  - name
                  - policy
                  type: object
                  x-kubernetes-validations:
                  - message: name a Secret or ConfigMap with apiVersion v1 or none,
                      or a Repository, Component or Resource with apiVersion delivery.ocm.software/v1alpha1
                    rule: 'self.kind in [''Secret'', ''ConfigMap''] ? !has(self.apiVersion)
                      || self.apiVersion in ['''', ''v1''] : self.kind in [''Repository'',
                      ''Component'', ''Resource'', ''Replication''] && has(self.apiVersion)
                      && self.apiVersion == ''delivery.ocm.software/v1alpha1'''
                type: array
              readiness:
                description: |-
                  With kstatus, only the condition Ready, Reconciling or Stalled and the observed generation hold up a custom
                  resource. The default, auto, also uses the operator's, the shipped and the general rules.
                enum:
                - auto
                - kstatus
                type: string
              resourceRef:
                description: The Resource that holds the manifests.
                properties:
                  name:
                    description: Name of the object.
                    type: string
                  namespace:
                    description: Namespace of the object.
                    type: string
                required:
                - name
                type: object
              revisionHistoryLimit:
                description: How many revisions are kept, with their manifests in
                  Secrets. Defaults to 10; with 0 no manifests are stored.
                format: int32
                maximum: 50
                minimum: 0
                type: integer
              rollback:
                description: When to go back to the last good revision without being
                  asked.
                properties:
                  onFailure:
                    description: Goes back when a revision has failed for good, as
                      by a crash loop or a failed Job.
                    type: boolean
                  onTimeout:
                    description: Goes back when a revision is not ready in time.
                    type: boolean
                  timeout:
                    description: That time. Defaults to a Component's timeout, and
                      to 10m for a deployer.
                    pattern: ^([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+$
                    type: string
                type: object
              suspend:
                description: Stops all work on this object until it is unset.
                type: boolean
              wait:
                description: Makes Ready, and pruning, wait until the applied objects
                  are healthy.
                type: boolean
            required:
            - resourceRef
            type: object
          status:
            description: What has been applied, and what is awaited.
            properties:
              conditions:
                description: Whether the object is ready and, if not, why.
                items:
                  description: One aspect of the object's state.
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause, for people.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: The generation that the condition describes.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: The cause, in one word for programs.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: The aspect, such as Ready.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              deployed:
                description: The objects applied; empty when `storedInventory` is
                  set.
                items:
                  description: An applied object.
                  properties:
                    apiVersion:
                      description: API group and version.
                      type: string
                    kind:
                      description: Kind of the object.
                      type: string
                    name:
                      description: Name of the object.
                      type: string
                    namespace:
                      description: Namespace of the object; absent if it is cluster-scoped.
                      type: string
                    uid:
                      description: UID of the object.
                      type: string
                  required:
                  - apiVersion
                  - kind
                  - name
                  type: object
                type: array
              effectiveOCMConfig:
                description: The Secrets and ConfigMaps in force, after inheritance.
                items:
                  description: A Secret or ConfigMap with OCM configuration, or an
                    OCM object whose configuration is taken over.
                  properties:
                    apiVersion:
                      description: May be left out for a Secret or ConfigMap.
                      type: string
                    kind:
                      description: Secret, ConfigMap, Repository, Component or Resource.
                      type: string
                    name:
                      description: Name of the object.
                      type: string
                    namespace:
                      description: Defaults to the namespace of the object that holds
                        the reference.
                      type: string
                    policy:
                      default: Propagate
                      description: Whether objects further down the chain inherit
                        this entry.
                      enum:
                      - Propagate
                      - DoNotPropagate
                      type: string
                  required:
                  - kind
                  - name
                  - policy
                  type: object
                  x-kubernetes-validations:
                  - message: name a Secret or ConfigMap with apiVersion v1 or none,
                      or a Repository, Component or Resource with apiVersion delivery.ocm.software/v1alpha1
                    rule: 'self.kind in [''Secret'', ''ConfigMap''] ? !has(self.apiVersion)
                      || self.apiVersion in ['''', ''v1''] : self.kind in [''Repository'',
                      ''Component'', ''Resource'', ''Replication''] && has(self.apiVersion)
                      && self.apiVersion == ''delivery.ocm.software/v1alpha1'''
                type: array
              history:
                description: The last revisions, oldest first.
                items:
                  description: One revision.
                  properties:
                    approvedBy:
                      description: Who approved its plan.
                      type: string
                    chart:
                      description: Name and version of the chart.
                      type: string
                    content:
                      description: Where its manifests and values are; absent if they
                        could not be stored.
                      properties:
                        digest:
                          description: The start of the content's SHA-256.
                          type: string
                        namespace:
                          description: Namespace of the Secrets, for an owner that
                            has none.
                          type: string
                        parts:
                          description: Number of Secrets.
                          format: int32
                          type: integer
                        slot:
                          description: Tells the Secrets from the owner's others.
                          format: int32
                          type: integer
                      required:
                      - digest
                      - parts
                      - slot
                      type: object
                    diagnosis:
                      description: What it was waiting for when it failed or was superseded.
                      type: string
                    generation:
                      description: The owner's generation.
                      format: int64
                      type: integer
                    inputs:
                      description: Equal for revisions with the same source, spec
                        and Secrets.
                      type: string
                    objects:
                      description: Equal for revisions with the same objects.
                      type: string
                    outcome:
                      description: Succeeded once it has been ready. Superseded if
                        the next one came before any other outcome.
                      enum:
                      - Progressing
                      - Succeeded
                      - Failed
                      - TimedOut
                      - Superseded
                      type: string
                    pastNoReturn:
                      description: It has reached a wave that is marked as a point
                        of no return.
                      type: boolean
                    rejected:
                      description: A rollback has left it.
                      type: boolean
                    revision:
                      description: Its number.
                      format: int64
                      type: integer
                    rollbackTo:
                      description: The revision whose manifests it delivered again.
                      format: int64
                      type: integer
                    sourceDigest:
                      description: Digest of what the source offered.
                      type: string
                    sourceRevision:
                      description: The source's own name for what it offered, such
                        as a commit.
                      type: string
                    startedAt:
                      description: When it was taken on.
                      format: date-time
                      type: string
                    startedBy:
                      description: The user or the change that started it.
                      type: string
                  required:
                  - outcome
                  - revision
                  type: object
                type: array
              inheritedHealthCheckExprs:
                description: Those of the operator's own health rules that are for
                  one of the objects.
                items:
                  description: |-
                    When objects of a kind are ready. The expressions are CEL over the object's top-level fields. The first that is true
                    decides, in the order inProgress, failed, current. If none is, the object is waited for.
                  properties:
                    apiVersion:
                      description: API group and version. Only the group is compared,
                        and `*.example.com/v1` stands for all groups that end so.
                      type: string
                    current:
                      description: True when the object is ready.
                      type: string
                    failed:
                      description: True when the object has failed for good.
                      type: string
                    inProgress:
                      description: True while the object has to be waited for.
                      type: string
                    kind:
                      description: Without a kind, the rule holds for all kinds of
                        the group that have none of their own.
                      type: string
                  required:
                  - apiVersion
                  - current
                  type: object
                type: array
              inventory:
                description: The objects managed, with their waves, policies and progress.
                items:
                  description: One object that the owner manages, or is about to.
                  properties:
                    adoptionPolicy:
                      description: The adoption policy in force.
                      type: string
                    appliedVersion:
                      description: Generation of the object at that time, or its resource
                        version if it has none.
                      type: string
                    applyOrder:
                      description: The wave in which the object is applied.
                      format: int64
                      type: integer
                    deleteOrder:
                      description: The wave in which the object is deleted.
                      format: int64
                      type: integer
                    deletePolicy:
                      description: The delete policy in force.
                      type: string
                    digest:
                      description: Digest of the wanted manifest; empty once the object
                        is no longer wanted.
                      type: string
                    fingerprint:
                      description: Hash of the fields that the owner managed at that
                        time.
                      type: string
                    finished:
                      description: The Job or Pod has run for this digest, and is
                        not run again when it disappears.
                      type: boolean
                    group:
                      description: API group; empty for the core group.
                      type: string
                    hook:
                      description: 'Of a chart''s hook: a hash of its manifest, and
                        the revision that last scheduled it.'
                      type: string
                    inCrdsFolder:
                      description: Whether the object comes from a chart's `crds/`.
                        A CRD without it was recorded before that was told apart.
                      type: boolean
                    kind:
                      description: Kind of the object.
                      type: string
                    lastAppliedAt:
                      description: When the object was last written.
                      format: date-time
                      type: string
                    managedTypes:
                      description: The types that this CRD or APIService provides.
                      items:
                        description: Types that a member brings into the cluster.
                        properties:
                          group:
                            description: API group, `*`, or `*.suffix`.
                            type: string
                          kind:
                            description: Kind, or `*`.
                            type: string
                          version:
                            description: API version, or `*`.
                            type: string
                        required:
                        - group
                        - kind
                        - version
                        type: object
                      type: array
                    mayBeDestroyed:
                      description: The plan that was last approved deletes or recreates
                        the object.
                      type: boolean
                    name:
                      description: Name of the object.
                      type: string
                    namespace:
                      description: Absent for a cluster-scoped object.
                      type: string
                    phase:
                      description: How far the object has come.
                      type: string
                    reconcilePolicy:
                      description: The reconcile policy in force.
                      type: string
                    sameAs:
                      description: 'Set when `digest` was computed by another operator:
                        our own digest of the same manifest.'
                      type: string
                    shared:
                      description: The Namespace was adopted, or objects were left
                        in it, so it may hold what is not the owner's to delete.
                      type: boolean
                    status:
                      description: Readiness, as last seen.
                      type: string
                    uid:
                      description: UID of the object that was last seen in sync.
                      type: string
                    updatePolicy:
                      description: The update policy in force.
                      type: string
                    version:
                      description: API version of the manifest.
                      type: string
                  required:
                  - adoptionPolicy
                  - applyOrder
                  - deleteOrder
                  - deletePolicy
                  - digest
                  - group
                  - kind
                  - name
                  - reconcilePolicy
                  - updatePolicy
                  - version
                  type: object
                type: array
              lastHandledReconcileAt:
                description: The last value of the annotation tidewright.dev/reconcile-requested-at
                  that has been acted on.
                type: string
              observedGeneration:
                description: The generation that this status describes.
                format: int64
                type: integer
              pendingPlan:
                description: The plan that waits for approval.
                properties:
                  approvalNamespace:
                    description: Where the Approval belongs.
                    type: string
                  content:
                    description: Where the whole plan is; absent if it could not be
                      stored.
                    properties:
                      digest:
                        description: The start of the content's SHA-256.
                        type: string
                      namespace:
                        description: Namespace of the Secrets, for an owner that has
                          none.
                        type: string
                      parts:
                        description: Number of Secrets.
                        format: int32
                        type: integer
                      slot:
                        description: Tells the Secrets from the owner's others.
                        format: int32
                        type: integer
                    required:
                    - digest
                    - parts
                    - slot
                    type: object
                  destroys:
                    description: The first 20 objects that it deletes or recreates.
                    items:
                      description: 'What makes an object the same object. The API
                        version is left out: it only chooses a view.'
                      properties:
                        group:
                          description: API group; empty for the core group.
                          type: string
                        kind:
                          description: Kind of the object.
                          type: string
                        name:
                          description: Name of the object.
                          type: string
                        namespace:
                          description: Absent for a cluster-scoped object.
                          type: string
                      required:
                      - group
                      - kind
                      - name
                      type: object
                    type: array
                  id:
                    description: An Approval of this name lets it through.
                    type: string
                  inputs:
                    description: As in the history.
                    type: string
                  revision:
                    description: The number that the revision has, or will have.
                    format: int64
                    type: integer
                  sourceRevision:
                    description: The source's own name for what it offers.
                    type: string
                  storedRender:
                    description: The revision's objects, if they cannot be rendered
                      again.
                    properties:
                      id:
                        description: Tells this content from the owner's others.
                        type: string
                      namespace:
                        description: Namespace of the Secrets.
                        type: string
                      parts:
                        description: Number of Secrets.
                        format: int32
                        type: integer
                    required:
                    - id
                    - parts
                    type: object
                  summary:
                    additionalProperties:
                      format: int64
                      type: integer
                    description: The number of objects for each action.
                    type: object
                required:
                - approvalNamespace
                - id
                - inputs
                - revision
                type: object
              revision:
                description: Rises by one for each new set of objects or settings.
                format: int64
                type: integer
              revisionDigest:
                description: Digest of the objects and settings that the current revision
                  stands for.
                type: string
              rollback:
                description: Set while an earlier revision is kept in the place of
                  what the source offers.
                properties:
                  allowDataLoss:
                    description: Claims, volumes, CRDs and Namespaces are taken back
                      too.
                    type: boolean
                  automatic:
                    description: It answers a failure, and nobody asked for it.
                    type: boolean
                  from:
                    description: The revision that was left.
                    format: int64
                    type: integer
                  rejectedInputs:
                    description: These inputs are not delivered while it holds.
                    items:
                      type: string
                    type: array
                  requestedBy:
                    description: Who the request says it is from.
                    type: string
                  revision:
                    description: The number under which they are delivered.
                    format: int64
                    type: integer
                  to:
                    description: The revision whose manifests are delivered.
                    format: int64
                    type: integer
                required:
                - from
                - revision
                - to
                type: object
              rollbackRequest:
                description: What became of the last annotation tidewright.dev/rollback.
                properties:
                  refusal:
                    description: Why it was refused.
                    type: string
                  value:
                    description: The annotation's value, until the annotation is gone.
                    type: string
                type: object
              storedInventory:
                description: Takes the place of `inventory` when that would not fit.
                properties:
                  base:
                    description: All entries as they were at some time.
                    properties:
                      id:
                        description: Tells this content from the owner's others.
                        type: string
                      namespace:
                        description: Namespace of the Secrets.
                        type: string
                      parts:
                        description: Number of Secrets.
                        format: int32
                        type: integer
                    required:
                    - id
                    - parts
                    type: object
                  blocking:
                    description: The first of those, by wave.
                    items:
                      description: 'What makes an object the same object. The API
                        version is left out: it only chooses a view.'
                      properties:
                        group:
                          description: API group; empty for the core group.
                          type: string
                        kind:
                          description: Kind of the object.
                          type: string
                        name:
                          description: Name of the object.
                          type: string
                        namespace:
                          description: Absent for a cluster-scoped object.
                          type: string
                      required:
                      - group
                      - kind
                      - name
                      type: object
                    type: array
                  changed:
                    description: The entries that were added or changed since.
                    items:
                      description: One object that the owner manages, or is about
                        to.
                      properties:
                        adoptionPolicy:
                          description: The adoption policy in force.
                          type: string
                        appliedVersion:
                          description: Generation of the object at that time, or its
                            resource version if it has none.
                          type: string
                        applyOrder:
                          description: The wave in which the object is applied.
                          format: int64
                          type: integer
                        deleteOrder:
                          description: The wave in which the object is deleted.
                          format: int64
                          type: integer
                        deletePolicy:
                          description: The delete policy in force.
                          type: string
                        digest:
                          description: Digest of the wanted manifest; empty once the
                            object is no longer wanted.
                          type: string
                        fingerprint:
                          description: Hash of the fields that the owner managed at
                            that time.
                          type: string
                        finished:
                          description: The Job or Pod has run for this digest, and
                            is not run again when it disappears.
                          type: boolean
                        group:
                          description: API group; empty for the core group.
                          type: string
                        hook:
                          description: 'Of a chart''s hook: a hash of its manifest,
                            and the revision that last scheduled it.'
                          type: string
                        inCrdsFolder:
                          description: Whether the object comes from a chart's `crds/`.
                            A CRD without it was recorded before that was told apart.
                          type: boolean
                        kind:
                          description: Kind of the object.
                          type: string
                        lastAppliedAt:
                          description: When the object was last written.
                          format: date-time
                          type: string
                        managedTypes:
                          description: The types that this CRD or APIService provides.
                          items:
                            description: Types that a member brings into the cluster.
                            properties:
                              group:
                                description: API group, `*`, or `*.suffix`.
                                type: string
                              kind:
                                description: Kind, or `*`.
                                type: string
                              version:
                                description: API version, or `*`.
                                type: string
                            required:
                            - group
                            - kind
                            - version
                            type: object
                          type: array
                        mayBeDestroyed:
                          description: The plan that was last approved deletes or
                            recreates the object.
                          type: boolean
                        name:
                          description: Name of the object.
                          type: string
                        namespace:
                          description: Absent for a cluster-scoped object.
                          type: string
                        phase:
                          description: How far the object has come.
                          type: string
                        reconcilePolicy:
                          description: The reconcile policy in force.
                          type: string
                        sameAs:
                          description: 'Set when `digest` was computed by another
                            operator: our own digest of the same manifest.'
                          type: string
                        shared:
                          description: The Namespace was adopted, or objects were
                            left in it, so it may hold what is not the owner's to
                            delete.
                          type: boolean
                        status:
                          description: Readiness, as last seen.
                          type: string
                        uid:
                          description: UID of the object that was last seen in sync.
                          type: string
                        updatePolicy:
                          description: The update policy in force.
                          type: string
                        version:
                          description: API version of the manifest.
                          type: string
                      required:
                      - adoptionPolicy
                      - applyOrder
                      - deleteOrder
                      - deletePolicy
                      - digest
                      - group
                      - kind
                      - name
                      - reconcilePolicy
                      - updatePolicy
                      - version
                      type: object
                    type: array
                  dropped:
                    description: The entries that were dropped since.
                    items:
                      description: 'What makes an object the same object. The API
                        version is left out: it only chooses a view.'
                      properties:
                        group:
                          description: API group; empty for the core group.
                          type: string
                        kind:
                          description: Kind of the object.
                          type: string
                        name:
                          description: Name of the object.
                          type: string
                        namespace:
                          description: Absent for a cluster-scoped object.
                          type: string
                      required:
                      - group
                      - kind
                      - name
                      type: object
                    type: array
                  objects:
                    description: Number of entries.
                    format: int64
                    type: integer
                  unready:
                    description: Number of entries that are neither ready nor completed.
                    format: int64
                    type: integer
                required:
                - base
                - objects
                - unready
                type: object
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
# Source: tidewright/templates/crds.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
  labels:
    applyset.kubernetes.io/is-parent-type: "true"
  name: namespaceddeployers.delivery.ocm.software
spec:
  group: delivery.ocm.software
  names:
    kind: NamespacedDeployer
    listKind: NamespacedDeployerList
    plural: namespaceddeployers
    singular: namespaceddeployer
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.resourceRef.name
      name: Resource Ref
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=='Ready')].message
      name: Message
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Applies the manifests in a Resource with the rights of a service
          account in its namespace.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: What to apply, and as whom.
            properties:
              allowEmpty:
                description: Accepts a Resource with no objects, which prunes everything.
                  Otherwise that is an error.
                type: boolean
              approval:
                description: 'Which revisions wait for an Approval: none, which is
                  the default, those that delete or recreate something, or all.'
                enum:
                - Never
                - Destructive
                - Always
                type: string
              deletionPolicy:
                default: Background
                description: How the objects are deleted. Orphan keeps them when the
                  deployer itself is deleted.
                enum:
                - Background
                - Foreground
                - Orphan
                type: string
              healthCheckExprs:
                description: When objects of given kinds are ready. These come before
                  all other rules.
                items:
                  description: |-
                    When objects of a kind are ready. The expressions are CEL over the object's top-level fields. The first that is true
                    decides, in the order inProgress, failed, current. If none is, the object is waited for.
                  properties:
                    apiVersion:
                      description: API group and version. Only the group is compared,
                        and `*.example.com/v1` stands for all groups that end so.
                      type: string
                    current:
                      description: True when the object is ready.
                      type: string
                    failed:
                      description: True when the object has failed for good.
                      type: string
                    inProgress:
                      description: True while the object has to be waited for.
                      type: string
                    kind:
                      description: Without a kind, the rule holds for all kinds of
                        the group that have none of their own.
                      type: string
                  required:
                  - apiVersion
                  - current
                  type: object
                type: array
              ocmConfig:
                description: Credentials and other OCM configuration. When empty,
                  the parent's propagated entries are inherited.
                items:
                  description: A Secret or ConfigMap with OCM configuration, or an
                    OCM object whose configuration is taken over.
                  properties:
                    apiVersion:
                      description: May be left out for a Secret or ConfigMap.
                      type: string
                    kind:
                      description: Secret, ConfigMap, Repository, Component or Resource.
                      type: string
                    name:
                      description: Name of the object.
                      type: string
                    namespace:
                      description: Defaults to the namespace of the object that holds
                        the reference.
                      type: string
                    policy:
                      default: Propagate
                      description: Whether objects further down the chain inherit
                        this entry.
                      enum:
                      - Propagate
                      - DoNotPropagate
                      type: string
                  required:
                  - kind
                  - name
                  - policy
                  type: object
                  x-kubernetes-validations:
                  - message: name a Secret or ConfigMap with apiVersion v1 or none,
                      or a Repository, Component or Resource with apiVersion delivery.ocm.software/v1alpha1
                    rule: 'self.kind in [''Secret'', ''ConfigMap''] ? !has(self.apiVersion)
                      || self.apiVersion in ['''', ''v1''] : self.kind in [''Repository'',
                      ''Component'', ''Resource'', ''Replication''] && has(self.apiVersion)
                      && self.apiVersion == ''delivery.ocm.software/v1alpha1'''
                type: array
              readiness:
                description: |-
                  With kstatus, only the condition Ready, Reconciling or Stalled and the observed generation hold up a custom
                  resource. The default, auto, also uses the operator's, the shipped and the general rules.
                enum:
                - auto
                - kstatus
                type: string
              resourceRef:
                description: The Resource that holds the manifests, in the same namespace.
                properties:
                  name:
                    default: ""
                    description: Name of the object.
                    type: string
                type: object
                x-kubernetes-map-type: atomic
                x-kubernetes-validations:
                - message: resourceRef.name must be set
                  rule: self.name != ''
              revisionHistoryLimit:
                description: How many revisions are kept, with their manifests in
                  Secrets. Defaults to 10; with 0 no manifests are stored.
                format: int32
                maximum: 50
                minimum: 0
                type: integer
              rollback:
                description: When to go back to the last good revision without being
                  asked.
                properties:
                  onFailure:
                    description: Goes back when a revision has failed for good, as
                      by a crash loop or a failed Job.
                    type: boolean
                  onTimeout:
                    description: Goes back when a revision is not ready in time.
                    type: boolean
                  timeout:
                    description: That time. Defaults to a Component's timeout, and
                      to 10m for a deployer.
                    pattern: ^([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+$
                    type: string
                type: object
              serviceAccountName:
                description: The service account whose rights are used. Defaults to
                  the one named default.
                type: string
              suspend:
                description: Stops all work on this object until it is unset.
                type: boolean
              wait:
                description: Makes Ready, and pruning, wait until the applied objects
                  are healthy.
                type: boolean
            required:
            - resourceRef
            type: object
          status:
            description: What has been applied, and what is awaited.
            properties:
              conditions:
                description: Whether the object is ready and, if not, why.
                items:
                  description: One aspect of the object's state.
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause, for people.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: The generation that the condition describes.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: The cause, in one word for programs.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: The aspect, such as Ready.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              deployed:
                description: The objects applied; empty when `storedInventory` is
                  set.
                items:
                  description: An applied object.
                  properties:
                    apiVersion:
                      description: API group and version.
                      type: string
                    kind:
                      description: Kind of the object.
                      type: string
                    name:
                      description: Name of the object.
                      type: string
                    namespace:
                      description: Namespace of the object; absent if it is cluster-scoped.
                      type: string
                    uid:
                      description: UID of the object.
                      type: string
                  required:
                  - apiVersion
                  - kind
                  - name
                  type: object
                type: array
              effectiveOCMConfig:
                description: The Secrets and ConfigMaps in force, after inheritance.
                items:
                  description: A Secret or ConfigMap with OCM configuration, or an
                    OCM object whose configuration is taken over.
                  properties:
                    apiVersion:
                      description: May be left out for a Secret or ConfigMap.
                      type: string
                    kind:
                      description: Secret, ConfigMap, Repository, Component or Resource.
                      type: string
                    name:
                      description: Name of the object.
                      type: string
                    namespace:
                      description: Defaults to the namespace of the object that holds
                        the reference.
                      type: string
                    policy:
                      default: Propagate
                      description: Whether objects further down the chain inherit
                        this entry.
                      enum:
                      - Propagate
                      - DoNotPropagate
                      type: string
                  required:
                  - kind
                  - name
                  - policy
                  type: object
                  x-kubernetes-validations:
                  - message: name a Secret or ConfigMap with apiVersion v1 or none,
                      or a Repository, Component or Resource with apiVersion delivery.ocm.software/v1alpha1
                    rule: 'self.kind in [''Secret'', ''ConfigMap''] ? !has(self.apiVersion)
                      || self.apiVersion in ['''', ''v1''] : self.kind in [''Repository'',
                      ''Component'', ''Resource'', ''Replication''] && has(self.apiVersion)
                      && self.apiVersion == ''delivery.ocm.software/v1alpha1'''
                type: array
              history:
                description: The last revisions, oldest first.
                items:
                  description: One revision.
                  properties:
                    approvedBy:
                      description: Who approved its plan.
                      type: string
                    chart:
                      description: Name and version of the chart.
                      type: string
                    content:
                      description: Where its manifests and values are; absent if they
                        could not be stored.
                      properties:
                        digest:
                          description: The start of the content's SHA-256.
                          type: string
                        namespace:
                          description: Namespace of the Secrets, for an owner that
                            has none.
                          type: string
                        parts:
                          description: Number of Secrets.
                          format: int32
                          type: integer
                        slot:
                          description: Tells the Secrets from the owner's others.
                          format: int32
                          type: integer
                      required:
                      - digest
                      - parts
                      - slot
                      type: object
                    diagnosis:
                      description: What it was waiting for when it failed or was superseded.
                      type: string
                    generation:
                      description: The owner's generation.
                      format: int64
                      type: integer
                    inputs:
                      description: Equal for revisions with the same source, spec
                        and Secrets.
                      type: string
                    objects:
                      description: Equal for revisions with the same objects.
                      type: string
                    outcome:
                      description: Succeeded once it has been ready. Superseded if
                        the next one came before any other outcome.
                      enum:
                      - Progressing
                      - Succeeded
                      - Failed
                      - TimedOut
                      - Superseded
                      type: string
                    pastNoReturn:
                      description: It has reached a wave that is marked as a point
                        of no return.
                      type: boolean
                    rejected:
                      description: A rollback has left it.
                      type: boolean
                    revision:
                      description: Its number.
                      format: int64
                      type: integer
                    rollbackTo:
                      description: The revision whose manifests it delivered again.
                      format: int64
                      type: integer
                    sourceDigest:
                      description: Digest of what the source offered.
                      type: string
                    sourceRevision:
                      description: The source's own name for what it offered, such
                        as a commit.
                      type: string
                    startedAt:
                      description: When it was taken on.
                      format: date-time
                      type: string
                    startedBy:
                      description: The user or the change that started it.
                      type: string
                  required:
                  - outcome
                  - revision
                  type: object
                type: array
              inheritedHealthCheckExprs:
                description: Those of the operator's own health rules that are for
                  one of the objects.
                items:
                  description: |-
                    When objects of a kind are ready. The expressions are CEL over the object's top-level fields. The first that is true
                    decides, in the order inProgress, failed, current. If none is, the object is waited for.
                  properties:
                    apiVersion:
                      description: API group and version. Only the group is compared,
                        and `*.example.com/v1` stands for all groups that end so.
                      type: string
                    current:
                      description: True when the object is ready.
                      type: string
                    failed:
                      description: True when the object has failed for good.
                      type: string
                    inProgress:
                      description: True while the object has to be waited for.
                      type: string
                    kind:
                      description: Without a kind, the rule holds for all kinds of
                        the group that have none of their own.
                      type: string
                  required:
                  - apiVersion
                  - current
                  type: object
                type: array
              inventory:
                description: The objects managed, with their waves, policies and progress.
                items:
                  description: One object that the owner manages, or is about to.
                  properties:
                    adoptionPolicy:
                      description: The adoption policy in force.
                      type: string
                    appliedVersion:
                      description: Generation of the object at that time, or its resource
                        version if it has none.
                      type: string
                    applyOrder:
                      description: The wave in which the object is applied.
                      format: int64
                      type: integer
                    deleteOrder:
                      description: The wave in which the object is deleted.
                      format: int64
                      type: integer
                    deletePolicy:
                      description: The delete policy in force.
                      type: string
                    digest:
                      description: Digest of the wanted manifest; empty once the object
                        is no longer wanted.
                      type: string
                    fingerprint:
                      description: Hash of the fields that the owner managed at that
                        time.
                      type: string
                    finished:
                      description: The Job or Pod has run for this digest, and is
                        not run again when it disappears.
                      type: boolean
                    group:
                      description: API group; empty for the core group.
                      type: string
                    hook:
                      description: 'Of a chart''s hook: a hash of its manifest, and
                        the revision that last scheduled it.'
                      type: string
                    inCrdsFolder:
                      description: Whether the object comes from a chart's `crds/`.
                        A CRD without it was recorded before that was told apart.
                      type: boolean
                    kind:
                      description: Kind of the object.
                      type: string
                    lastAppliedAt:
                      description: When the object was last written.
                      format: date-time
                      type: string
                    managedTypes:
                      description: The types that this CRD or APIService provides.
                      items:
                        description: Types that a member brings into the cluster.
                        properties:
                          group:
                            description: API group, `*`, or `*.suffix`.
                            type: string
                          kind:
                            description: Kind, or `*`.
                            type: string
                          version:
                            description: API version, or `*`.
                            type: string
                        required:
                        - group
                        - kind
                        - version
                        type: object
                      type: array
                    mayBeDestroyed:
                      description: The plan that was last approved deletes or recreates
                        the object.
                      type: boolean
                    name:
                      description: Name of the object.
                      type: string
                    namespace:
                      description: Absent for a cluster-scoped object.
                      type: string
                    phase:
                      description: How far the object has come.
                      type: string
                    reconcilePolicy:
                      description: The reconcile policy in force.
                      type: string
                    sameAs:
                      description: 'Set when `digest` was computed by another operator:
                        our own digest of the same manifest.'
                      type: string
                    shared:
                      description: The Namespace was adopted, or objects were left
                        in it, so it may hold what is not the owner's to delete.
                      type: boolean
                    status:
                      description: Readiness, as last seen.
                      type: string
                    uid:
                      description: UID of the object that was last seen in sync.
                      type: string
                    updatePolicy:
                      description: The update policy in force.
                      type: string
                    version:
                      description: API version of the manifest.
                      type: string
                  required:
                  - adoptionPolicy
                  - applyOrder
                  - deleteOrder
                  - deletePolicy
                  - digest
                  - group
                  - kind
                  - name
                  - reconcilePolicy
                  - updatePolicy
                  - version
                  type: object
                type: array
              lastHandledReconcileAt:
                description: The last value of the annotation tidewright.dev/reconcile-requested-at
                  that has been acted on.
                type: string
              observedGeneration:
                description: The generation that this status describes.
                format: int64
                type: integer
              pendingPlan:
                description: The plan that waits for approval.
                properties:
                  approvalNamespace:
                    description: Where the Approval belongs.
                    type: string
                  content:
                    description: Where the whole plan is; absent if it could not be
                      stored.
                    properties:
                      digest:
                        description: The start of the content's SHA-256.
                        type: string
                      namespace:
                        description: Namespace of the Secrets, for an owner that has
                          none.
                        type: string
                      parts:
                        description: Number of Secrets.
                        format: int32
                        type: integer
                      slot:
                        description: Tells the Secrets from the owner's others.
                        format: int32
                        type: integer
                    required:
                    - digest
                    - parts
                    - slot
                    type: object
                  destroys:
                    description: The first 20 objects that it deletes or recreates.
                    items:
                      description: 'What makes an object the same object. The API
                        version is left out: it only chooses a view.'
                      properties:
                        group:
                          description: API group; empty for the core group.
                          type: string
                        kind:
                          description: Kind of the object.
                          type: string
                        name:
                          description: Name of the object.
                          type: string
                        namespace:
                          description: Absent for a cluster-scoped object.
                          type: string
                      required:
                      - group
                      - kind
                      - name
                      type: object
                    type: array
                  id:
                    description: An Approval of this name lets it through.
                    type: string
                  inputs:
                    description: As in the history.
                    type: string
                  revision:
                    description: The number that the revision has, or will have.
                    format: int64
                    type: integer
                  sourceRevision:
                    description: The source's own name for what it offers.
                    type: string
                  storedRender:
                    description: The revision's objects, if they cannot be rendered
                      again.
                    properties:
                      id:
                        description: Tells this content from the owner's others.
                        type: string
                      namespace:
                        description: Namespace of the Secrets.
                        type: string
                      parts:
                        description: Number of Secrets.
                        format: int32
                        type: integer
                    required:
                    - id
                    - parts
                    type: object
                  summary:
                    additionalProperties:
                      format: int64
                      type: integer
                    description: The number of objects for each action.
                    type: object
                required:
                - approvalNamespace
                - id
                - inputs
                - revision
                type: object
              revision:
                description: Rises by one for each new set of objects or settings.
                format: int64
                type: integer
              revisionDigest:
                description: Digest of the objects and settings that the current revision
                  stands for.
                type: string
              rollback:
                description: Set while an earlier revision is kept in the place of
                  what the source offers.
                properties:
                  allowDataLoss:
                    description: Claims, volumes, CRDs and Namespaces are taken back
                      too.
                    type: boolean
                  automatic:
                    description: It answers a failure, and nobody asked for it.
                    type: boolean
                  from:
                    description: The revision that was left.
                    format: int64
                    type: integer
                  rejectedInputs:
                    description: These inputs are not delivered while it holds.
                    items:
                      type: string
                    type: array
                  requestedBy:
                    description: Who the request says it is from.
                    type: string
                  revision:
                    description: The number under which they are delivered.
                    format: int64
                    type: integer
                  to:
                    description: The revision whose manifests are delivered.
                    format: int64
                    type: integer
                required:
                - from
                - revision
                - to
                type: object
              rollbackRequest:
                description: What became of the last annotation tidewright.dev/rollback.
                properties:
                  refusal:
                    description: Why it was refused.
                    type: string
                  value:
                    description: The annotation's value, until the annotation is gone.
                    type: string
                type: object
              storedInventory:
                description: Takes the place of `inventory` when that would not fit.
                properties:
                  base:
                    description: All entries as they were at some time.
                    properties:
                      id:
                        description: Tells this content from the owner's others.
                        type: string
                      namespace:
                        description: Namespace of the Secrets.
                        type: string
                      parts:
                        description: Number of Secrets.
                        format: int32
                        type: integer
                    required:
                    - id
                    - parts
                    type: object
                  blocking:
                    description: The first of those, by wave.
                    items:
                      description: 'What makes an object the same object. The API
                        version is left out: it only chooses a view.'
                      properties:
                        group:
                          description: API group; empty for the core group.
                          type: string
                        kind:
                          description: Kind of the object.
                          type: string
                        name:
                          description: Name of the object.
                          type: string
                        namespace:
                          description: Absent for a cluster-scoped object.
                          type: string
                      required:
                      - group
                      - kind
                      - name
                      type: object
                    type: array
                  changed:
                    description: The entries that were added or changed since.
                    items:
                      description: One object that the owner manages, or is about
                        to.
                      properties:
                        adoptionPolicy:
                          description: The adoption policy in force.
                          type: string
                        appliedVersion:
                          description: Generation of the object at that time, or its
                            resource version if it has none.
                          type: string
                        applyOrder:
                          description: The wave in which the object is applied.
                          format: int64
                          type: integer
                        deleteOrder:
                          description: The wave in which the object is deleted.
                          format: int64
                          type: integer
                        deletePolicy:
                          description: The delete policy in force.
                          type: string
                        digest:
                          description: Digest of the wanted manifest; empty once the
                            object is no longer wanted.
                          type: string
                        fingerprint:
                          description: Hash of the fields that the owner managed at
                            that time.
                          type: string
                        finished:
                          description: The Job or Pod has run for this digest, and
                            is not run again when it disappears.
                          type: boolean
                        group:
                          description: API group; empty for the core group.
                          type: string
                        hook:
                          description: 'Of a chart''s hook: a hash of its manifest,
                            and the revision that last scheduled it.'
                          type: string
                        inCrdsFolder:
                          description: Whether the object comes from a chart's `crds/`.
                            A CRD without it was recorded before that was told apart.
                          type: boolean
                        kind:
                          description: Kind of the object.
                          type: string
                        lastAppliedAt:
                          description: When the object was last written.
                          format: date-time
                          type: string
                        managedTypes:
                          description: The types that this CRD or APIService provides.
                          items:
                            description: Types that a member brings into the cluster.
                            properties:
                              group:
                                description: API group, `*`, or `*.suffix`.
                                type: string
                              kind:
                                description: Kind, or `*`.
                                type: string
                              version:
                                description: API version, or `*`.
                                type: string
                            required:
                            - group
                            - kind
                            - version
                            type: object
                          type: array
                        mayBeDestroyed:
                          description: The plan that was last approved deletes or
                            recreates the object.
                          type: boolean
                        name:
                          description: Name of the object.
                          type: string
                        namespace:
                          description: Absent for a cluster-scoped object.
                          type: string
                        phase:
                          description: How far the object has come.
                          type: string
                        reconcilePolicy:
                          description: The reconcile policy in force.
                          type: string
                        sameAs:
                          description: 'Set when `digest` was computed by another
                            operator: our own digest of the same manifest.'
                          type: string
                        shared:
                          description: The Namespace was adopted, or objects were
                            left in it, so it may hold what is not the owner's to
                            delete.
                          type: boolean
                        status:
                          description: Readiness, as last seen.
                          type: string
                        uid:
                          description: UID of the object that was last seen in sync.
                          type: string
                        updatePolicy:
                          description: The update policy in force.
                          type: string
                        version:
                          description: API version of the manifest.
                          type: string
                      required:
                      - adoptionPolicy
                      - applyOrder
                      - deleteOrder
                      - deletePolicy
                      - digest
                      - group
                      - kind
                      - name
                      - reconcilePolicy
                      - updatePolicy
                      - version
                      type: object
                    type: array
                  dropped:
                    description: The entries that were dropped since.
                    items:
                      description: 'What makes an object the same object. The API
                        version is left out: it only chooses a view.'
                      properties:
                        group:
                          description: API group; empty for the core group.
                          type: string
                        kind:
                          description: Kind of the object.
                          type: string
                        name:
                          description: Name of the object.
                          type: string
                        namespace:
                          description: Absent for a cluster-scoped object.
                          type: string
                      required:
                      - group
                      - kind
                      - name
                      type: object
                    type: array
                  objects:
                    description: Number of entries.
                    format: int64
                    type: integer
                  unready:
                    description: Number of entries that are neither ready nor completed.
                    format: int64
                    type: integer
                required:
                - base
                - objects
                - unready
                type: object
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
# Source: tidewright/templates/crds.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
  name: replications.delivery.ocm.software
spec:
  group: delivery.ocm.software
  names:
    kind: Replication
    listKind: ReplicationList
    plural: replications
    singular: replication
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.lastTransferredVersion
      name: Version
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=='Ready')].message
      name: Message
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Copies the version that a Component resolved into another Repository.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: What to copy, and where to.
            properties:
              componentRef:
                description: The Component whose version is copied.
                properties:
                  name:
                    default: ""
                    description: Name of the object.
                    type: string
                type: object
                x-kubernetes-map-type: atomic
              ocmConfig:
                description: Credentials and other OCM configuration. When empty,
                  the parent's propagated entries are inherited.
                items:
                  description: A Secret or ConfigMap with OCM configuration, or an
                    OCM object whose configuration is taken over.
                  properties:
                    apiVersion:
                      description: May be left out for a Secret or ConfigMap.
                      type: string
                    kind:
                      description: Secret, ConfigMap, Repository, Component or Resource.
                      type: string
                    name:
                      description: Name of the object.
                      type: string
                    namespace:
                      description: Defaults to the namespace of the object that holds
                        the reference.
                      type: string
                    policy:
                      default: Propagate
                      description: Whether objects further down the chain inherit
                        this entry.
                      enum:
                      - Propagate
                      - DoNotPropagate
                      type: string
                  required:
                  - kind
                  - name
                  - policy
                  type: object
                  x-kubernetes-validations:
                  - message: name a Secret or ConfigMap with apiVersion v1 or none,
                      or a Repository, Component or Resource with apiVersion delivery.ocm.software/v1alpha1
                    rule: 'self.kind in [''Secret'', ''ConfigMap''] ? !has(self.apiVersion)
                      || self.apiVersion in ['''', ''v1''] : self.kind in [''Repository'',
                      ''Component'', ''Resource'', ''Replication''] && has(self.apiVersion)
                      && self.apiVersion == ''delivery.ocm.software/v1alpha1'''
                type: array
              suspend:
                description: Stops all work on this object until it is unset.
                type: boolean
              targetRepositoryRef:
                description: The Repository that receives it.
                properties:
                  name:
                    default: ""
                    description: Name of the object.
                    type: string
                type: object
                x-kubernetes-map-type: atomic
            required:
            - componentRef
            - targetRepositoryRef
            type: object
          status:
            description: What has been copied.
            properties:
              component:
                description: The version being replicated.
                properties:
                  component:
                    description: Name of the OCM component.
                    type: string
                  digest:
                    description: Digest of its normalised descriptor.
                    properties:
                      hashAlgorithm:
                        description: The hash function, such as SHA-256.
                        type: string
                      normalisationAlgorithm:
                        description: How the content was turned into the bytes hashed.
                        type: string
                      value:
                        description: The hash, in hex.
                        type: string
                    required:
                    - hashAlgorithm
                    - normalisationAlgorithm
                    - value
                    type: object
                  repositorySpec:
                    description: The repository in which the search for it starts.
                    x-kubernetes-preserve-unknown-fields: true
                  version:
                    description: Its version.
                    type: string
                required:
                - component
                - repositorySpec
                - version
                type: object
              conditions:
                description: Whether the object is ready and, if not, why.
                items:
                  description: One aspect of the object's state.
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause, for people.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: The generation that the condition describes.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: The cause, in one word for programs.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: The aspect, such as Ready.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              effectiveOCMConfig:
                description: The Secrets and ConfigMaps in force, after inheritance.
                items:
                  description: A Secret or ConfigMap with OCM configuration, or an
                    OCM object whose configuration is taken over.
                  properties:
                    apiVersion:
                      description: May be left out for a Secret or ConfigMap.
                      type: string
                    kind:
                      description: Secret, ConfigMap, Repository, Component or Resource.
                      type: string
                    name:
                      description: Name of the object.
                      type: string
                    namespace:
                      description: Defaults to the namespace of the object that holds
                        the reference.
                      type: string
                    policy:
                      default: Propagate
                      description: Whether objects further down the chain inherit
                        this entry.
                      enum:
                      - Propagate
                      - DoNotPropagate
                      type: string
                  required:
                  - kind
                  - name
                  - policy
                  type: object
                  x-kubernetes-validations:
                  - message: name a Secret or ConfigMap with apiVersion v1 or none,
                      or a Repository, Component or Resource with apiVersion delivery.ocm.software/v1alpha1
                    rule: 'self.kind in [''Secret'', ''ConfigMap''] ? !has(self.apiVersion)
                      || self.apiVersion in ['''', ''v1''] : self.kind in [''Repository'',
                      ''Component'', ''Resource'', ''Replication''] && has(self.apiVersion)
                      && self.apiVersion == ''delivery.ocm.software/v1alpha1'''
                type: array
              lastFailedTransferEvents:
                description: The steps that failed in the last transfer.
                items:
                  description: A step of a transfer that failed.
                  properties:
                    error:
                      description: Why it failed.
                      type: string
                    id:
                      description: Identifies the step.
                      type: string
                    name:
                      description: What the step does.
                      type: string
                  required:
                  - error
                  - id
                  - name
                  type: object
                type: array
              lastHandledReconcileAt:
                description: The last value of the annotation tidewright.dev/reconcile-requested-at
                  that has been acted on.
                type: string
              lastTransferredDigest:
                description: Its digest. Nothing is copied while the source still
                  has this digest.
                type: string
              lastTransferredVersion:
                description: The last version copied in full.
                type: string
              observedGeneration:
                description: The generation that this status describes.
                format: int64
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
# Source: tidewright/templates/crds.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
  name: approvals.tidewright.dev
spec:
  group: tidewright.dev
  names:
    kind: Approval
    listKind: ApprovalList
    plural: approvals
    singular: approval
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.approvedBy
      name: By
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Lets the pending plan through whose id is its name. The operator
          deletes it once it has been used.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: Who approves.
            properties:
              approvedBy:
                description: The user's name, as the API server knows it. It goes
                  into the history.
                maxLength: 512
                minLength: 1
                type: string
            required:
            - approvedBy
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true

---
# Source: tidewright/templates/approval.yaml
# Bind it in a namespace to let someone approve plans there. It is part of no default role.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tidewright-approver
  labels:
    app.kubernetes.io/name: tidewright
    app.kubernetes.io/instance: tidewright
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [tidewright.dev]
    resources: [approvals]
    verbs: [get, list, watch, create, delete]
  - apiGroups: [core.cs.sap.com]
    resources: [components]
    verbs: [get, list, watch]
  - apiGroups: [delivery.ocm.software]
    resources: [namespaceddeployers, deployers]
    verbs: [get, list, watch]
---
# Source: tidewright/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tidewright
  labels:
    app.kubernetes.io/name: tidewright
    app.kubernetes.io/instance: tidewright
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list, watch]
  # To see whether an operator that this one replaces still runs.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [component-operator.cs.sap.com, 56490b8c.ocm.software]
    verbs: [list, watch]
  - apiGroups: [delivery.ocm.software]
    resources: [deployers]
    verbs: [get, list, watch]
---
# Source: tidewright/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tidewright-owners
  labels:
    app.kubernetes.io/name: tidewright
    app.kubernetes.io/instance: tidewright
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [core.cs.sap.com, delivery.ocm.software]
    resources: ["*"]
    verbs: [get, list, watch, update, patch]
  - apiGroups: [core.cs.sap.com]
    resources: [blueprintversions]
    verbs: [create, delete]
  - apiGroups: [source.toolkit.fluxcd.io]
    resources: [gitrepositories, ocirepositories, buckets, helmcharts]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [secrets, configmaps, serviceaccounts]
    verbs: [get, list, watch]
  # The history, which lies beside its owner.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create, patch, delete]
  - apiGroups: [tidewright.dev]
    resources: [approvals]
    verbs: [get, list, watch, delete]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [impersonate]
  # For Deployers, and for Components without a service account.
  - apiGroups: ["*"]
    resources: ["*"]
    verbs: ["*"]
  - nonResourceURLs: ["*"]
    verbs: ["*"]
---
# Source: tidewright/templates/user-roles.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tidewright-view
  labels:
    app.kubernetes.io/name: tidewright
    app.kubernetes.io/instance: tidewright
    app.kubernetes.io/version: "0.1.0"
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [core.cs.sap.com]
    resources: [components, blueprints, blueprintversions]
    verbs: [get, list, watch]
  - apiGroups: [delivery.ocm.software]
    resources: [repositories, components, resources, deployers, namespaceddeployers, replications]
    verbs: [get, list, watch]
  - apiGroups: [tidewright.dev]
    resources: [approvals]
    verbs: [get, list, watch]
---
# Source: tidewright/templates/user-roles.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tidewright-edit
  labels:
    app.kubernetes.io/name: tidewright
    app.kubernetes.io/instance: tidewright
    app.kubernetes.io/version: "0.1.0"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [delivery.ocm.software]
    resources: [repositories, components, resources, namespaceddeployers, replications]
    verbs: [create, update, patch, delete, deletecollection]

---
# Source: tidewright/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tidewright
  labels:
    app.kubernetes.io/name: tidewright
    app.kubernetes.io/instance: tidewright
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tidewright}
subjects:
  - {kind: ServiceAccount, name: tidewright, namespace: tidewright-system}
---
# Source: tidewright/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tidewright-owners
  labels:
    app.kubernetes.io/name: tidewright
    app.kubernetes.io/instance: tidewright
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tidewright-owners}
subjects:
  - {kind: ServiceAccount, name: tidewright, namespace: tidewright-system}

---
# Source: tidewright/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: tidewright
  namespace: tidewright-system
  labels:
    app.kubernetes.io/name: tidewright
    app.kubernetes.io/instance: tidewright
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, watch, create, update]
  # Stored renders and the webhook's certificates.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch, create, update, patch, delete]
---
# Source: tidewright/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: tidewright
  namespace: tidewright-system
  labels:
    app.kubernetes.io/name: tidewright
    app.kubernetes.io/instance: tidewright
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: tidewright}
subjects:
  - {kind: ServiceAccount, name: tidewright, namespace: tidewright-system}
---
# Source: tidewright/templates/monitoring.yaml
apiVersion: v1
kind: Service
metadata:
  name: tidewright
  namespace: tidewright-system
  labels:
    app.kubernetes.io/name: tidewright
    app.kubernetes.io/instance: tidewright
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/component: metrics
spec:
  selector:
    app.kubernetes.io/name: tidewright
    app.kubernetes.io/instance: tidewright
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}

---
# Source: tidewright/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tidewright
  namespace: tidewright-system
  labels:
    app.kubernetes.io/name: tidewright
    app.kubernetes.io/instance: tidewright
    app.kubernetes.io/version: "0.1.0"
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: tidewright
      app.kubernetes.io/instance: tidewright
  template:
    metadata:
      labels:
        app.kubernetes.io/name: tidewright
        app.kubernetes.io/instance: tidewright
        app.kubernetes.io/version: "0.1.0"
    spec:
      serviceAccountName: tidewright
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: manager
          image: "tidewright:0.1.0"
          imagePullPolicy: IfNotPresent
          args:
            - --operator-namespace=tidewright-system
            - --log-level=info
            - --log-format=json
            - --health-probe-bind-address=:8081
            - --metrics-bind-address=:8080
            - --metrics-secure=false
            - --leader-elect=true
            - --leader-election-lease-duration=15s
            - --max-concurrent-reconciles=16
            - --deployer-download-max-resource-size=2Mi
            - --cache-dir=/var/cache/tidewright
            - --cache-size=1Gi
            - --enable-component=true
            - --enable-ocm-repository=true
            - --enable-ocm-component=true
            - --enable-ocm-resource=true
            - --enable-deployer=true
            - --enable-namespaced-deployer=true
            - --enable-replication=true
          ports:
            - {name: probes, containerPort: 8081}
            - {name: metrics, containerPort: 8080}
          livenessProbe:
            httpGet: {path: /healthz, port: probes}
            periodSeconds: 20
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: probes}
            periodSeconds: 10
            timeoutSeconds: 5
          resources:
            limits:
              memory: 1Gi
            requests:
              cpu: 100m
              memory: 128Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: scratch, mountPath: /tmp}
            - {name: downloads, mountPath: /var/cache/tidewright}
      volumes:
        # Renders put decrypted files here, which must not reach a disk.
        - name: scratch
          emptyDir: {medium: Memory}
        - name: downloads
          emptyDir: {}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: tidewright
              app.kubernetes.io/instance: tidewright
---
# Source: tidewright/templates/approval.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: tidewright-approver
  labels:
    app.kubernetes.io/name: tidewright
    app.kubernetes.io/instance: tidewright
    app.kubernetes.io/version: "0.1.0"
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [tidewright.dev], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [approvals]}
  validations:
    - expression: >-
        object.spec.approvedBy == (oldObject == null ? request.userInfo.username : oldObject.spec.approvedBy)
      messageExpression: "'spec.approvedBy must be your own name, ' + request.userInfo.username + ', and cannot be changed'"
---
# Source: tidewright/templates/approval.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: tidewright-approval
  labels:
    app.kubernetes.io/name: tidewright
    app.kubernetes.io/instance: tidewright
    app.kubernetes.io/version: "0.1.0"
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [core.cs.sap.com], apiVersions: ["*"], operations: [UPDATE], resources: [components]}
      - {apiGroups: [delivery.ocm.software], apiVersions: ["*"], operations: [UPDATE], resources: [namespaceddeployers, deployers]}
  matchConditions:
    - name: is-lowered
      expression: >-
        oldObject.?spec.?approval.orValue('Never') != 'Never' &&
        !(object.?spec.?approval.orValue('Never') in ['Always', string(oldObject.spec.approval)])
  validations:
    - expression: >-
        authorizer.group('tidewright.dev').resource('approvals')
        .namespace(object.metadata.?namespace.orValue('tidewright-system')).check('create').allowed()
      message: only someone who may approve plans may lower spec.approval
      reason: Forbidden
---
# Source: tidewright/templates/approval.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: tidewright-approver
  labels:
    app.kubernetes.io/name: tidewright
    app.kubernetes.io/instance: tidewright
    app.kubernetes.io/version: "0.1.0"
spec:
  policyName: tidewright-approver
  validationActions: [Deny]
---
# Source: tidewright/templates/approval.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: tidewright-approval
  labels:
    app.kubernetes.io/name: tidewright
    app.kubernetes.io/instance: tidewright
    app.kubernetes.io/version: "0.1.0"
spec:
  policyName: tidewright-approval
  validationActions: [Deny]
