//! Fetching and verifying component versions.

pub(crate) mod stored;
mod versions;

use std::fmt;
use std::sync::Arc;

use stored::Stored;

use tidewright_fetch::oci::Store;
use tidewright_fetch::{ErrorKind, Result, bail, error};

use crate::descriptor::{Descriptor, Identity, Reference};
use crate::digest_spec::DigestSpec;
use crate::repository::{RepositorySpec, version_tag};
use crate::session::Session;
use crate::signature::Verification;

/// A fetched descriptor, with the way to its local blobs. It is cheap to clone.
#[derive(Clone)]
pub struct ComponentVersion {
    pub(crate) stored: Arc<Stored>,
    pub(crate) store: Store,
    repository: RepositorySpec,
    verified: bool,
}

impl ComponentVersion {
    pub fn descriptor(&self) -> &Descriptor {
        &self.stored.descriptor
    }

    /// SHA-256 under `jsonNormalisation/v4alpha1`, whether or not it is signed.
    pub fn digest(&self) -> &DigestSpec {
        &self.stored.digest
    }

    /// Whether a checked signature covers it, directly or through the digests of references.
    pub fn is_verified(&self) -> bool {
        self.verified
    }

    /// Where it was found, which a resolver may have chosen.
    pub fn repository(&self) -> &RepositorySpec {
        &self.repository
    }
}

impl fmt::Display for ComponentVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.descriptor().name, self.descriptor().version)
    }
}

impl fmt::Debug for ComponentVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self} in {}", self.repository)
    }
}

impl Session {
    /// Fetches what the repository holds now, and checks `verify` and the signatures that the configuration demands.
    /// An unchanged version costs one request.
    pub async fn component(&self, name: &str, version: &str, verify: &[Verification]) -> Result<ComponentVersion> {
        let found = self.fetch(name, version).await.and_then(|found| self.check_signatures(found, verify));
        found.map_err(|cause| cause.within(format_args!("component {name}:{version}")))
    }

    /// As [`Session::component`], but makes no request if this login has fetched the version before and that copy
    /// passes. It therefore works during an outage. If `digest` is given, the result must have it.
    pub async fn component_cached(
        &self,
        name: &str,
        version: &str,
        digest: Option<&DigestSpec>,
        verify: &[Verification],
    ) -> Result<ComponentVersion> {
        self.fetch_checked(name, version, |found| {
            digest.map(|digest| found.require_digest(digest)).transpose()?;
            self.check_signatures(found, verify)
        })
        .await
    }

    /// Follows references from `root`, outermost first, and checks each child against the digest its parent records.
    /// Children are cached as by [`Session::component_cached`].
    pub async fn follow(&self, root: &ComponentVersion, path: &[Identity]) -> Result<ComponentVersion> {
        let mut current = root.clone();
        for step in path {
            current = self.child(&current, current.descriptor().reference(step)?).await?;
        }
        Ok(current)
    }

    pub(crate) async fn child(&self, parent: &ComponentVersion, reference: &Reference) -> Result<ComponentVersion> {
        let digest = reference.digest.as_ref().filter(|digest| digest.is_complete());
        if parent.verified && digest.is_none() {
            bail!(Signature, "reference {:?} of {parent} has no digest, so no signature covers it", reference.name);
        }
        let child = self.fetch_checked(&reference.component_name, &reference.version, |found| {
            digest.map(|digest| found.require_digest(digest)).transpose()?;
            Ok(ComponentVersion { verified: parent.verified, ..found })
        });
        child.await.map_err(|cause| cause.within(format_args!("reference {:?} of {parent}", reference.name)))
    }

    fn check_signatures(&self, found: ComponentVersion, verify: &[Verification]) -> Result<ComponentVersion> {
        let demanded = &self.config.signatures;
        verify.iter().try_for_each(|wanted| found.descriptor().verify(wanted))?;
        for name in demanded {
            found.descriptor().verify_with(name, |padding| self.config.credentials.public_key(name, padding))?;
        }
        Ok(ComponentVersion { verified: !(verify.is_empty() && demanded.is_empty()), ..found })
    }

    /// Tries the remembered copy, and asks the repository only if there is none or it fails `check`.
    async fn fetch_checked(
        &self,
        name: &str,
        version: &str,
        check: impl Fn(ComponentVersion) -> Result<ComponentVersion>,
    ) -> Result<ComponentVersion> {
        if let Ok(Some(found)) = self.remembered(name, version).await
            && let Ok(checked) = check(found)
        {
            return Ok(checked);
        }
        let found = self.fetch(name, version).await.and_then(check);
        found.map_err(|cause| cause.within(format_args!("component {name}:{version}")))
    }

    fn route(&self, name: &str, version: Option<&str>) -> Vec<&RepositorySpec> {
        self.config.resolvers.route(&self.repository, name, version)
    }

    async fn remembered(&self, name: &str, version: &str) -> Result<Option<ComponentVersion>> {
        let tag = version_tag(version);
        for repository in self.route(name, Some(version)) {
            let store = self.component_store(repository, name).await?;
            if store.remembers(&tag) {
                let stored = Stored::load(&store, &store.resolve_cached(&tag).await?).await?;
                return ComponentVersion::new(stored, store, repository, name, version).map(Some);
            }
        }
        Ok(None)
    }

    async fn fetch(&self, name: &str, version: &str) -> Result<ComponentVersion> {
        let route = self.route(name, Some(version));
        for &repository in &route {
            let store = self.component_store(repository, name).await?;
            match store.resolve(&version_tag(version)).await {
                Err(cause) if cause.kind() == ErrorKind::NotFound => {}
                digest => {
                    return ComponentVersion::new(
                        Stored::load(&store, &digest?).await?,
                        store,
                        repository,
                        name,
                        version,
                    );
                }
            }
        }
        Err(error!(NotFound, "not found in {}", list(&route)))
    }
}

impl ComponentVersion {
    fn new(stored: Arc<Stored>, store: Store, repository: &RepositorySpec, name: &str, version: &str) -> Result<Self> {
        let found = Self { stored, store, repository: repository.clone(), verified: false };
        // Tags are not signed: an old or foreign descriptor with a valid signature could be put under any of them.
        if found.descriptor().name != name || found.descriptor().version != version {
            bail!(Malformed, "its tag holds the descriptor of {found}");
        }
        Ok(found)
    }

    fn require_digest(&self, expected: &DigestSpec) -> Result<()> {
        if expected == self.digest() { Ok(()) } else { self.descriptor().check_digest(expected) }
    }
}

fn list(route: &[&RepositorySpec]) -> String {
    route.iter().map(ToString::to_string).collect::<Vec<_>>().join(" or ")
}
