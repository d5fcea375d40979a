use std::fmt;
use std::sync::Arc;

use kube::ResourceExt;
use serde::de::DeserializeOwned;

pub trait Kind:
    kube::Resource<DynamicType = (), Scope: 'static> + DeserializeOwned + Clone + Send + Sync + 'static
{
}

impl<K: kube::Resource<DynamicType = (), Scope: 'static> + DeserializeOwned + Clone + Send + Sync + 'static> Kind
    for K
{
}

/// Names an object of a known kind.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name {
    /// Empty for a cluster-scoped object.
    pub namespace: Arc<str>,
    pub name: Arc<str>,
}

impl Name {
    pub fn new(namespace: &str, name: &str) -> Self {
        Self { namespace: namespace.into(), name: name.into() }
    }

    pub fn of(object: &impl ResourceExt) -> Self {
        let metadata = object.meta();
        Self::new(metadata.namespace.as_deref().unwrap_or_default(), metadata.name.as_deref().unwrap_or_default())
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.namespace.is_empty() { f.write_str(&self.name) } else { write!(f, "{}/{}", self.namespace, self.name) }
    }
}
