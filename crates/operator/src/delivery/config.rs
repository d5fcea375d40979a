//! `spec.ocmConfig`: which Secrets and ConfigMaps are in force for an object, and what they say.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use kube::core::object::HasStatus;
use tidewright_api::delivery::{Component, ConfigPolicy, ConfigReference, Repository, Resource};
use tidewright_ocm::{Config, ConfigSource};

use super::attempt::{Setback, reason};
use super::link::{Link, PATIENCE_WITH_A_BUSY_PARENT, Pass, Reader};
use super::status::Status;
use crate::runtime::{Data, Name};

const OCM_KEY: &str = ".ocmconfig";
const DOCKER_KEY: &str = ".dockerconfigjson";

/// The text of the configuration in force. It is parsed only when a registry has to be asked.
#[derive(Clone, Default, Hash)]
pub struct Documents(Vec<Document>);

#[derive(Clone)]
struct Document {
    origin: String,
    data: Arc<Data>,
    key: &'static str,
}

impl Document {
    fn content(&self) -> &[u8] {
        self.data.entries.get(self.key).map_or(&[], Vec::as_slice)
    }
}

impl Hash for Document {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        (&self.origin, self.key, self.content()).hash(hasher);
    }
}

impl Documents {
    pub fn parse(&self) -> Result<Config, Setback> {
        let sources = self.0.iter().map(|document| match (document.key, &document.origin, document.content()) {
            (DOCKER_KEY, origin, content) => ConfigSource::Docker { origin, content },
            (_, origin, content) => ConfigSource::Ocm { origin, content },
        });
        let config = Config::parse(&sources.collect::<Vec<_>>());
        let config = config.map_err(|error| Setback::new(reason::REPOSITORY, error))?;
        config.warnings().iter().for_each(|warning| tracing::debug!("{warning}"));
        Ok(config)
    }
}

/// The entries that an object hands down.
pub fn propagated(object: &impl HasStatus<Status: Status>) -> Vec<ConfigReference> {
    let entries = object.status().into_iter().flat_map(Status::effective_config);
    entries.filter(|entry| entry.policy == ConfigPolicy::Propagate).cloned().collect()
}

impl Reader<'_> {
    /// Reads what `entries` name. `unreadable` is the reason to give if one of them cannot be read.
    pub async fn documents(&self, entries: &[ConfigReference], unreadable: &'static str) -> Result<Documents, Setback> {
        let mut documents = Vec::new();
        for entry in entries {
            let name = Name::new(&entry.namespace, &entry.name);
            // A suspended object hands down what it worked out before references were confined.
            let own = self.waker.name();
            if !own.namespace.is_empty() {
                let allowed = self.context.options.tenancy.check_reference(own, &entry.kind, &name);
                allowed.map_err(|refusal| Setback::new(reason::CONFIGURATION, refusal))?;
            }
            let data = self.data(&entry.kind, &name, unreadable).await?;
            let keys: &[_] = if entry.kind == "Secret" { &[OCM_KEY, DOCKER_KEY] } else { &[OCM_KEY] };
            let origin = format!("{} {name}", entry.kind);
            match keys.iter().find(|key| data.entries.contains_key(**key)) {
                Some(key) if !data.entries[*key].is_empty() => documents.push(Document { origin, data, key }),
                Some(key) => return Err(Setback::new(unreadable, format!("{origin}: {key} is empty"))),
                None => return Err(Setback::new(unreadable, format!("{origin} has no key {}", keys.join(" or ")))),
            }
        }
        Ok(Documents(documents))
    }

    /// The content of a Secret or ConfigMap.
    pub async fn data(&self, kind: &str, name: &Name, unreadable: &'static str) -> Result<Arc<Data>, Setback> {
        let found = match kind {
            "Secret" => self.context.secrets.secret(name, Some(self.waker)).await,
            _ => self.context.secrets.config_map(name, Some(self.waker)).await,
        };
        let found =
            found.map_err(|error| Setback::retried(unreadable, format!("cannot read {kind} {name}: {error}")))?;
        found.ok_or_else(|| Setback::new(unreadable, format!("{kind} {name} does not exist")))
    }

    fn handed_down_by<K: Link>(&self, name: &Name) -> Result<Vec<ConfigReference>, Setback> {
        let setback =
            |state| Setback::new(reason::CONFIGURATION, format!("ocmConfig: {} {name} {state}", K::kind(&())));
        let object = self.find::<K>(name).ok_or_else(|| setback("does not exist"))?;
        if object.status().is_none() {
            return Err(setback("has no status yet").with_patience(PATIENCE_WITH_A_BUSY_PARENT));
        }
        Ok(propagated(&*object))
    }
}

impl<K: Link> Pass<'_, K> {
    /// Works out the entries in force, puts them into the status, and reads them.
    pub async fn configure(
        &mut self,
        inherited: Vec<ConfigReference>,
        unreadable: &'static str,
    ) -> Result<Documents, Setback> {
        let effective = if self.object.ocm_config().is_empty() { inherited } else { self.specified()? };
        effective
            .iter()
            .try_for_each(|entry| self.check_reach(&entry.kind, &Name::new(&entry.namespace, &entry.name)))?;
        *self.status.draft.common().effective_config = effective;
        self.reader.documents(self.status.draft.effective_config(), unreadable).await
    }

    fn specified(&self) -> Result<Vec<ConfigReference>, Setback> {
        let mut effective = Vec::new();
        for entry in self.object.ocm_config() {
            let ConfigReference { kind, policy, .. } = entry;
            let namespace =
                if entry.namespace.is_empty() { &*self.reader.waker.name().namespace } else { &entry.namespace };
            let refusal =
                |cause| Setback::new(reason::CONFIGURATION, format!("ocmConfig: {kind} {} {cause}", entry.name));
            if namespace.is_empty() {
                return Err(refusal("needs a namespace, since a Deployer has none"));
            }
            let name = Name::new(namespace, &entry.name);
            self.check_reach(kind, &name)?;
            let entries = match kind.as_str() {
                "Secret" | "ConfigMap" => {
                    vec![ConfigReference { api_version: "v1".into(), namespace: namespace.into(), ..entry.clone() }]
                }
                "Repository" => self.reader.handed_down_by::<Repository>(&name)?,
                "Component" => self.reader.handed_down_by::<Component>(&name)?,
                "Resource" => self.reader.handed_down_by::<Resource>(&name)?,
                _ => return Err(refusal("is of a kind that hands down no configuration")),
            };
            effective.extend(entries.into_iter().map(|entry| ConfigReference { policy: *policy, ..entry }));
        }
        Ok(effective)
    }

    fn check_reach(&self, kind: &str, to: &Name) -> Result<(), Setback> {
        let own = self.reader.waker.name();
        let checked = match &*K::kind(&()) {
            // It belongs to no tenant: whoever may create one has the operator's rights.
            "Deployer" => Ok(()),
            "NamespacedDeployer" if own.namespace != to.namespace => {
                Err(format!("ocm configuration {kind} {to} is outside of namespace {}", own.namespace))
            }
            _ => self.reader.context.options.tenancy.check_reference(own, kind, to),
        };
        checked.map_err(|refusal| Setback::new(reason::CONFIGURATION, refusal))
    }
}
