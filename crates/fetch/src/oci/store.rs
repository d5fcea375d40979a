//! One OCI repository behind the cache. All that comes out has been hashed against its address.

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures::future::BoxFuture;
use futures::{FutureExt, StreamExt, TryStreamExt};

use super::ctf::Ctf;
use super::layout::Layout;
use super::manifest::{MAX_MANIFEST_SIZE, Manifest, Pointer};
use super::reference::{check_repository, check_tag};
use super::registry::Registry;
use crate::cache::{Cache, Key};
use crate::digest::{Digest, fingerprint};
use crate::http::endpoint::Endpoint;
use crate::{ErrorKind, Result, bail, blocking, error};

/// How long a remembered tag is used without asking, which bounds how long a revoked login keeps its access.
const TAG_LIFETIME: Duration = Duration::from_secs(30 * 60);
/// How long a caller that could use a remembered tag waits for a newer answer.
const REVALIDATION_WAIT: Duration = Duration::from_secs(5);
/// Smaller blobs are copied through memory, so that a failed request can be repeated.
const STREAM_FROM: u64 = 4 << 20;
/// The bound for blobs that cannot be streamed, since one side is no registry.
const MAX_BUFFERED_COPY: u64 = 1 << 30;
const MAX_INDEX_DEPTH: usize = 8;
const PARALLEL_COPIES: usize = 4;

#[derive(Clone)]
pub enum Backend {
    Registry(Arc<Endpoint>),
    Ctf(Ctf),
    Layout(Arc<Layout>),
}

#[derive(Clone)]
pub struct Store {
    backend: Backend,
    repository: String,
    /// Starts every cache key. An entry is thus served only to the same login for the same repository, which is one
    /// that has fetched it.
    scope: Key,
    cache: Arc<Cache>,
}

impl Store {
    pub fn new(backend: Backend, repository: String, cache: Arc<Cache>) -> Result<Self> {
        check_repository(&repository)?;
        let reader = match &backend {
            Backend::Registry(endpoint) => endpoint.identity,
            Backend::Ctf(ctf) => fingerprint([ctf.path.as_os_str().as_encoded_bytes()]),
            Backend::Layout(_) => Key::default(),
        };
        Ok(Self { scope: fingerprint([&reader, repository.as_bytes()]), backend, repository, cache })
    }

    /// A layout is in memory already, and shares no cache.
    pub fn of_layout(layout: Layout) -> Result<Self> {
        Self::new(Backend::Layout(Arc::new(layout)), "layout".into(), Arc::new(Cache::new(0)))
    }

    fn key(&self, kind: &str, name: &str) -> Key {
        fingerprint([&self.scope, kind.as_bytes(), name.as_bytes()])
    }

    fn registry(&self) -> Option<Registry<'_>> {
        match &self.backend {
            Backend::Registry(endpoint) => Some(Registry { endpoint, repository: &self.repository }),
            Backend::Ctf(_) | Backend::Layout(_) => None,
        }
    }

    async fn in_ctf<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Ctf, &str) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let Backend::Ctf(ctf) = self.backend.clone() else {
            bail!(Unsupported, "an OCI layout in a blob is only read")
        };
        let repository = self.repository.clone();
        blocking(move || work(&ctf, &repository)).await
    }

    /// Caches something derived from the content with this digest.
    pub async fn derived<T: Clone + Send + Sync + 'static>(
        &self,
        kind: &str,
        digest: &Digest,
        load: impl Future<Output = Result<(T, usize)>> + Send,
    ) -> Result<T> {
        self.cache.get_or_load(self.key(kind, &digest.to_string()), load.boxed()).await
    }

    pub async fn tags(&self) -> Result<Vec<String>> {
        match self.registry() {
            Some(registry) => registry.tags().boxed().await,
            None => self.in_ctf(|ctf, repository| Ok(ctf.tags(repository)?.into_iter().map(|it| it.0).collect())).await,
        }
    }

    /// The manifests that name `digest` as their subject.
    pub async fn referrers(&self, digest: &Digest) -> Result<Vec<Pointer>> {
        if let Some(registry) = self.registry()
            && let Some(listed) = registry.referrers(digest).boxed().await?
        {
            return Ok(listed);
        }
        Ok(self.find(&digest.to_string().replace(':', "-")).await?.map(|index| index.manifests).unwrap_or_default())
    }

    /// What a tag points to now, if there is such a tag.
    pub async fn find(&self, tag: &str) -> Result<Option<Manifest>> {
        match self.resolve(tag).await {
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
            found => self.manifest(&found?).await.map(Some),
        }
    }

    pub fn remembers(&self, tag: &str) -> bool {
        self.cache.get::<(Digest, Instant)>(&self.key("tag", tag)).is_some()
    }

    /// Asks where a tag points now. A failure forgets nothing: the gateway of a registry that is down may say 404.
    pub async fn resolve(&self, tag: &str) -> Result<Digest> {
        check_tag(tag)?;
        let digest = self.look_up(tag).boxed().await?;
        self.cache.put(self.key("tag", tag), (digest.clone(), Instant::now()), 0);
        Ok(digest)
    }

    /// Where the tag pointed lately. During an outage the last answer stays good.
    pub async fn resolve_cached(&self, tag: &str) -> Result<Digest> {
        let key = self.key("tag", tag);
        let Some((digest, seen)) = self.cache.get::<(Digest, Instant)>(&key) else { return self.resolve(tag).await };
        if seen.elapsed() < TAG_LIFETIME {
            return Ok(digest);
        }
        self.cache.put(key, (digest.clone(), Instant::now()), 0);
        match tokio::time::timeout(REVALIDATION_WAIT, self.resolve(tag)).await {
            Ok(Err(cause)) if cause.kind() == ErrorKind::Unavailable => Ok(digest),
            Ok(outcome) => outcome.inspect_err(|_| self.cache.remove(&key)),
            Err(_) => Ok(digest),
        }
    }

    async fn look_up(&self, tag: &str) -> Result<Digest> {
        let Some(registry) = self.registry() else {
            let found = self.in_ctf(|ctf, repository| ctf.tags(repository)).await?.into_iter().rfind(|it| it.0 == tag);
            return found
                .map(|it| it.1)
                .ok_or_else(|| error!(NotFound, "the archive has no {}:{tag}", self.repository));
        };
        // Registries that ration pulls do not count a HEAD.
        if self.remembers(tag)
            && let Some(digest) = registry.peek(tag).await?
        {
            return Ok(digest);
        }
        let bytes = registry.manifest(tag).await?;
        let digest = Digest::of(&bytes);
        self.cache.put_download(self.key("manifest", &digest.to_string()), bytes).await;
        Ok(digest)
    }

    pub async fn manifest(&self, digest: &Digest) -> Result<Manifest> {
        let load = async {
            let bytes = match self.registry() {
                Some(registry) => registry.manifest(&digest.to_string()).await?,
                None => self.read_local(digest, MAX_MANIFEST_SIZE).await?,
            };
            digest.check(&bytes).map(|()| bytes)
        };
        Manifest::parse(
            self.cache.download(self.key("manifest", &digest.to_string()), load.boxed()).await?,
            digest.clone(),
        )
    }

    /// The caller has checked the declared size against its limit; no more than that is read.
    pub async fn blob(&self, blob: &Pointer) -> Result<Bytes> {
        let key = self.key(&format!("blob of {}", blob.size), &blob.digest.to_string());
        self.cache.download(key, self.blob_uncached(blob).boxed()).await
    }

    pub async fn blob_uncached(&self, blob: &Pointer) -> Result<Bytes> {
        let read = match self.registry() {
            Some(registry) => registry.blob(blob).boxed().await,
            None => self.read_local(&blob.digest, blob.size).await,
        };
        let wrong_size = || {
            error!(
                DigestMismatch,
                "digest mismatch: blob {} does not have its declared {} bytes", blob.digest, blob.size
            )
        };
        let bytes = read.map_err(|cause| if cause.kind() == ErrorKind::TooLarge { wrong_size() } else { cause })?;
        blob.digest.check(&bytes)?;
        if bytes.len() as u64 == blob.size { Ok(bytes) } else { Err(wrong_size()) }
    }

    async fn read_local(&self, digest: &Digest, limit: u64) -> Result<Bytes> {
        let digest = digest.clone();
        match &self.backend {
            Backend::Layout(layout) => layout.blob(&digest),
            Backend::Registry(_) | Backend::Ctf(_) => self.in_ctf(move |ctf, _| ctf.blob(&digest, limit)).await,
        }
    }

    async fn has(&self, kind: &str, digest: &Digest) -> Result<bool> {
        match self.registry() {
            Some(registry) => registry.has(kind, digest).boxed().await,
            None => Ok(false),
        }
    }

    pub async fn put_blob(&self, digest: &Digest, content: Bytes) -> Result<()> {
        if self.has("blobs", digest).await? { Ok(()) } else { self.write_blob(digest.clone(), content).await }
    }

    async fn write_blob(&self, digest: Digest, content: Bytes) -> Result<()> {
        match self.registry() {
            Some(registry) => registry.put_blob(&digest, content).boxed().await,
            None => self.in_ctf(move |ctf, _| ctf.put_blob(&digest, &content)).await,
        }
    }

    /// Writes a manifest whose content is there already. A tag that points to it is left alone.
    pub async fn put_manifest(&self, manifest: &Manifest, tag: Option<&str>) -> Result<()> {
        tag.map(check_tag).transpose()?;
        let pointer = manifest.pointer.clone();
        match (self.registry(), tag) {
            (Some(registry), None) => registry.put_manifest(&pointer.digest.to_string(), manifest).boxed().await?,
            (Some(registry), Some(tag)) => {
                if registry.peek(tag).boxed().await.ok().flatten() != Some(pointer.digest) {
                    registry.put_manifest(tag, manifest).boxed().await?;
                }
            }
            (None, _) => {
                self.write_blob(pointer.digest.clone(), manifest.bytes.clone()).await?;
                if let Some(tag) = tag.map(str::to_owned) {
                    self.in_ctf(move |ctf, repository| ctf.put_tag(repository, &tag, &pointer)).await?;
                }
            }
        }
        if let Some(tag) = tag {
            self.cache.remove(&self.key("tag", tag));
        }
        Ok(())
    }

    pub async fn copy_blobs(&self, source: &Store, mut blobs: Vec<Pointer>) -> Result<()> {
        let mut seen = std::collections::HashSet::new();
        // Foreign layers are not in the registry, and may not be redistributed.
        let is_foreign =
            |blob: &Pointer| blob.media_type.contains(".foreign.") || blob.media_type.contains(".nondistributable.");
        blobs.retain(|blob| !is_foreign(blob) && seen.insert(blob.digest.clone()));
        let copies: Vec<_> = blobs.into_iter().map(|blob| self.copy_blob(source, blob)).collect();
        futures::stream::iter(copies).buffer_unordered(PARALLEL_COPIES).try_collect().await
    }

    async fn copy_blob(&self, source: &Store, blob: Pointer) -> Result<()> {
        if self.has("blobs", &blob.digest).await? {
            return Ok(());
        }
        match (self.registry(), source.registry()) {
            (Some(to), Some(from)) if blob.size >= STREAM_FROM => to.stream_blob(from, &blob).boxed().await,
            _ if blob.size > MAX_BUFFERED_COPY => {
                bail!(TooLarge, "blob {} has more than {MAX_BUFFERED_COPY} bytes, the limit for archives", blob.digest)
            }
            _ => self.write_blob(blob.digest.clone(), source.blob_uncached(&blob).await?).await,
        }
    }

    /// Copies a manifest, byte for byte, after all that it points to.
    pub async fn copy(&self, source: &Store, manifest: &Manifest, tag: Option<&str>) -> Result<()> {
        self.copy_at_depth(source, manifest, tag, 0).await
    }

    fn copy_at_depth<'a>(
        &'a self,
        source: &'a Store,
        manifest: &'a Manifest,
        tag: Option<&'a str>,
        depth: usize,
    ) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            if depth > MAX_INDEX_DEPTH {
                bail!(TooLarge, "indexes are nested more than {MAX_INDEX_DEPTH} deep");
            }
            let present = self.has("manifests", &manifest.pointer.digest).await?;
            if !present {
                let mut blobs: Vec<_> = manifest.config.iter().chain(&manifest.layers).cloned().collect();
                for entry in &manifest.manifests {
                    if entry.is_manifest() {
                        self.copy_at_depth(source, &source.manifest(&entry.digest).await?, None, depth + 1).await?;
                    } else {
                        blobs.push(entry.clone());
                    }
                }
                self.copy_blobs(source, blobs).await?;
            }
            if present && tag.is_none() { Ok(()) } else { self.put_manifest(manifest, tag).await }
        })
    }
}
