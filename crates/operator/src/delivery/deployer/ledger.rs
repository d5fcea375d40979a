//! Where a deployer keeps its inventory: in its status, and in outline in its ApplySet metadata.

use std::collections::BTreeSet;

use kube::ResourceExt;
use serde_json::json;
use tidewright_api::delivery::{DeployedObject, DeployerStatus};
use tidewright_cluster::{ApiError, Ledger, View, encode};
use tidewright_engine::{Action, Entry, Inventory, ObjectKey};

use super::{Deploys, Intent, PRUNE_FINALIZER, WATCH_FINALIZER};
use crate::Context;
use crate::delivery::attempt::{Setback, reason};
use crate::delivery::status::{READY, Status, StatusWriter};

const ID: &str = "applyset.kubernetes.io/id";
const TOOLING: &str = "applyset.kubernetes.io/tooling";
pub const KINDS: &str = "applyset.kubernetes.io/contains-group-kinds";
pub const NAMESPACES: &str = "applyset.kubernetes.io/additional-namespaces";

pub struct Books<'a, 'pass, K: Deploys> {
    pub context: &'a Context,
    pub intent: &'a Intent,
    pub status: &'a mut StatusWriter<'pass, K>,
    /// Whether the service account exists, if this pass has looked.
    pub has_account: Option<bool>,
}

impl<K: Deploys> Ledger for Books<'_, '_, K> {
    async fn store(&mut self, inventory: &Inventory) -> Result<(), ApiError> {
        self.write_metadata(Some(inventory)).await?;
        draft_inventory(&mut self.status.draft, inventory);
        if self.status.draft.condition(READY).is_none() {
            self.status.set_ready(Err(Setback::new(reason::PROGRESSING, "applying the objects")), "");
        }
        self.status.write().await
    }

    /// The API server lets us act as a deleted service account for as long as a binding names it.
    async fn permit_writes(&mut self) -> Result<(), ApiError> {
        match self.account_exists().await? {
            true => Ok(()),
            false => Err(ApiError::other(missing_account(self.intent))),
        }
    }

    fn warned(&mut self, warning: &str) {
        self.status.journal.tell(true, "ServerWarning", warning);
    }

    fn took_from_helm(&mut self, warning: &str) {
        self.status.journal.tell(true, "AdoptedFromHelm", warning);
    }

    fn member_changed(&mut self, key: &ObjectKey, version: &str, uid: Option<&str>, action: Action) {
        self.status.journal.member_changed(key, version, uid, action);
    }
}

pub fn draft_inventory(status: &mut DeployerStatus, inventory: &Inventory) {
    let deployed = |entry: &Entry| {
        Some(DeployedObject {
            uid: entry.uid.as_deref()?.to_owned(),
            api_version: entry.key.api_version(&entry.version),
            kind: entry.key.kind.to_string(),
            name: entry.key.name.to_string(),
            namespace: entry.key.namespace.as_deref().unwrap_or_default().to_owned(),
        })
    };
    status.deployed = inventory.iter().filter_map(deployed).collect();
    status.inventory = inventory.to_entries();
}

pub fn account_name(intent: &Intent) -> String {
    let [namespace, name] = [&intent.namespace, &intent.service_account].map(|it| it.as_deref().unwrap_or_default());
    format!("service account {namespace}/{name}")
}

pub fn missing_account(intent: &Intent) -> String {
    format!("{} does not exist", account_name(intent))
}

impl<K: Deploys> Books<'_, '_, K> {
    /// Asks the API server, at most once in a pass. A Deployer needs no account.
    pub async fn account_exists(&mut self) -> Result<bool, ApiError> {
        let (Some(namespace), Some(name)) = (&self.intent.namespace, &self.intent.service_account) else {
            return Ok(true);
        };
        if self.has_account.is_none() {
            let path = format!("/api/v1/namespaces/{}/serviceaccounts/{}", encode(namespace), encode(name));
            self.has_account = Some(self.context.cluster.client.find(&path, View::Metadata).await?.is_some());
        }
        Ok(self.has_account == Some(true))
    }

    /// Adds the finalizers and makes the ApplySet cover just `inventory`, in one request or none.
    ///
    /// An entry leaves the inventory only once its object is gone or released, so the ApplySet never misses a member.
    pub async fn write_metadata(&mut self, inventory: Option<&Inventory>) -> Result<(), ApiError> {
        let id = self.intent.bare_settings().marks.id;
        let outline = inventory.map(|inventory| {
            let kinds: BTreeSet<_> = inventory.iter().map(|entry| entry.key.group_kind().to_string()).collect();
            let namespaces = inventory.iter().filter_map(|entry| entry.key.namespace.as_deref());
            let namespaces: BTreeSet<_> =
                namespaces.filter(|it| Some(*it) != self.intent.namespace.as_deref()).collect();
            [
                (TOOLING, concat!("ocm/v", env!("CARGO_PKG_VERSION")).to_owned()),
                (KINDS, Vec::from_iter(kinds).join(",")),
                (NAMESPACES, Vec::from_iter(namespaces).join(",")),
            ]
        });
        let change = |object: &K| {
            let mut patch = json!({});
            let mut finalizers: Vec<_> = object.finalizers().iter().map(String::as_str).collect();
            for finalizer in [PRUNE_FINALIZER, WATCH_FINALIZER] {
                if object.meta().deletion_timestamp.is_none() && !finalizers.contains(&finalizer) {
                    finalizers.push(finalizer);
                    patch["finalizers"] = json!(finalizers);
                }
            }
            if outline.is_some() && object.labels().get(ID).is_none_or(|known| **known != *id) {
                patch["labels"][ID] = json!(id);
            }
            for (key, value) in
                outline.iter().flatten().filter(|(key, value)| object.annotations().get(*key) != Some(value))
            {
                patch["annotations"][key] = json!(value);
            }
            (patch != json!({})).then_some(patch)
        };
        self.status.handle.patch_metadata(change).await
    }
}
