//! Repository names, tags and image references. All are checked here, before any becomes part of a request.

use std::sync::LazyLock;

use regex::Regex;

use crate::digest::Digest;
use crate::http::address::Host;
use crate::{Result, bail};

pub fn check_repository(path: &str) -> Result<()> {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new("^[A-Za-z0-9][A-Za-z0-9._-]*(/[A-Za-z0-9][A-Za-z0-9._-]*)*$").expect("the expression is a constant")
    });
    if !NAME.is_match(path) {
        bail!(
            InvalidInput,
            "a repository path is made of letters, digits, '.', '_' and '-', with '/' between its parts"
        );
    }
    Ok(())
}

pub fn check_tag(tag: &str) -> Result<()> {
    let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    if tag.is_empty() || tag.len() > 128 || tag.starts_with(['.', '-']) || !tag.bytes().all(allowed) {
        bail!(InvalidInput, "{tag:?} is not a valid tag");
    }
    Ok(())
}

/// `[scheme://][host/]repository[:tag][@digest]`
#[derive(Clone, Debug)]
pub struct ImageReference {
    pub host: Host,
    pub repository: String,
    pub tag: Option<String>,
    pub digest: Option<Digest>,
}

impl ImageReference {
    pub fn parse(text: &str) -> Result<Self> {
        let names_host =
            text.split_once('/').is_some_and(|(first, _)| first.contains(['.', ':']) || first == "localhost");
        let text = if names_host { text.to_owned() } else { format!("docker.io/{text}") };
        let (host, rest) = Host::split(&text)?;
        let (rest, digest) = rest.split_once('@').map_or((rest, None), |(rest, digest)| (rest, Some(digest)));
        let (repository, tag) = rest.split_once(':').map_or((rest, None), |(rest, tag)| (rest, Some(tag)));
        check_repository(repository)?;
        tag.map(check_tag).transpose()?;
        let official = if host.name == "docker.io" && !repository.contains('/') { "library/" } else { "" };
        Ok(Self {
            host,
            repository: format!("{official}{repository}"),
            tag: tag.map(Into::into),
            digest: digest.map(Digest::parse).transpose()?,
        })
    }

    /// The reference without its host and digest.
    pub fn name(&self) -> String {
        self.tag.as_ref().map_or_else(|| self.repository.clone(), |tag| format!("{}:{tag}", self.repository))
    }
}
