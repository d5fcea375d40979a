//! What the authors of owners may point at.

use crate::runtime::Name;

/// The default restricts nothing, as with the operators that we replace.
#[derive(Clone, Debug, Default)]
pub struct Tenancy {
    pub no_cross_namespace_refs: bool,
    pub no_lookup_with_kubeconfig: bool,
    /// `host`, `host:port` or `*.domain`. `None` allows any.
    pub allowed_hosts: Option<Vec<String>>,
}

impl Tenancy {
    pub(crate) fn check_reference(&self, from: &Name, kind: &str, to: &Name) -> Result<(), String> {
        if self.no_cross_namespace_refs && from.namespace != to.namespace {
            return Err(format!("{kind} {to} is in another namespace, and this operator refuses such references"));
        }
        Ok(())
    }

    /// To be asked before every connection that an owner's author chose, redirects included.
    pub fn check_host(&self, host: &str, port: u16) -> Result<(), String> {
        let (host, Some(allowed)) = (host.to_ascii_lowercase(), &self.allowed_hosts) else { return Ok(()) };
        let address = format!("{host}:{port}");
        let matches = |pattern: String| match pattern.strip_prefix('*') {
            Some(suffix) => suffix.starts_with('.') && (host.ends_with(suffix) || address.ends_with(suffix)),
            None => pattern == host || pattern == address,
        };
        match allowed.iter().map(|pattern| pattern.trim().to_ascii_lowercase()).any(matches) {
            true => Ok(()),
            false => Err(format!("{address} is not among the hosts that this operator allows for sources")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_is_allowed_by_name_port_or_domain() {
        let hosts = ["git.example", "registry.example:5000", "*.corp.example"].map(str::to_owned).to_vec();
        let tenancy = Tenancy { allowed_hosts: Some(hosts), ..Tenancy::default() };
        let allows = |host, port| tenancy.check_host(host, port).is_ok();
        assert!(allows("GIT.example", 443) && allows("registry.example", 5000) && allows("a.b.corp.example", 80));
        assert!(
            !allows("registry.example", 443) && !allows("evilcorp.example", 443) && !allows("git.example.net", 443)
        );
    }
}
