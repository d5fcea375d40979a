use bytes::Bytes;
use futures::{FutureExt, StreamExt, TryStreamExt};

use super::layout::Layout;
use super::manifest::{Manifest, Pointer};
use super::store::Store;
use crate::archive::{self, File, MAX_FILES, Opened};
use crate::digest::Digest;
use crate::{Result, bail};

const PARALLEL_LAYERS: usize = 4;

/// The content of a blob or an artifact.
#[derive(Clone, Debug)]
pub struct Payload {
    /// `sha256:<hex>` of the blob, or of the manifest of an OCI artifact. Equal digests mean equal content.
    pub digest: String,
    /// The blob under its name, or the layers of the artifact under their titles, as stored.
    pub parts: Vec<File>,
}

impl Payload {
    /// A payload from bytes at hand.
    pub fn from_bytes(name: &str, content: Bytes) -> Self {
        Self::of_blob(&Digest::of(&content), name, content)
    }

    pub fn of_blob(digest: &Digest, name: &str, content: Bytes) -> Self {
        let path = archive::clean_path(name).unwrap_or_else(|_| "blob".into());
        Self { digest: digest.to_string(), parts: vec![File::new(path, content)] }
    }

    /// Downloads the layers of a manifest, which may have `limit` bytes together.
    pub async fn of_artifact(store: &Store, digest: &Digest, limit: u64) -> Result<Self> {
        let mut manifest = store.manifest(digest).await?;
        if let Some(only) = sole_entry(&manifest)? {
            manifest = store.manifest(&only).await?;
        }
        let layers = content_layers(&manifest)?;
        check_size(layers.iter().fold(0, |sum, (_, layer)| layer.size.saturating_add(sum)), limit)?;
        let mut downloads = Vec::new();
        for (path, layer) in layers {
            downloads.push(async move { store.blob(layer).await.map(|content| File::new(path, content)) }.boxed());
        }
        let parts = futures::stream::iter(downloads).buffered(PARALLEL_LAYERS).try_collect().await?;
        Ok(Self { digest: digest.to_string(), parts })
    }

    /// The files inside, whether the payload is plain, gzip, tar, both, a chart or an OCI layout.
    ///
    /// They come in the order stored; of two with one path, the later replaces the earlier. Together they may have
    /// `limit` bytes. This is CPU work in proportion to their size.
    pub fn unpack(&self, limit: Option<u64>) -> Result<Vec<File>> {
        let files = self.unpack_with_links(limit)?;
        // Skipping a link would silently drop manifests, and their objects would be pruned.
        if let Some(link) = files.iter().find(|file| file.is_link) {
            bail!(Unsupported, "{:?} in the archive is a symbolic link", link.path);
        }
        Ok(files)
    }

    /// As [`Self::unpack`], for a caller that follows links.
    pub fn unpack_with_links(&self, limit: Option<u64>) -> Result<Vec<File>> {
        let mut files = Vec::new();
        unpack_into(&mut files, &self.parts, limit.unwrap_or(u64::MAX), true)?;
        let mut seen = std::collections::HashSet::new();
        files.reverse();
        files.retain(|file| seen.insert(file.path.clone()));
        files.reverse();
        Ok(files)
    }
}

fn unpack_into(files: &mut Vec<File>, parts: &[File], limit: u64, open_layouts: bool) -> Result<()> {
    for part in parts {
        match archive::open(&part.content, limit - archive::total_size(files))? {
            Opened::Plain(content) => {
                files.push(File::new(part.path.strip_suffix(".gz").unwrap_or(&part.path).into(), content));
            }
            Opened::Archive(entries) => match Layout::from_files(&entries).filter(|_| open_layouts) {
                Some(layout) => unpack_into(files, &layout_parts(&layout)?, limit, false)?,
                None => files.extend(entries),
            },
        }
        if files.len() > MAX_FILES {
            bail!(TooLarge, "the content has more than {MAX_FILES} files");
        }
    }
    Ok(())
}

fn layout_parts(layout: &Layout) -> Result<Vec<File>> {
    let read = |digest: &Digest| Manifest::parse(layout.blob(digest)?, digest.clone());
    let mut manifest = read(&layout.main()?)?;
    if let Some(only) = sole_entry(&manifest)? {
        manifest = read(&only)?;
    }
    let layers = content_layers(&manifest)?.into_iter();
    layers.map(|(path, layer)| Ok(File::new(path, layout.blob(&layer.digest)?))).collect()
}

pub fn check_size(size: u64, limit: u64) -> Result<()> {
    if size > limit {
        bail!(TooLarge, "its size of {size} bytes exceeds the limit of {limit}");
    }
    Ok(())
}

/// The one manifest of an index, or nothing if this is no index.
fn sole_entry(manifest: &Manifest) -> Result<Option<Digest>> {
    match &manifest.manifests[..] {
        [] => Ok(None),
        [only] => Ok(Some(only.digest.clone())),
        several => bail!(Unsupported, "the artifact is an index of {} manifests, not one payload", several.len()),
    }
}

/// The layers with a name for each, without a chart's provenance file.
fn content_layers(manifest: &Manifest) -> Result<Vec<(String, &Pointer)>> {
    const MAX_LAYERS: usize = 1000;
    if !manifest.manifests.is_empty() {
        bail!(Unsupported, "the artifact is an index of indexes, not one payload");
    }
    // The access is not signed, so a signed JSON blob could be served as a manifest without layers.
    if manifest.config.is_none() {
        bail!(Malformed, "the artifact's manifest has no config, so it is no OCI manifest");
    }
    if manifest.layers.len() > MAX_LAYERS {
        bail!(TooLarge, "the artifact has more than {MAX_LAYERS} layers");
    }
    let layers = manifest.layers.iter().filter(|layer| !layer.media_type.contains("helm.chart.provenance"));
    let named = layers.enumerate().map(|(index, layer)| {
        let title = layer.annotations.as_ref().and_then(|it| it.get("org.opencontainers.image.title"));
        (title.and_then(|it| archive::clean_path(it).ok()).unwrap_or_else(|| format!("layer-{index}")), layer)
    });
    Ok(named.collect())
}
