//! Which hosts may be asked.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use url::Url;

use crate::{Result, bail};

/// Sees every request, to a redirect or a token service too. The default allows any.
#[derive(Clone, Debug, Default)]
pub struct HostGuard(Option<Arc<[String]>>);

impl HostGuard {
    /// Each pattern is `host` or `*.domain`, with or without `:port`.
    pub fn allowing(patterns: Vec<String>) -> Self {
        let patterns = patterns.into_iter().map(|pattern| pattern.trim().to_ascii_lowercase());
        Self(Some(patterns.filter(|it| !it.starts_with('*') || it.starts_with("*.")).collect()))
    }

    pub fn check(&self, url: &Url) -> Result<()> {
        let host = url.host_str().unwrap_or_default();
        let address = format!("{host}:{}", url.port_or_known_default().unwrap_or_default());
        let allows = |pattern: &String| covers(pattern, host) || covers(pattern, &address);
        if self.0.as_ref().is_some_and(|patterns| !patterns.iter().any(allows)) {
            bail!(Denied, "{address} is not among the hosts that this operator allows for sources");
        }
        Ok(())
    }

    /// For a program, which must then connect to these addresses. Empty if it may look the name up itself.
    pub async fn addresses(&self, name: &str) -> Result<Vec<IpAddr>> {
        if self.0.is_none() || name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok() {
            return Ok(Vec::new());
        }
        let found = tokio::net::lookup_host((name, 0)).await;
        let found = found.map_err(|cause| crate::error!(Unavailable, "cannot find {name}: {cause}"))?;
        found.map(|address| self.check_resolved(name, address.ip()).map(|()| address.ip())).collect()
    }

    /// Whoever can add a name to an allowed domain could point it at this machine or at a cloud's metadata service.
    fn check_resolved(&self, name: &str, address: IpAddr) -> Result<()> {
        let is_local = match address.to_canonical() {
            IpAddr::V4(it) => it.is_loopback() || it.is_link_local() || it.is_unspecified(),
            IpAddr::V6(it) => it.is_loopback() || it.is_unicast_link_local() || it.is_unspecified(),
        };
        let hosts = || self.0.iter().flat_map(|patterns| patterns.iter()).filter_map(|it| it.split(':').next());
        if is_local && hosts().any(|host| covers(host, name)) && !hosts().any(|host| host == name) {
            bail!(Denied, "{name} resolves to {address}, so the allowed hosts must list it by its full name");
        }
        Ok(())
    }
}

fn covers(pattern: &str, name: &str) -> bool {
    pattern.strip_prefix('*').map_or(pattern == name, |domain| name.ends_with(domain))
}

/// The addresses that are checked are those that are connected to.
impl Resolve for HostGuard {
    fn resolve(&self, name: Name) -> Resolving {
        let guard = self.clone();
        Box::pin(async move {
            let found: Vec<SocketAddr> = tokio::net::lookup_host((name.as_str(), 0)).await?.collect();
            found.iter().try_for_each(|address| guard.check_resolved(name.as_str(), address.ip()))?;
            Ok(Box::new(found.into_iter()) as Addrs)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Client, ErrorKind, Options, Request, parse_url};

    fn guard() -> HostGuard {
        let hosts = ["git.example", "registry.example:5000", "*.corp.example", "dev.corp.example:80", "*le"];
        HostGuard::allowing(hosts.map(str::to_owned).to_vec())
    }

    #[test]
    fn a_host_is_allowed_by_name_port_or_domain() {
        let allows = |host| parse_url(&format!("https://{host}/")).and_then(|url| guard().check(&url)).is_ok();
        assert_eq!(["GIT.example", "registry.example:5000", "a.b.corp.example:80"].map(allows), [true; 3]);
        let others = ["registry.example", "evilcorp.example", "git.example.net", r"git.example\@other.example"];
        assert_eq!(others.map(allows), [false; 4]);
    }

    #[test]
    fn only_a_name_that_is_listed_in_full_may_resolve_to_a_local_address() {
        let allows = |name, address: &str| guard().check_resolved(name, address.parse().unwrap()).is_ok();
        for local in ["127.0.0.1", "169.254.0.1", "0.0.0.0", "::1", "fe80::1", "::ffff:127.0.0.1"] {
            assert!(!allows("a.corp.example", local) && allows("dev.corp.example", local), "{local}");
        }
        assert!(allows("a.corp.example", "10.0.0.1"));
    }

    #[tokio::test]
    async fn no_connection_is_made_to_a_refused_address() {
        let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        server.set_nonblocking(true).unwrap();
        // No flag can give this pattern. It stands for a domain, of which no name resolves without a name server.
        let host_guard = HostGuard(Some(["*host".to_owned()].into()));
        let request = Request::get(&format!("http://localhost:{}", server.local_addr().unwrap().port())).unwrap();
        let error = Client::new(Options { host_guard, ..Options::default() }).download(&request).await.err().unwrap();
        assert!(error.kind() == ErrorKind::Denied && error.to_string().contains("resolves to"), "{error}");
        assert!(server.accept().is_err());
    }
}
