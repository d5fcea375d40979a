//! What is saved when a Component takes over, and the way back.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tidewright_cluster::Cluster;
use tidewright_engine::ObjectKey;
use tidewright_engine::annotations::{ORPHAN_MEMBERS, SKIP_DELETE_HOOKS};
use tidewright_owner::blobs::{pack, unpack};
use tidewright_owner::{Kind, OwnerView};

use super::former::Former;
use super::helm::Storage;
use super::marks::{self, Marked};
use super::objects::{self, base64, decoded};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Saved {
    /// The former owner, as it was. Null for a Helm release.
    pub object: Value,
    pub helm: Option<Storage>,
    /// The Component, as it was printed.
    pub component: Value,
    pub owner_id: Arc<str>,
    pub companions: Vec<ObjectKey>,
    pub members: Vec<Marked>,
}

fn key(former: &Former) -> ObjectKey {
    let name = format!("tidewright.saved.{}.{}", former.tool.manager(), former.key.name);
    ObjectKey::new("", "Secret", Some(former.namespace()), &name)
}

impl Saved {
    pub async fn read(cluster: &Cluster, former: &Former) -> Result<Option<Self>> {
        let Some(secret) = objects::find(cluster, &key(former)).await? else { return Ok(None) };
        unpack(&decoded(&secret["data"]["saved"])).map(Some).with_context(|| format!("{} is damaged", key(former)))
    }

    pub async fn write(&self, cluster: &Cluster, former: &Former) -> Result<()> {
        let mut secret = objects::secret(former.namespace(), &key(former).name, json!({"saved": base64(pack(self)?)}));
        secret["type"] = json!("tidewright.dev/saved");
        objects::apply(cluster, &secret, false).await.map(drop)
    }

    /// The Component is gone before the former owner gets its objects, and that has them before it acts again.
    pub async fn restore(mut self, cluster: &Cluster, former: &Former) -> Result<()> {
        let component = objects::key_of(&self.component);
        if let Some(object) = objects::find(cluster, &component).await? {
            let inventory = OwnerView::of_object(Kind::Component, object).inventory(cluster).await?;
            let later: Vec<_> =
                inventory.iter().filter(|entry| self.members.iter().all(|it| it.key != entry.key)).collect();
            self.members.extend(later.into_iter().map(|entry| Marked::bare(entry.key.clone())));
            self.write(cluster, former).await?;
            objects::merge(cluster, &component, &json!({"metadata": {"annotations": {ORPHAN_MEMBERS: "true", SKIP_DELETE_HOOKS: "true"}}, "spec": {"suspend": true}})).await?;
            cluster.client.delete(&objects::path(cluster, &component).await?, &json!({})).await?;
        }
        while objects::find(cluster, &component).await?.is_some() {
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
        marks::hand_over(cluster, &self.members, &self.owner_id, former.tool.manager()).await?;
        if let Some(storage) = &self.helm {
            storage.restore(cluster, None).await?;
        }
        if self.object.is_object() {
            self.arm(cluster, former).await?;
        }
        for key in self.companions.iter().chain([&key(former)]) {
            if let Some(object) = objects::find(cluster, key).await? {
                objects::delete(cluster, &object).await?;
            }
        }
        match &self.helm {
            Some(storage) => storage.forget(cluster).await,
            None => Ok(()),
        }
    }

    async fn arm(&self, cluster: &Cluster, former: &Former) -> Result<()> {
        if objects::find(cluster, &former.key).await?.is_some() {
            return objects::merge(cluster, &former.key, &former.tool.arming(&self.object)).await;
        }
        let (saved, metadata) = (&self.object, &self.object["metadata"]);
        let kept = ["name", "namespace", "labels", "annotations", "finalizers"]
            .into_iter()
            .filter(|field| !metadata[field].is_null());
        let metadata = Value::from_iter(kept.map(|field| (field, metadata[field].clone())));
        let object = json!({"apiVersion": saved["apiVersion"], "kind": saved["kind"], "metadata": metadata, "spec": saved["spec"]});
        objects::apply(cluster, &object, false).await.map(drop)
    }
}
