//! Rewrites a CRD's instances in its new stored version, one page for each step.
//!
//! Nothing of the progress is stored. Until `storedVersions` is trimmed the old version stays defined, so a crash at
//! any point only means doing harmless work again.

use std::sync::Arc;
use std::time::Duration;

use base64::Engine as _;
use futures::future::try_join_all;
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tidewright_engine::storage::{self, Migration};
use tidewright_engine::{GroupKind, Live, Member, Outcome, Why, write};

use super::Executor;
use super::write::{FORCE, guarded_by};
use crate::client::REQUESTS_IN_FLIGHT;
use crate::resource::group_version_path;
use crate::{ApiError, Patch, Resource, View};

/// Not the manifest's digest, so that the interim CRD is never taken for the final one.
const INTERIM_DIGEST: &str = "migrating";
/// An API server that has not seen the interim CRD yet would still write the old version. One of them is asked;
/// this is the time that the others get.
const FOR_OTHER_API_SERVERS: Duration = Duration::from_secs(5);

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn storage_name(crd: &Value) -> &str {
    storage::storage_version(crd).map_or("", |version| text(&version["name"]))
}

/// The served versions of `crd` that instances may be stored in, or else any that is served.
fn views(crd: &Value) -> Vec<Resource> {
    let spec = &crd["spec"];
    let served = spec["versions"].as_array().into_iter().flatten().filter(|version| version["served"] == true);
    let stored = crd["status"]["storedVersions"].as_array().map_or(&[][..], Vec::as_slice);
    let (stored, others): (Vec<_>, Vec<_>) = served.partition(|version| stored.contains(&version["name"]));
    let resource = |version: &Value| Resource {
        kind: GroupKind::new(text(&spec["group"]), text(&spec["names"]["kind"])),
        version: text(&version["name"]).into(),
        plural: text(&spec["names"]["plural"]).to_owned(),
        namespaced: spec["scope"] == "Namespaced",
        has_status: false,
        is_stored: true,
    };
    if stored.is_empty() {
        others.into_iter().take(1).map(resource).collect()
    } else {
        stored.into_iter().map(resource).collect()
    }
}

fn would_lose(resource: &Resource, instance: &Value, field: &str, crd: &Value) -> ApiError {
    ApiError::other(format!(
        "{} would lose its field {field} in version {}",
        resource.key_of(instance),
        storage_name(crd)
    ))
}

fn unless_gone(result: Result<(), ApiError>, name: &str) -> Result<(), ApiError> {
    result.or_else(|error| if error.is_absence_of(name) { Ok(()) } else { Err(error) })
}

impl Executor<'_> {
    pub(super) async fn migrate(
        &self,
        member: &Member,
        live: &Live,
        so_far: Option<&Migration>,
    ) -> Result<Outcome, ApiError> {
        let Some(crd) = self.read_unchanged(member, live).await? else { return Ok(Outcome::Outdated) };
        match so_far.filter(|so_far| crd["metadata"]["generation"] == so_far.generation) {
            None => self.switch_storage(member, &crd).await,
            Some(so_far) => self.rewrite_page(member, &crd, so_far).await,
        }
    }

    async fn switch_storage(&self, member: &Member, crd: &Value) -> Result<Outcome, ApiError> {
        let marks = &self.settings.marks;
        let mut interim = storage::interim(write::prepare(member, marks, crd, Why::Repair).body, crd);
        interim["metadata"]["annotations"][marks.scheme.digest_annotation] = json!(INTERIM_DIGEST);
        // Before the switch, since from then on anyone's write would drop the field.
        if !storage::converts(&interim) {
            self.check_schema(crd, &interim).await?;
        }
        let interim = self.apply(member, &guarded_by(interim, crd), FORCE).await?;
        let generation = interim["metadata"]["generation"].as_i64().unwrap_or_default();
        let progress = Migration { generation, rewritten: 0, token: None };
        Ok(self.migrating(member, &interim, Some(progress), FOR_OTHER_API_SERVERS))
    }

    async fn check_schema(&self, crd: &Value, interim: &Value) -> Result<(), ApiError> {
        let schema =
            storage::storage_version(interim).map_or(&Value::Null, |version| &version["schema"]["openAPIV3Schema"]);
        let views = views(crd);
        if views.is_empty() {
            return Err(ApiError::other("it serves no version in which its instances could be checked"));
        }
        for resource in views {
            let mut token = None;
            loop {
                let page = self.client.page(&resource.collection(None), "", View::Whole, token.as_deref()).await?;
                for instance in page.items() {
                    let instance = instance?;
                    if let Some(field) = storage::undescribed_field(schema, &instance) {
                        return Err(would_lose(&resource, &instance, &field, interim));
                    }
                }
                token = page.next();
                if token.is_none() {
                    break;
                }
            }
        }
        Ok(())
    }

    async fn rewrite_page(&self, member: &Member, crd: &Value, so_far: &Migration) -> Result<Outcome, ApiError> {
        let views = views(crd);
        let old = views.iter().find(|view| &*view.version != storage_name(crd));
        let resource = old.or(views.first()).ok_or_else(|| ApiError::other("it serves no version"))?;
        if so_far.token.is_none() && !self.stores_as_defined(crd, resource).await? {
            return Ok(self.migrating(member, crd, Some(so_far.clone()), Duration::from_secs(1)));
        }
        if so_far.token.is_none() && storage::converts(crd) {
            self.check_conversion(member, crd, resource).await?;
        }
        let page = self.client.page(&resource.collection(None), "", View::Metadata, so_far.token.as_deref()).await?;
        let keys =
            page.items().map(|instance| Ok(resource.key_of(&instance?))).collect::<Result<Vec<_>, ApiError>>()?;
        let kept = member.body()["spec"]["versions"].take();
        let rewrites: Vec<_> =
            keys.iter().map(|key| self.rewrite(crd, &kept, resource, resource.path_of(key), &key.name)).collect();
        try_join_all(rewrites).await?;
        if let Some(token) = page.next() {
            let progress = Migration { rewritten: so_far.rewritten + keys.len(), token: Some(token), ..*so_far };
            return Ok(self.migrating(member, crd, Some(progress), Duration::ZERO));
        }
        let path =
            self.managed(&format!("{}/status", self.resource(&member.key, &member.version)?.path_of(&member.key)));
        let trim = guarded_by(json!({"status": {"storedVersions": [storage_name(crd)]}}), crd);
        Ok(self.migrating(
            member,
            &self.client.patch(&path, Patch::Merge, &trim, View::Whole).await?,
            None,
            Duration::ZERO,
        ))
    }

    /// What a webhook drops shows only once the new version is the stored one. So this tries every instance before any
    /// is rewritten, and on a loss switches back, or anyone's next write would drop the field.
    async fn check_conversion(&self, member: &Member, crd: &Value, old: &Resource) -> Result<(), ApiError> {
        let mut keys = Vec::new();
        self.client.for_each(&old.collection(None), "", View::Metadata, |it| keys.push(old.key_of(&it))).await?;
        let trials = stream::iter(keys).map(|key| async move {
            unless_gone(self.try_rewrite(crd, old, &old.path_of(&key)).await.map(drop), &key.name)
        });
        let Err(refusal) = trials.buffer_unordered(REQUESTS_IN_FLIGHT).try_collect::<Vec<_>>().await else {
            return Ok(());
        };
        let mut versions = crd["spec"]["versions"].clone();
        for version in versions.as_array_mut().into_iter().flatten() {
            version["storage"] = json!(version["name"] == *old.version);
        }
        let (path, back) = (self.write_path(&member.key, &member.version)?, json!({"spec": {"versions": versions}}));
        self.client.patch(&path, Patch::Merge, &guarded_by(back, crd), View::Metadata).await?;
        Err(refusal)
    }

    /// Discovery publishes a hash of the version that the server writes.
    async fn stores_as_defined(&self, crd: &Value, resource: &Resource) -> Result<bool, ApiError> {
        let GroupKind { group, kind } = &resource.kind;
        let hash = Sha256::digest(format!("{group}/{}/{kind}", storage_name(crd)));
        let hash = base64::engine::general_purpose::STANDARD.encode(&hash[..8]);
        let served =
            self.client.find(&group_version_path(group, &resource.version), View::Whole).await?.unwrap_or_default();
        let mut resources = served["resources"].as_array().into_iter().flatten();
        Ok(resources.any(|one| {
            one["name"] == *resource.plural && one.get("storageVersionHash").is_none_or(|told| *told == *hash)
        }))
    }

    /// A dry run goes to the stored version and back, and so shows what the real write would lose.
    async fn try_rewrite(&self, crd: &Value, resource: &Resource, path: &str) -> Result<Value, ApiError> {
        let before = self.client.get(path, View::Whole).await?;
        let after = self.client.patch(&format!("{path}?dryRun=All"), Patch::Merge, &json!({}), View::Whole).await?;
        let is_same_state = before["metadata"]["resourceVersion"] == after["metadata"]["resourceVersion"];
        match storage::missing_field(&before, &after).filter(|_| is_same_state) {
            Some(field) => Err(would_lose(resource, &before, &field, crd)),
            None => Ok(before),
        }
    }

    async fn rewrite(
        &self,
        crd: &Value,
        kept: &Value,
        resource: &Resource,
        path: String,
        name: &str,
    ) -> Result<(), ApiError> {
        let rewrite = async {
            let instance = self.try_rewrite(crd, resource, &path).await?;
            let is_dropped = |version: &str| !kept.as_array().into_iter().flatten().any(|it| it["name"] == version);
            let patch = storage::moving_managers(&instance, is_dropped, storage_name(crd));
            self.client.patch(&path, Patch::Json, &patch, View::Metadata).await.map(drop)
        };
        unless_gone(rewrite.await, name)
    }

    fn migrating(&self, member: &Member, crd: &Value, progress: Option<Migration>, pause: Duration) -> Outcome {
        let live: Arc<Live> = self.take_in(&member.key, crd);
        Outcome::Migrating { live, progress, pause }
    }
}
