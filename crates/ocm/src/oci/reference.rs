//! Hosts, image references and URLs. All are checked here, before any becomes part of a request.

use std::fmt;
use std::sync::LazyLock;

use regex::Regex;

use crate::digest::Digest;
use crate::error::{Result, bail, error};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Host {
    /// Empty unless one was written.
    pub scheme: String,
    pub name: String,
    pub port: Option<u16>,
}

impl Host {
    /// Splits `[scheme://]host[:port][/path]`. Errors do not quote the text, which may hold a password.
    pub fn split(text: &str) -> Result<(Self, &str)> {
        let (scheme, rest) = text.split_once("://").unwrap_or(("", text));
        if !matches!(scheme, "" | "http" | "https" | "oci") {
            bail!(InvalidInput, "the scheme must be http, https or oci");
        }
        let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
        if authority.contains('@') {
            bail!(InvalidInput, "credentials belong in the configuration, not in an address");
        }
        let (name, port) = match authority.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')) {
            Some((name, port)) => (name, Some(port.parse().map_err(|_| error!(InvalidInput, "invalid port"))?)),
            None => (authority, None),
        };
        let is_ipv6 = name
            .strip_prefix('[')
            .and_then(|it| it.strip_suffix(']'))
            .is_some_and(|it| it.parse::<std::net::Ipv6Addr>().is_ok());
        if !is_ipv6 && (name.is_empty() || !name.bytes().all(|b| b.is_ascii_alphanumeric() || b".-_".contains(&b))) {
            bail!(InvalidInput, "invalid host name");
        }
        Ok((Self { scheme: scheme.into(), name: name.to_ascii_lowercase(), port }, path))
    }

    pub fn authority(&self) -> String {
        self.port.map_or_else(|| self.name.clone(), |port| format!("{}:{port}", self.name))
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.scheme == "http" { "http://" } else { "" }, self.authority())
    }
}

pub(crate) fn check_repository(path: &str) -> Result<()> {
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

pub(crate) fn check_tag(tag: &str) -> Result<()> {
    let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    if tag.is_empty() || tag.len() > 128 || tag.starts_with(['.', '-']) || !tag.bytes().all(allowed) {
        bail!(InvalidInput, "{tag:?} is not a valid tag");
    }
    Ok(())
}

/// `[scheme://][host/]repository[:tag][@digest]`
#[derive(Clone, Debug)]
pub(crate) struct ImageReference {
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

/// Resolves a link against the absolute URL where it was found.
pub(crate) fn resolve_url(base: &str, link: &str) -> String {
    let base = base.split(['?', '#']).next().unwrap_or_default();
    let (scheme, rest) = base.split_once("://").unwrap_or_default();
    let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
    if link.split_once("://").is_some_and(|(scheme, _)| scheme.bytes().all(|byte| byte.is_ascii_alphabetic())) {
        link.into()
    } else if link.starts_with("//") {
        format!("{scheme}:{link}")
    } else if link.starts_with('/') {
        format!("{scheme}://{authority}{link}")
    } else if link.starts_with('?') {
        format!("{base}{link}")
    } else {
        let mut folders: Vec<_> = path.split('/').collect();
        folders.pop();
        let mut link = link.trim_start_matches("./");
        while let Some(rest) = link.strip_prefix("../") {
            folders.pop();
            link = rest;
        }
        folders.push(link);
        format!("{scheme}://{authority}/{}", folders.join("/"))
    }
}
