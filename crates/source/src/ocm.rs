//! One resource of an OCM component version.

use tidewright_fetch::digest::fingerprint;
use tidewright_fetch::{Cache, LARGEST_DOWNLOAD, Result, bail, blocking, error};
use tidewright_ocm::{ComponentVersion, DigestSpec, Identity, Payload, Session};
use tidewright_render::{Files, SourceLimits};

use crate::content::{Content, Source};

pub struct OcmResource {
    pub session: Session,
    /// With whatever signatures are demanded of it checked.
    pub root: ComponentVersion,
    /// The references that lead to the component that holds the resource, outermost first.
    pub references: Vec<Identity>,
    /// `None` for the only one.
    pub selector: Option<Identity>,
    /// Whether content that the signature does not cover is an error, and not a warning.
    pub refuses_unverified: bool,
    pub lone_blob: LoneBlob,
}

/// How a resource is taken that is no archive.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LoneBlob {
    /// As a file that is named on the command line.
    File,
    /// As a directory with one file of manifests, which may be a template.
    Directory,
}

pub struct OcmPin {
    /// The component that holds the resource.
    pub holder: ComponentVersion,
    pub selector: Identity,
    /// Counts where the descriptor records none.
    pub digest: Option<DigestSpec>,
    /// Says so if the component is signed and the content is not. Whoever reports the content must pass it on.
    pub unverified: Option<String>,
}

impl OcmResource {
    /// The content as it is stored, which may have `limit` bytes.
    pub async fn download(&self, pin: &OcmPin, limit: Option<u64>) -> Result<Payload> {
        self.session.download_pinned(&pin.holder, &pin.selector, pin.digest.clone(), limit).await
    }
}

impl Source for OcmResource {
    type Pin = OcmPin;

    async fn resolve(&self) -> Result<OcmPin> {
        let holder = self.session.follow(&self.root, &self.references).await?;
        let selector = match (&self.selector, &holder.descriptor().resources[..]) {
            (Some(selector), _) => selector.clone(),
            (None, [only]) => only.identity(),
            (None, all) => {
                let names: Vec<_> = all.iter().map(|resource| &*resource.name).collect();
                bail!(NoSuchElement, "{holder} has the resources [{}]; choose one with --resource", names.join(", "));
            }
        };
        let unverified = holder.descriptor().resource(&selector).ok().filter(|it| holder.leaves_unverified(it));
        let unverified = unverified.map(|it| {
            format!("resource {:?} of {holder} is not verified: it has no digest, so no signature covers it", it.name)
        });
        match unverified {
            Some(refusal) if self.refuses_unverified => bail!(Signature, "{refusal}"),
            _ => Ok(OcmPin { holder, selector, digest: None, unverified }),
        }
    }

    async fn fetch(&self, pin: &OcmPin, unpacked: &Cache) -> Result<Content> {
        // Not skipped when the files are cached: it is what checks this caller's right to them.
        let (payload, lone_blob) = (self.download(pin, Some(LARGEST_DOWNLOAD)).await?, self.lone_blob);
        let kind = if lone_blob == LoneBlob::File { "ocm file" } else { "ocm directory" };
        let key = fingerprint([kind, &payload.digest].into_iter().chain(payload.parts.iter().map(|part| &*part.path)));
        let content = unpacked.get_or_load(key, blocking(move || unpack(&payload, lone_blob))).await?;
        // Only a directory or a chart takes values, and so has any use for them.
        let images = if content.path.is_empty() { Some(self.session.images(&pin.holder).await?) } else { None };
        Ok(Content { images, warnings: pin.unverified.iter().cloned().collect(), ..content })
    }
}

fn unpack(payload: &Payload, lone_blob: LoneBlob) -> Result<(Content, usize)> {
    let (mut entries, mut path) = (payload.unpack_with_links(Some(SourceLimits::default().bytes))?, String::new());
    let is_single = entries.len() == 1;
    for entry in &mut entries {
        let is_blob = payload.parts.iter().any(|part| part.path.trim_end_matches(".gz") == entry.path);
        match (lone_blob, &payload.parts[..]) {
            (LoneBlob::File, [part]) if is_single && part.path.starts_with(&entry.path) => path.clone_from(&entry.path),
            // A bare blob has the name of its resource, and would not be taken for manifests.
            (LoneBlob::Directory, _)
                if is_blob && !entry.path.ends_with(".yaml") && (is_single || !entry.path.contains('.')) =>
            {
                entry.path += ".yaml";
            }
            _ => {}
        }
    }
    let files = Files::from_entries(entries.into_iter().map(|entry| (entry.path, entry.content, entry.is_link)));
    let files = files.map_err(|cause| error!(Malformed, "{cause}"))?;
    let size = files.size();
    Ok((Content { files, path, ..Content::default() }, size))
}
