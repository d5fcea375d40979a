//! Creating members, and deciding how an existing one is written.

use std::sync::Arc;

use serde_json::{Value, json};
use tidewright_engine::{Live, Member, Outcome, Trouble, UpdatePolicy, Why, write};

use super::Executor;
use crate::error::Cause;
use crate::{ApiError, Patch, View, encode};

pub(super) const FORCE: &str = "&force=true";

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
        let mut error = match self.write_in_place(member, live, why, report_only).await {
            Err(error) if error.is_invalid() && !why.is_drift() => error,
            outcome => return outcome,
        };
        let recreates = member.update == UpdatePolicy::Recreate && !member.key.is_container();
        let is_immutable = member.recreate_on_immutable && error.cause == Cause::Immutable;
        if !recreates && !is_immutable {
            return Err(error);
        }
        let Some(object) = self.read_unchanged(member, live).await? else { return Ok(Outcome::Outdated) };
        // A Job that Helm has written carries its chart's wish under Helm's name, and holds nothing.
        let is_of_its_manifest = |wish: &&str| {
            let value = |object: &Value| object["metadata"]["annotations"][*wish].clone();
            member.key.runs_to_completion() && value(&member.body()) == value(&object)
        };
        let mut wishes = write::wishes_to_keep(self.settings.marks.scheme, &object).into_iter();
        if let Some(wish) = wishes.find(|wish| !is_of_its_manifest(wish)) {
            error.message = format!("its annotation {wish} forbids recreating it, and {}", error.message);
            return Err(error);
        }
        if member.must_not_be_recreated {
            let message = "has to be recreated, which has not been approved".to_owned();
            return Ok(Outcome::Failed { message, trouble: Trouble::Unapproved });
        }
        // Only what is ours may be deleted, so an adoption marks the object first and recreates it in a later step.
        if why == Why::Adopt {
            return self.mark(member, live).await;
        }
        self.recreate(member, &self.take_in(&member.key, &object)).await
    }

    pub(super) async fn mark(&self, member: &Member, live: &Live) -> Result<Outcome, ApiError> {
        let Some(object) = self.read_unchanged(member, live).await? else { return Ok(Outcome::Outdated) };
        Ok(Outcome::Marked(self.take_in(&member.key, &self.patch_marks(member, &object).await?)))
    }

    pub(super) async fn patch_marks(&self, member: &Member, object: &Value) -> Result<Value, ApiError> {
        let patch = guarded_by(json!({"metadata": write::mark_only(member, &self.settings.marks, object)}), object);
        let path = self.write_path(&member.key, &member.version)?;
        let marked = self.client.patch(&path, Patch::Merge, &patch, View::Whole).await?;
        self.note_adoption(object);
        Ok(marked)
    }

    /// `object` is as it was before.
    pub(super) fn note_adoption(&self, object: &Value) {
        // An import has disarmed Helm already.
        self.findings.lock().helm_releases.extend(write::helm_release(object).filter(|_| !self.settings.is_takeover));
    }

    /// The whole object, unless it has changed in something that the planner decided by.
    pub(super) async fn read_unchanged(&self, member: &Member, planned: &Live) -> Result<Option<Value>, ApiError> {
        let key = &member.key;
        let object = self.client.get(&self.resource(key, &member.version)?.path_of(key), View::Whole).await?;
        let now = Live::of(key, &object, self.settings.marks.scheme);
        let is_same = (&now.uid, &now.holder, &now.rival, &now.digest)
            == (&planned.uid, &planned.holder, &planned.rival, &planned.digest);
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
