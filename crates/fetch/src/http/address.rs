//! Hosts and URLs. No error quotes one, since it may hold a password.

use std::fmt;

use url::{ParseError, Url};

use crate::{Result, bail, error};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Host {
    /// Empty unless one was written.
    pub scheme: String,
    pub name: String,
    pub port: Option<u16>,
}

impl Host {
    /// Splits `[scheme://]host[:port][/path]`.
    pub fn split(text: &str) -> Result<(Self, &str)> {
        let (scheme, rest) = text.split_once("://").unwrap_or(("", text));
        if !matches!(scheme, "" | "http" | "https" | "oci") {
            bail!(InvalidInput, "the scheme must be http, https or oci");
        }
        let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
        if authority.contains('@') {
            bail!(InvalidInput, "credentials belong in the configuration, not in an address");
        }
        let invalid = |cause: ParseError| error!(InvalidInput, "{cause}");
        // Under a scheme that has no default port, a port that was written stays.
        let url = Url::parse(&format!("oci://{authority}/")).map_err(invalid)?;
        let name = url::Host::parse(url.host_str().filter(|_| url.path() == "/").unwrap_or_default());
        Ok((Self { scheme: scheme.into(), name: name.map_err(invalid)?.to_string(), port: url.port() }, path))
    }

    /// With TLS, unless the scheme is `http`.
    pub fn origin(&self) -> Result<Url> {
        let authority = if self.name == "docker.io" { "registry-1.docker.io".into() } else { self.authority() };
        parse_url(&format!("{}://{authority}", if self.scheme == "http" { "http" } else { "https" }))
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

/// An HTTP or HTTPS address without a login.
pub fn parse_url(text: &str) -> Result<Url> {
    if !Host::split(without_query(text))?.0.scheme.starts_with("http") {
        bail!(InvalidInput, "the address must start with http:// or https://");
    }
    Url::parse(text).map_err(|cause| error!(InvalidInput, "{cause}"))
}

/// Where a link that was found at `base` leads.
pub fn resolve_link(base: &Url, link: &str) -> Result<Url> {
    let url = base.join(link).map_err(|cause| error!(Malformed, "{cause}")).and_then(|url| parse_url(url.as_str()));
    url.map_err(|cause| cause.within(format_args!("{} names an address that cannot be used", printable(base))))
}

/// As written, but without login and query: a redirect to storage carries its authorisation there.
pub fn printable(url: impl AsRef<str>) -> String {
    let uri = without_query(url.as_ref()).parse::<http::Uri>().unwrap_or_default();
    let Some((scheme, host)) = uri.scheme().zip(uri.host()) else { return "an invalid URL".into() };
    format!("{scheme}://{host}{}{}", uri.port().map(|port| format!(":{port}")).unwrap_or_default(), uri.path())
}

fn without_query(url: &str) -> &str {
    url.split(['?', '#']).next().unwrap_or_default()
}
