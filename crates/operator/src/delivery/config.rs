//! `spec.ocmConfig`: which Secrets and ConfigMaps are in force for an object, and what they say.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use kube::core::object::HasStatus;
use tidewright_api::delivery::{Component, ConfigPolicy, ConfigReference, Repository, Resource};
use tidewright_ocm::{Config, ConfigSource};

use super::attempt::{Setback, reason};
use super::link::{Link, PATIENCE_WITH_A_BUSY_PARENT, Pass, Reader};
use super::status::Status;
use crate::Tenancy;
use crate::runtime::{Data, Name, Secrets, Waker};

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

/// Reads the configuration of one object, for the operator and for a preview alike.
#[derive(Clone, Copy)]
pub struct ConfigReader<'a> {
    pub own: &'a Name,
    pub secrets: &'a Secrets,
    pub tenancy: &'a Tenancy,
    pub waker: Option<&'a Waker>,
}

impl ConfigReader<'_> {
    /// Reads what `entries` name. `unreadable` is the reason to give if one of them cannot be read.
    pub async fn documents(&self, entries: &[ConfigReference], unreadable: &'static str) -> Result<Documents, Setback> {
        let mut documents = Vec::new();
        for entry in entries {
            let name = Name::new(&entry.namespace, &entry.name);
            // A suspended object hands down what it worked out before references were confined.
            if !self.own.namespace.is_empty() {
                let allowed = self.tenancy.check_reference(self.own, &entry.kind, &name);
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
            "Secret" => self.secrets.secret(name, self.waker).await,
            _ => self.secrets.config_map(name, self.waker).await,
        };
        let found =
            found.map_err(|error| Setback::retried(unreadable, format!("cannot read {kind} {name}: {error}")))?;
        found.ok_or_else(|| Setback::new(unreadable, format!("{kind} {name} does not exist")))
    }

    /// The entries in force for an object of `own_kind`. `handed_down` says what a Repository, Component or Resource
    /// propagates.
    pub fn effective(
        &self,
        own_kind: &str,
        specified: &[ConfigReference],
        inherited: Vec<ConfigReference>,
        handed_down: impl Fn(&str, &Name) -> Result<Vec<ConfigReference>, Setback>,
    ) -> Result<Vec<ConfigReference>, Setback> {
        let mut effective = if specified.is_empty() { inherited } else { Vec::new() };
        for entry in specified {
            let (ConfigReference { kind, policy, .. }, name) = (entry, self.name_in(entry));
            let refusal =
                |cause| Setback::new(reason::CONFIGURATION, format!("ocmConfig: {kind} {} {cause}", entry.name));
            if name.namespace.is_empty() {
                return Err(refusal("needs a namespace, since a Deployer has none"));
            }
            self.check_reach(own_kind, kind, &name)?;
            let entries = match kind.as_str() {
                "Secret" | "ConfigMap" => {
                    let namespace = name.namespace.to_string();
                    vec![ConfigReference { api_version: "v1".into(), namespace, ..entry.clone() }]
                }
                "Repository" | "Component" | "Resource" => handed_down(kind, &name)?,
                _ => return Err(refusal("is of a kind that hands down no configuration")),
            };
            effective.extend(entries.into_iter().map(|entry| ConfigReference { policy: *policy, ..entry }));
        }
        effective.iter().try_for_each(|entry| self.check_reach(own_kind, &entry.kind, &self.name_in(entry)))?;
        Ok(effective)
    }

    pub fn name_in(&self, entry: &ConfigReference) -> Name {
        Name::new(if entry.namespace.is_empty() { &self.own.namespace } else { &entry.namespace }, &entry.name)
    }

    fn check_reach(&self, own_kind: &str, kind: &str, to: &Name) -> Result<(), Setback> {
        let checked = match own_kind {
            // It belongs to no tenant: whoever may create one has the operator's rights.
            "Deployer" => Ok(()),
            "NamespacedDeployer" if self.own.namespace != to.namespace => {
                Err(format!("ocm configuration {kind} {to} is outside of namespace {}", self.own.namespace))
            }
            _ => self.tenancy.check_reference(self.own, kind, to),
        };
        checked.map_err(|refusal| Setback::new(reason::CONFIGURATION, refusal))
    }
}

impl<'a> Reader<'a> {
    pub fn config(&self) -> ConfigReader<'a> {
        let (secrets, tenancy) = (&self.context.secrets, &self.context.options.tenancy);
        ConfigReader { own: self.waker.name(), secrets, tenancy, waker: Some(self.waker) }
    }

    pub async fn documents(&self, entries: &[ConfigReference], unreadable: &'static str) -> Result<Documents, Setback> {
        self.config().documents(entries, unreadable).await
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
        let (reader, specified) = (self.reader, self.object.ocm_config());
        let handed_down = |kind: &str, name: &Name| match kind {
            "Repository" => reader.handed_down_by::<Repository>(name),
            "Component" => reader.handed_down_by::<Component>(name),
            _ => reader.handed_down_by::<Resource>(name),
        };
        let effective = reader.config().effective(&K::kind(&()), specified, inherited, handed_down)?;
        *self.status.draft.common().effective_config = effective;
        reader.documents(self.status.draft.effective_config(), unreadable).await
    }
}
