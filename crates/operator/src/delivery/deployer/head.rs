//! Where a deployer keeps its inventory: in its status, and in outline in its ApplySet metadata.

use std::collections::BTreeSet;
use std::sync::Arc;

use kube::ResourceExt;
use kube::core::object::HasStatus;
use serde_json::json;
use tidewright_api::Course;
use tidewright_api::delivery::{DeployedObject, DeployerStatus};
use tidewright_cluster::{ApiError, Listener, View, encode};
use tidewright_engine::lifecycle::RevisionId;
use tidewright_engine::{Entry, Inventory, Settings};
use tidewright_owner::{Blobs, Head, HeadStore, Kind, Listing, Moment, Revision, Room, Terms};

use super::Intent;
use crate::Context;
use crate::delivery::attempt::{Setback, reason};
use crate::delivery::link::{Link, Pass};
use crate::delivery::status::{READY, Status, StatusWriter};
use crate::revisions;
use crate::runtime::{Name, Waker};

pub const PRUNE_FINALIZER: &str = "delivery.ocm.software/applyset-prune";
pub const WATCH_FINALIZER: &str = "delivery.ocm.software/watch";
const ID: &str = "applyset.kubernetes.io/id";
const TOOLING: &str = "applyset.kubernetes.io/tooling";
pub const KINDS: &str = "applyset.kubernetes.io/contains-group-kinds";
pub const NAMESPACES: &str = "applyset.kubernetes.io/additional-namespaces";

pub trait Deploys: Link + HasStatus<Status = DeployerStatus> {
    fn intent(&self) -> Intent;
}

pub struct DeployerHead<'a, 'pass, K: Deploys> {
    pub context: &'a Context,
    waker: &'a Waker,
    pub intent: &'a Intent,
    pub status: &'a mut StatusWriter<'pass, K>,
    /// Whether the service account exists, if this pass has looked.
    pub has_account: Option<bool>,
}

impl<K: Deploys> HeadStore for DeployerHead<'_, '_, K> {
    fn head(&self) -> Head {
        let status = &self.status.draft;
        Head {
            revision: RevisionId { number: status.revision, digest: status.revision_digest.clone() },
            render: None,
            listing: Listing { entries: status.inventory.clone(), stored: status.stored_inventory.clone() },
            course: status.course.clone(),
        }
    }

    fn version(&self) -> Option<&str> {
        self.status.handle.latest.meta().resource_version.as_deref()
    }

    fn draft_revision(&mut self, Revision { id, .. }: &Revision) {
        (self.status.draft.revision, self.status.draft.revision_digest) = (id.number, id.digest.clone());
    }

    fn draft_course(&mut self, course: &Course) {
        self.status.draft.course.clone_from(course);
    }

    fn terms(&self) -> Terms {
        revisions::terms(self.context, &*self.status.handle.latest, &self.intent.conduct, None)
    }

    fn settings(&self) -> Settings {
        let mut settings = self.intent.settings_for_stored();
        settings.judge.inherited = self.context.options.health_rules.clone();
        settings
    }

    fn approver(&self, plan: &str) -> Option<String> {
        revisions::approver(self.context, self.waker, plan)
    }

    async fn commit(&mut self, listing: Listing, inventory: &Inventory, _: Moment) -> Result<(), ApiError> {
        self.write_metadata(Some(inventory).filter(|inventory| !inventory.is_empty())).await?;
        let deployed = |entry: &Entry| {
            Some(DeployedObject {
                uid: entry.uid.as_deref()?.to_owned(),
                api_version: entry.key.api_version(&entry.version),
                kind: entry.key.kind.to_string(),
                name: entry.key.name.to_string(),
                namespace: entry.key.namespace.as_deref().unwrap_or_default().to_owned(),
            })
        };
        let draft = &mut self.status.draft;
        draft.deployed =
            Arc::new(inventory.iter().take_while(|_| listing.stored.is_none()).filter_map(deployed).collect());
        draft.inherited_health_check_exprs =
            self.context.options.health_rules.texts_for(inventory.iter().map(|entry| &entry.key));
        (draft.inventory, draft.stored_inventory) = (listing.entries, listing.stored);
        if draft.condition(READY).is_none() {
            self.status.set_ready(Err(Setback::new(reason::PROGRESSING, "applying the objects")), "");
        }
        let before = self.status.handle.latest.status().map(|status| status.course.clone()).unwrap_or_default();
        self.status.write().await?;
        revisions::announce(self.status.journal, &before, &self.status.draft.course);
        Ok(())
    }

    async fn confirm_deletion(&mut self) -> Result<bool, ApiError> {
        self.status.handle.confirm_deletion().await
    }

    fn blobs(&self) -> Blobs {
        Blobs {
            client: self.context.cluster.client.clone(),
            namespace: self.context.options.namespace.clone(),
            kind: if self.intent.namespace.is_some() { Kind::NamespacedDeployer } else { Kind::Deployer },
            owner: Name::of(&*self.status.handle.latest).to_string(),
            uid: self.intent.uid.clone(),
        }
    }

    fn room(&self) -> Room {
        Room { lists_twice: true, ..Room::default() }
    }

    /// The API server lets us act as a deleted service account for as long as a binding names it.
    async fn permit_writes(&mut self) -> Result<(), ApiError> {
        match self.account_exists().await? {
            true => Ok(()),
            false => Err(ApiError::other(missing_account(self.intent))),
        }
    }

    fn listener(&mut self) -> &mut dyn Listener {
        self.status.journal
    }
}

pub fn account_name(intent: &Intent) -> String {
    let [namespace, name] = [&intent.namespace, &intent.service_account].map(|it| it.as_deref().unwrap_or_default());
    format!("service account {namespace}/{name}")
}

pub fn missing_account(intent: &Intent) -> String {
    format!("{} does not exist", account_name(intent))
}

impl<'a, 'pass, K: Deploys> DeployerHead<'a, 'pass, K> {
    pub fn of(pass: &'a mut Pass<'pass, K>, intent: &'a Intent) -> Self {
        Self {
            context: pass.reader.context,
            waker: pass.reader.waker,
            intent,
            status: &mut pass.status,
            has_account: None,
        }
    }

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
