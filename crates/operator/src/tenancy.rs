//! What the authors of owners may point at.

use crate::object::Name;

/// The default restricts nothing, as with the operators that we replace.
#[derive(Clone, Debug, Default)]
pub struct Tenancy {
    pub no_cross_namespace_refs: bool,
    pub no_lookup_with_kubeconfig: bool,
    /// For every connection that an owner's author chose.
    pub allowed_hosts: tidewright_fetch::HostGuard,
}

impl Tenancy {
    pub(crate) fn check_reference(&self, from: &Name, kind: &str, to: &Name) -> Result<(), String> {
        if self.no_cross_namespace_refs && from.namespace != to.namespace {
            return Err(format!("{kind} {to} is in another namespace, and this operator refuses such references"));
        }
        Ok(())
    }
}
