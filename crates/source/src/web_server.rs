//! An archive on a web server, whose headers tell when it changes.

use http::{HeaderName, Method};
use tidewright_api::core::{Artifact, HttpRepository};
use tidewright_fetch::{Cache, Request, Result, error, parse_url, printable};

use crate::access::Access;
use crate::archive::{Archive, hasher_for};
use crate::content::{Content, Source};

pub struct WebServer<'a> {
    pub access: &'a Access,
    pub repository: &'a HttpRepository,
}

impl WebServer<'_> {
    fn digest_header(&self) -> &str {
        if self.repository.digest_header.is_empty() { "etag" } else { &self.repository.digest_header }
    }
}

impl Source for WebServer<'_> {
    /// Its URL is where the server sent us, whose query may be a secret signature.
    type Pin = Artifact;

    async fn resolve(&self) -> Result<Artifact> {
        let HttpRepository { url: written, revision_header, .. } = self.repository;
        let parse = |name: &str| {
            name.parse::<HeaderName>().map_err(|_| error!(InvalidInput, "{name:?} is not the name of a header"))
        };
        let for_digest = parse(self.digest_header())?;
        let for_revision = if revision_header.is_empty() { for_digest.clone() } else { parse(revision_header)? };
        let request =
            Request { method: Method::HEAD, final_header: Some(for_digest.clone()), ..Request::get(written)? };
        let reply = self.access.endpoint(&request.url)?.ask(&request).await?;
        let header = |name: HeaderName| {
            let value = reply.headers.get(&name).filter(|value| !value.is_empty());
            let value = value.map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned());
            value.ok_or_else(|| error!(Malformed, "{} answered without the header {name}", printable(&reply.url)))
        };
        // Stored digests cover the URL as it is written, not as it is normalised.
        let moved_to = Some(reply.redirect()?.unwrap_or_else(|| reply.url.clone())).filter(|url| *url != request.url);
        let url = moved_to.map_or_else(|| written.clone(), String::from);
        Ok(Artifact { url, digest: header(for_digest)?, revision: header(for_revision)? })
    }

    async fn fetch(&self, artifact: &Artifact, unpacked: &Cache) -> Result<Content> {
        let (header, written) = (self.digest_header(), &self.repository.url);
        let checksum = checksum(header, &artifact.digest);
        // Another server that we were sent on to has its own idea of that header.
        let digest_header = Some(header).filter(|_| checksum.is_none() && artifact.url == *written);
        let endpoint = self.access.endpoint(&parse_url(written)?)?;
        Archive { artifact, reached_from: Some(written), checksum, digest_header }.fetch(&endpoint, unpacked).await
    }
}

/// Most ETags are no hash of the bytes even if they look like one, so the value or the header has to say that it is.
fn checksum(header: &str, digest: &str) -> Option<String> {
    let (header, digest) = (header.to_ascii_lowercase(), digest.trim_matches('"'));
    let named = ["sha256", "sha384", "sha512"].into_iter().find(|algorithm| header.contains(algorithm));
    let named = named.filter(|_| digest.bytes().all(|byte| byte.is_ascii_hexdigit()));
    named.map(|algorithm| format!("{algorithm}:{digest}")).or_else(|| hasher_for(digest).map(|_| digest.to_owned()))
}
