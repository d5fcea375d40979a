//! A cluster, and the identity under which an owner acts in it.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tidewright_engine::{Manifest, Scheme, Scope, Scopes, kinds_to_resolve};
use tokio::sync::OnceCell;

use crate::diagnosis::Lookouts;
use crate::members::{Condition, MemberWatch};
use crate::{ApiError, Client, Discovery, Resource, View};

#[derive(PartialEq, Eq, Hash)]
struct WatchKey {
    user: Option<Arc<str>>,
    resource: Arc<Resource>,
    namespace: Option<Arc<str>>,
    scheme: &'static Scheme,
}

/// What all owners that use one credential share.
pub struct Cluster {
    pub client: Client,
    pub discovery: Arc<Discovery>,
    id: OnceCell<String>,
    watches: Mutex<HashMap<WatchKey, Weak<MemberWatch>>>,
    pub(crate) lookouts: Lookouts,
}

impl Cluster {
    pub fn new(config: kube::Config) -> Result<Arc<Self>, ApiError> {
        Client::new(config).map(Self::over)
    }

    pub fn over(client: Client) -> Arc<Self> {
        Arc::new(Self {
            discovery: Arc::new(Discovery::new(client.clone())),
            client,
            id: OnceCell::new(),
            watches: Mutex::default(),
            lookouts: Lookouts::default(),
        })
    }

    /// The UID of `kube-system`, which stands for the cluster.
    pub async fn id(&self) -> Result<&str, ApiError> {
        let read = || async {
            let namespace = self.client.get("/api/v1/namespaces/kube-system", View::Metadata).await?;
            namespace["metadata"]["uid"]
                .as_str()
                .map(str::to_owned)
                .ok_or_else(|| ApiError::other("kube-system has no UID"))
        };
        self.id.get_or_try_init(read).await.map(String::as_str)
    }

    /// What the cluster says of the kinds in `manifests`.
    pub async fn scopes(&self, manifests: &[Manifest]) -> Result<Scopes, ApiError> {
        let mut scopes = Scopes::new();
        for (kind, version) in kinds_to_resolve(manifests) {
            let scope = match self.discovery.resolve(&kind, &version).await {
                Ok(Some(resource)) if resource.namespaced => Scope::Namespaced,
                Ok(Some(_)) => Scope::Cluster,
                Ok(None) => continue,
                Err(error) if error.is_unavailable() => Scope::Unreachable,
                Err(error) => return Err(error),
            };
            scopes.insert((kind, version), scope);
        }
        Ok(scopes)
    }

    /// For each watch on members, how many summaries it keeps.
    pub fn watch_sizes(&self) -> Vec<usize> {
        let watches: Vec<_> = self.watches.lock().values().filter_map(Weak::upgrade).collect();
        watches.iter().map(|watch| watch.summaries()).collect()
    }

    pub(crate) fn watch(
        &self,
        client: &Client,
        resource: &Arc<Resource>,
        namespace: Option<&Arc<str>>,
        scheme: &'static Scheme,
    ) -> Arc<MemberWatch> {
        let key = WatchKey {
            user: client.impersonates().cloned(),
            resource: resource.clone(),
            namespace: namespace.cloned(),
            scheme,
        };
        let mut watches = self.watches.lock();
        if let Some(watch) =
            watches.get(&key).and_then(Weak::upgrade).filter(|watch| watch.condition() != Condition::Gone)
        {
            return watch;
        }
        watches.retain(|_, watch| watch.strong_count() > 0);
        let watch =
            Arc::new(MemberWatch::start(client.clone(), resource.clone(), namespace.map(|name| &**name), scheme));
        watches.insert(key, Arc::downgrade(&watch));
        watch
    }
}

#[derive(Clone)]
pub struct Target {
    pub cluster: Arc<Cluster>,
    /// Makes every write, and every read of an object that is not known to be the owner's.
    pub client: Client,
    /// A Namespace that is known to exist, because the owner lives in it.
    pub home: Option<Arc<str>>,
}

impl Target {
    pub fn new(cluster: &Arc<Cluster>, home: Option<&str>) -> Self {
        Self { cluster: cluster.clone(), client: cluster.client.clone(), home: home.map(Arc::from) }
    }

    pub fn as_service_account(self, namespace: &str, name: &str) -> Self {
        Self { client: self.client.impersonating(&format!("system:serviceaccount:{namespace}:{name}")), ..self }
    }

    pub(crate) fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.cluster, &other.cluster) && self.client.impersonates() == other.client.impersonates()
    }
}
