//! Creating members, and changing them in place.

use std::sync::Arc;

use serde_json::{Value, json};
use tidewright_engine::{Live, Member, Outcome, UpdatePolicy, Why, content_hash, storage, write};

use super::Executor;
use crate::{ApiError, Patch, View, encode};

/// How the API server words its refusal to change a field after creation.
const IMMUTABLE: [&str; 6] = [
    "immutable",
    "may not change",
    "cannot change",
    "updates to statefulset spec",
    "are forbidden",
    "may not be changed",
];

const DROPPED_VERSION: &str = "request to convert CR to an invalid group/version: ";

pub(super) const FORCE: &str = "&force=true";
const FORCE_DRY: &str = "&force=true&dryRun=All";

impl Executor<'_> {
    pub(super) async fn ensure_namespace(&self, name: &str) -> Result<Outcome, ApiError> {
        match self.client.find(&format!("/api/v1/namespaces/{}", encode(name)), View::Metadata).await {
            Ok(None) => {}
            // A tenant may write in a Namespace that it may not read. If it is missing, that write will say so.
            Err(error) if !error.is_forbidden() => return Err(error),
            Ok(Some(_)) | Err(_) => return Ok(Outcome::Done),
        }
        let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
        match self.client.post(&self.managed("/api/v1/namespaces"), &namespace, View::Metadata).await {
            Err(error) if !error.is_conflict() => Err(error),
            _ => Ok(Outcome::Done),
        }
    }

    pub(super) async fn create(&self, member: &Member) -> Result<Outcome, ApiError> {
        let mut body = write::marked(member, &self.settings.marks);
        let created = if member.update.is_server_side_apply() {
            // No stored object has this version, and an apply that creates ignores it: so this can only create.
            body["metadata"]["resourceVersion"] = json!("1");
            self.apply(member, &body, "").await?
        } else {
            self.post(member, &body, "").await?
        };
        Ok(Outcome::Written { live: self.take_in(&member.key, &created), editor: None })
    }

    pub(super) async fn post(&self, member: &Member, body: &Value, options: &str) -> Result<Value, ApiError> {
        let collection = self.resource(&member.key, &member.version)?.collection(member.key.namespace.as_deref());
        self.client
            .post(&format!("{}&fieldValidation=Strict{options}", self.managed(&collection)), body, View::Whole)
            .await
    }

    pub(super) async fn apply(&self, member: &Member, body: &Value, options: &str) -> Result<Value, ApiError> {
        let path = self.write_path(&member.key, &member.version)? + options;
        self.client.patch(&path, Patch::Apply, body, View::Whole).await
    }

    pub(super) async fn write(
        &self,
        member: &Member,
        live: &Arc<Live>,
        why: Why,
        report_only: bool,
    ) -> Result<Outcome, ApiError> {
        let error = match self.write_in_place(member, live, why, report_only).await {
            Err(error) if error.is_invalid() && !why.is_drift() => error,
            Err(error) if !report_only => return self.leave_dropped_version(member, live, error).await,
            outcome => return outcome,
        };
        let recreates = member.update == UpdatePolicy::Recreate && !member.key.is_container();
        let is_immutable = member.recreate_on_immutable && IMMUTABLE.iter().any(|words| error.message.contains(words));
        if !recreates && !is_immutable {
            return Err(error);
        }
        // Only what is ours may be deleted, so an adoption marks the object first and recreates it in a later step.
        if why == Why::Adopt {
            return self.mark(member, live).await;
        }
        match self.read_unchanged(member, live).await? {
            Some(object) => self.recreate(member, &self.take_in(&member.key, &object)).await,
            None => Ok(Outcome::Outdated),
        }
    }

    /// Mends an instance whose managers wrote it in a version that its CRD has since lost, if that is what `error` says.
    async fn leave_dropped_version(&self, member: &Member, live: &Live, error: ApiError) -> Result<Outcome, ApiError> {
        let named = error.message.split_once(DROPPED_VERSION).and_then(|(_, rest)| rest.split_once('/'));
        let Some(dropped) = named.and_then(|(_, rest)| rest.split(|it: char| !it.is_ascii_alphanumeric()).next())
        else {
            return Err(error);
        };
        let Some(object) = self.read_unchanged(member, live).await? else { return Ok(Outcome::Outdated) };
        let patch = storage::moving_managers(&object, |version| version == dropped, &member.version);
        if dropped == &*member.version || patch == json!([]) {
            return Err(error);
        }
        self.client.patch(&self.write_path(&member.key, &member.version)?, Patch::Json, &patch, View::Metadata).await?;
        Ok(Outcome::Outdated)
    }

    async fn write_in_place(
        &self,
        member: &Member,
        live: &Arc<Live>,
        why: Why,
        report_only: bool,
    ) -> Result<Outcome, ApiError> {
        let (key, marks) = (&member.key, &self.settings.marks);
        if why != Why::Adopt && !write::needs_object(member, live) {
            let body = guarded(write::marked(member, marks), &live.uid, &live.resource_version);
            if why == Why::Update || (why == Why::Repair && !report_only) {
                let written = self.apply(member, &body, FORCE).await?;
                return Ok(Outcome::Written { live: self.take_in(key, &written), editor: None });
            }
            if live.content.is_some()
                && Some(content_hash(&self.apply(member, &body, FORCE_DRY).await?)) == live.content
            {
                return Ok(Outcome::Unchanged(live.clone()));
            }
        }
        let Some(mut object) = self.read_unchanged(member, live).await? else { return Ok(Outcome::Outdated) };
        if why == Why::Adopt && !write::former_marks(marks, &object).is_empty() {
            object = self.patch_marks(member, &object).await?;
        }
        let prepared = write::prepare(member, marks, &object, why);
        let body = guarded_by(prepared.body, &object);
        if !why.is_drift() {
            let written = if member.update == UpdatePolicy::Replace {
                let path = self.write_path(key, &member.version)? + "&fieldValidation=Strict";
                self.client.put(&path, &body, View::Whole).await?
            } else {
                self.reclaim_and_apply(member, body, prepared.managed_fields).await?
            };
            return Ok(Outcome::Written { live: self.take_in(key, &written), editor: None });
        }

        let before = content_hash(&object);
        let editor = write::last_editor(member, marks.scheme, &object);
        let is_certain = why == Why::Repair && !prepared.cedes && member.update.is_server_side_apply();
        if report_only || (!is_certain && prepared.managed_fields.is_none()) {
            match self.apply(member, &body, FORCE_DRY).await {
                Ok(result) if content_hash(&result) == before => {
                    return Ok(Outcome::Unchanged(self.take_in(key, &object)));
                }
                Err(error) if !error.is_invalid() => return Err(error),
                _ if report_only => return Ok(Outcome::Differs { live: self.take_in(key, &object), editor }),
                _ => {}
            }
        }
        let written = self.take_in(key, &self.repair(member, live, body, prepared.managed_fields).await?);
        Ok(if written.content == Some(before) {
            Outcome::Unchanged(written)
        } else {
            Outcome::Written { live: written, editor }
        })
    }

    async fn repair(
        &self,
        member: &Member,
        live: &Live,
        body: Value,
        managed_fields: Option<Value>,
    ) -> Result<Value, ApiError> {
        let error = match self.reclaim_and_apply(member, body.clone(), managed_fields).await {
            Err(error) if error.is_invalid() => error,
            written => return written,
        };
        // The edit brought fields that are valid only with it, such as `rollingUpdate` with another strategy.
        let Some(object) = self.read_unchanged(member, live).await? else { return Err(error) };
        match write::reclaim_from_editors(member, &self.settings.marks, &object) {
            Some(fields) => self.reclaim_and_apply(member, guarded_by(body, &object), Some(fields)).await,
            None => Err(error),
        }
    }

    async fn reclaim_and_apply(
        &self,
        member: &Member,
        mut body: Value,
        managed_fields: Option<Value>,
    ) -> Result<Value, ApiError> {
        if let Some(managed_fields) = managed_fields {
            let patch = json!([
                {"op": "replace", "path": "/metadata/managedFields", "value": managed_fields},
                {"op": "replace", "path": "/metadata/resourceVersion", "value": body["metadata"]["resourceVersion"]},
            ]);
            let path = self.write_path(&member.key, &member.version)?;
            body = guarded_by(body, &self.client.patch(&path, Patch::Json, &patch, View::Metadata).await?);
        }
        self.apply(member, &body, FORCE).await
    }

    pub(super) async fn mark(&self, member: &Member, live: &Live) -> Result<Outcome, ApiError> {
        let Some(object) = self.read_unchanged(member, live).await? else { return Ok(Outcome::Outdated) };
        Ok(Outcome::Marked(self.take_in(&member.key, &self.patch_marks(member, &object).await?)))
    }

    async fn patch_marks(&self, member: &Member, object: &Value) -> Result<Value, ApiError> {
        let patch = guarded_by(json!({"metadata": write::mark_only(member, &self.settings.marks, object)}), object);
        self.client.patch(&self.write_path(&member.key, &member.version)?, Patch::Merge, &patch, View::Whole).await
    }

    /// The whole object, unless it has changed in something that the planner decided by.
    pub(super) async fn read_unchanged(&self, member: &Member, planned: &Live) -> Result<Option<Value>, ApiError> {
        let key = &member.key;
        let object = self.client.get(&self.resource(key, &member.version)?.path_of(key), View::Whole).await?;
        let now = Live::of(key, &object, self.settings.marks.scheme);
        let is_same = now.uid == planned.uid && now.holder == planned.holder && now.rival == planned.rival;
        Ok((is_same && !now.terminating).then_some(object))
    }
}

/// The UID guards against a namesake, and the version against an adoption since we looked.
pub(super) fn guarded(mut body: Value, uid: &str, resource_version: &str) -> Value {
    body["metadata"]["uid"] = json!(uid);
    body["metadata"]["resourceVersion"] = json!(resource_version);
    body
}

pub(super) fn guarded_by(body: Value, object: &Value) -> Value {
    let text = |field: &str| object["metadata"][field].as_str().unwrap_or_default();
    guarded(body, text("uid"), text("resourceVersion"))
}
