//! An archive on a web server, whose headers tell when it changes.

use http::{HeaderName, Method};
use tidewright_api::core::{Artifact, HttpRepository};
use tidewright_ocm::Web;

use super::archive::{ChosenBy, Download, follow, hasher_for};
use super::{Content, Offer};
use crate::component::services::Services;

fn digest_header(repository: &HttpRepository) -> &str {
    if repository.digest_header.is_empty() { "etag" } else { &repository.digest_header }
}

/// Asks the server what it offers.
pub async fn ask(repository: &HttpRepository, services: &Services) -> Result<Artifact, String> {
    let for_digest = digest_header(repository);
    let for_revision = if repository.revision_header.is_empty() { for_digest } else { &repository.revision_header };
    let asked = async {
        if let Some(name) = [for_digest, for_revision].iter().find(|name| name.parse::<HeaderName>().is_err()) {
            return Err(format!("{name:?} is not the name of a header"));
        }
        let start = (repository.url.as_str(), ChosenBy::Tenant);
        let (url, answer) = follow(services, Method::HEAD, start, |headers| headers.contains_key(for_digest)).await?;
        let header = |name: &str| {
            let value = answer.headers.get(name).filter(|value| !value.is_empty());
            let value = value.ok_or_else(|| format!("{} answered without the header {name}", Web::printable(&url)));
            value.map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned())
        };
        let (digest, revision) = (header(for_digest)?, header(for_revision)?);
        Ok(Artifact { url: answer.location.unwrap_or(url), digest, revision })
    };
    asked.await.map_err(|cause| format!("spec.sourceRef.httpRepository: {cause}"))
}

pub async fn fetch(repository: &HttpRepository, offer: &Offer, services: &Services) -> Result<Content, String> {
    let artifact = &offer.artifact();
    let address = offer.address.as_ref().unwrap_or(&artifact.url);
    let header = digest_header(repository);
    let checksum = checksum(header, &artifact.digest);
    // Another server that we were sent on to has its own idea of that header.
    let digest_header = Some(header).filter(|_| checksum.is_none() && *address == repository.url);
    Download { artifact, address, source: &repository.url, chosen_by: ChosenBy::Tenant, checksum, digest_header }
        .fetch(services)
        .await
}

/// Most ETags are no hash of the bytes even if they look like one, so the value or the header has to say that it is.
fn checksum(header: &str, digest: &str) -> Option<String> {
    let (header, digest) = (header.to_ascii_lowercase(), digest.trim_matches('"'));
    let named = ["sha256", "sha384", "sha512"].into_iter().find(|algorithm| header.contains(algorithm));
    let named = named.filter(|_| digest.bytes().all(|byte| byte.is_ascii_hexdigit()));
    named.map(|algorithm| format!("{algorithm}:{digest}")).or_else(|| hasher_for(digest).map(|_| digest.to_owned()))
}
