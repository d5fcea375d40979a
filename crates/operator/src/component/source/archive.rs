//! Downloads, checks and unpacks an archive, once for all Components that use it.

use http::{HeaderMap, Method};
use sha2::{Digest, Sha256, Sha384, Sha512};
use tidewright_api::core::Artifact;
use tidewright_ocm::{Answer, Web};
use tidewright_render::{Files, SourceLimits};

use super::Content;
use crate::component::services::Services;

pub const LARGEST_DOWNLOAD: u64 = 100 << 20;
const MOST_REDIRECTS: usize = 10;

/// Who chose an address.
#[derive(Clone, Copy, PartialEq)]
pub enum ChosenBy {
    Tenant,
    /// Another controller. It needs no place among the allowed hosts, though where it redirects to does.
    Controller,
}

/// Follows redirects up to the first answer that `is_final` accepts, and gives it with its URL.
pub async fn follow(
    services: &Services,
    method: Method,
    (url, chosen_by): (&str, ChosenBy),
    is_final: impl Fn(&HeaderMap) -> bool,
) -> Result<(String, Answer), String> {
    let mut url = url.to_owned();
    for redirects in 0..=MOST_REDIRECTS {
        let (host, port) = Web::address(&url)?;
        if redirects > 0 || chosen_by == ChosenBy::Tenant {
            services.tenancy.check_host(&host, port)?;
        }
        let answer = services.web.request(method.clone(), &url, LARGEST_DOWNLOAD).await?;
        if answer.status.as_u16() >= 400 {
            return Err(format!("{} answered {}", Web::printable(&url), answer.status));
        }
        match &answer.location {
            Some(next) if url.starts_with("https:") && !next.starts_with("https:") => {
                return Err(format!("{} redirects to an address without TLS", Web::printable(&url)));
            }
            Some(next) if !is_final(&answer.headers) => url.clone_from(next),
            _ => return Ok((url, answer)),
        }
    }
    Err(format!("{} is one of more than {MOST_REDIRECTS} redirects", Web::printable(&url)))
}

pub struct Download<'a> {
    pub artifact: &'a Artifact,
    /// The artifact's URL, with any query that is left out there.
    pub address: &'a str,
    /// What the owner named. Another source that leads to the same place may lack the right to it.
    pub source: &'a str,
    pub chosen_by: ChosenBy,
    /// `algorithm:hex`, if the artifact's digest is a hash of its bytes.
    pub checksum: Option<String>,
    /// A header that, if the download has it, must still hold the artifact's digest.
    pub digest_header: Option<&'a str>,
}

impl Download<'_> {
    pub async fn fetch(&self, services: &Services) -> Result<Content, String> {
        let Artifact { url, digest, .. } = self.artifact;
        // All that decides whether a download is accepted, so that a lax check never vouches for a strict one.
        let trust = if self.chosen_by == ChosenBy::Tenant { "tenant" } else { "controller" };
        let key =
            [self.source, url, digest, trust, self.checksum.as_deref().unwrap_or(""), self.digest_header.unwrap_or("")];
        let files = services.web.cached(&key, self.load(services)).await?;
        let unchecked = self.checksum.iter().filter(|checksum| hasher_for(checksum).is_none());
        let warnings =
            unchecked.map(|checksum| format!("the archive was not checked against {checksum}: unknown algorithm"));
        Ok(Content { files, warnings: warnings.collect(), images: None })
    }

    async fn load(&self, services: &Services) -> Result<(Files, usize), String> {
        let (_, answer) = follow(services, Method::GET, (self.address, self.chosen_by), |_| false).await?;
        let fail = |cause: String| format!("{}: {cause}", Web::printable(&self.artifact.url));
        if answer.status != 200 {
            return Err(fail(format!("expected the status 200, and got {}", answer.status)));
        }
        let digest = self.digest_header.and_then(|name| answer.headers.get(name));
        if digest.is_some_and(|digest| digest.as_bytes() != self.artifact.digest.as_bytes()) {
            return Err(fail(format!("the archive no longer has the digest {}", self.artifact.digest)));
        }
        let checksum = self.checksum.clone();
        let unpack = tokio::task::spawn_blocking(move || {
            checksum.iter().try_for_each(|checksum| verify(checksum, &answer.body))?;
            Files::from_archive(&answer.body, SourceLimits::default()).map_err(|error| error.message)
        });
        let files = unpack.await.map_err(|error| fail(error.to_string()))?.map_err(fail)?;
        let size = files.size();
        Ok((files, size))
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

fn verify(checksum: &str, bytes: &[u8]) -> Result<(), String> {
    match hasher_for(checksum).map(|hash| hash(bytes)) {
        Some(actual) if !actual.eq_ignore_ascii_case(checksum) => {
            Err(format!("digest mismatch: expected {checksum}, but the archive has {actual}"))
        }
        _ => Ok(()),
    }
}
