//! Downloads, checks and unpacks an archive, once for all who use it.

use sha2::{Digest, Sha256, Sha384, Sha512};
use tidewright_api::core::Artifact;
use tidewright_fetch::digest::fingerprint;
use tidewright_fetch::{Cache, Client, Endpoint, Request, Result, bail, blocking, error, parse_url, printable};
use tidewright_render::{Files, SourceLimits};

use crate::content::Content;

/// An archive that another controller serves, and whose digest is a hash of its bytes.
pub async fn fetch_artifact(client: &Client, artifact: &Artifact, unpacked: &Cache) -> Result<Content> {
    let checksum = Some(artifact.digest.clone());
    let endpoint = Endpoint::new(client, parse_url(&artifact.url)?, Default::default(), &Default::default())?;
    Archive { artifact, reached_from: None, checksum, digest_header: None }.fetch(&endpoint, unpacked).await
}

pub struct Archive<'a> {
    pub artifact: &'a Artifact,
    /// The URL that a tenant named, if one did. Another that leads to the same place may lack the right to it.
    pub reached_from: Option<&'a str>,
    /// `algorithm:hex`, if the artifact's digest is a hash of its bytes.
    pub checksum: Option<String>,
    /// A header that, if the download has it, must still hold the artifact's digest.
    pub digest_header: Option<&'a str>,
}

impl Archive<'_> {
    pub async fn fetch(&self, endpoint: &Endpoint, unpacked: &Cache) -> Result<Content> {
        let Artifact { url, digest, .. } = self.artifact;
        // The query that a redirect adds may differ from answer to answer.
        let place = self.reached_from.map_or_else(|| url.clone(), |_| printable(url));
        // All that decides whether a download is accepted, so that a lax check never vouches for a strict one.
        let key = [self.reached_from, Some(&place), Some(digest), self.checksum.as_deref(), self.digest_header];
        let key = fingerprint([endpoint.identity, fingerprint(key.map(Option::unwrap_or_default))]);
        let files = unpacked.get_or_load(key, self.load(endpoint)).await?;
        let unchecked = self.checksum.iter().filter(|checksum| hasher_for(checksum).is_none());
        let warnings =
            unchecked.map(|checksum| format!("the archive was not checked against {checksum}: unknown algorithm"));
        Ok(Content { files, warnings: warnings.collect(), ..Content::default() })
    }

    async fn load(&self, endpoint: &Endpoint) -> Result<(Files, usize)> {
        let (Artifact { url, digest, .. }, checksum) = (self.artifact, self.checksum.clone());
        let request = Request { is_vouched_for: self.reached_from.is_none(), ..Request::get(url)? };
        let reply = endpoint.download(&request).await?;
        if self.digest_header.and_then(|name| reply.headers.get(name)).is_some_and(|sent| sent != digest) {
            bail!(DigestMismatch, "{}: the archive no longer has the digest {digest}", printable(url));
        }
        let open = move || {
            checksum.iter().try_for_each(|checksum| verify(checksum, &reply.body))?;
            unpack(&reply.body)
        };
        let files = blocking(open).await.map_err(|cause| cause.within(printable(url)))?;
        Ok((files.clone(), files.size()))
    }
}

pub fn unpack(archive: &[u8]) -> Result<Files> {
    Files::from_archive(archive, SourceLimits::default()).map_err(of_render)
}

pub fn of_render(cause: tidewright_render::Error) -> tidewright_fetch::Error {
    match cause.kind {
        tidewright_render::ErrorKind::Limit => error!(TooLarge, "{cause}"),
        _ => error!(Malformed, "{cause}"),
    }
}

type Hasher = fn(&[u8]) -> String;

pub fn hasher_for(checksum: &str) -> Option<Hasher> {
    match checksum.split_once(':')?.0 {
        "sha256" => Some(|bytes| format!("sha256:{:x}", Sha256::digest(bytes))),
        "sha384" => Some(|bytes| format!("sha384:{:x}", Sha384::digest(bytes))),
        "sha512" => Some(|bytes| format!("sha512:{:x}", Sha512::digest(bytes))),
        _ => None,
    }
}

fn verify(checksum: &str, bytes: &[u8]) -> Result<()> {
    match hasher_for(checksum).map(|hash| hash(bytes)) {
        Some(actual) if !actual.eq_ignore_ascii_case(checksum) => {
            Err(error!(DigestMismatch, "digest mismatch: expected {checksum}, but the archive has {actual}"))
        }
        _ => Ok(()),
    }
}
