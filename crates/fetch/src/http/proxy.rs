//! Which proxy leads to a server, by the rules of Go's programs.

use url::Url;

use crate::{Result, bail, error};

/// As kubectl chooses it.
pub fn for_server(url: &Url) -> Result<Option<Url>> {
    choose(url, None)
}

/// As [`for_server`], and `ALL_PROXY` counts too.
pub fn for_download(url: &Url) -> Result<Option<Url>> {
    choose(url, variable("ALL_PROXY"))
}

fn variable(name: &str) -> Option<(String, String)> {
    let is_set = |name: String| std::env::var(&name).ok().filter(|it| !it.is_empty()).map(|value| (name, value));
    is_set(name.to_owned()).or_else(|| is_set(name.to_lowercase()))
}

fn choose(url: &Url, for_all: Option<(String, String)>) -> Result<Option<Url>> {
    let Some((name, proxy)) = variable(&format!("{}_PROXY", url.scheme().to_uppercase())).or(for_all) else {
        return Ok(None);
    };
    let exempt = format!("localhost,{}", variable("NO_PROXY").unwrap_or_default().1.to_lowercase());
    if proxyvars::NoProxy::from(exempt).matches(&url.origin().ascii_serialization()) {
        return Ok(None);
    }
    parse(&proxy).map(Some).map_err(|cause| cause.within(name))
}

/// No error quotes the address, which may hold a password.
pub fn parse(text: &str) -> Result<Url> {
    // With the first of these, the HTTP client would resolve names itself, which Go leaves to the proxy.
    let text = text.trim().replacen("socks5://", "socks5h://", 1);
    let url = Url::parse(&if text.contains("://") { text } else { format!("http://{text}") });
    let url = url.map_err(|cause| error!(Config, "the proxy's address is malformed: {cause}"))?;
    if !["http", "https", "socks5h"].contains(&url.scheme()) {
        bail!(Config, "a proxy's scheme must be http, https or socks5");
    }
    Ok(url)
}
