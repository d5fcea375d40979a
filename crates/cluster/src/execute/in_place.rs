//! Changing a member without deleting it, and comparing it with its manifest.

use std::sync::Arc;

use serde_json::{Value, json};
use tidewright_engine::write::{self, Write};
use tidewright_engine::{Live, Member, Outcome, UpdatePolicy, Why, content_hash};

use super::Executor;
use super::write::{FORCE, guarded, guarded_by};
use crate::{ApiError, Patch, View};

const FORCE_DRY: &str = "&force=true&dryRun=All";
const DRY: &str = "&dryRun=All";
const STRICT: &str = "&fieldValidation=Strict";

/// Whether the cause may lie in the object as it is, and not in the manifest.
fn may_be_curable(error: &ApiError) -> bool {
    error.is_invalid() || error.is_failed_merge()
}

impl Executor<'_> {
    pub(super) async fn write_in_place(
        &self,
        member: &Member,
        live: &Arc<Live>,
        why: Why,
        report_only: bool,
    ) -> Result<Outcome, ApiError> {
        let (key, marks) = (&member.key, &self.settings.marks);
        if why != Why::Adopt && !write::needs_object(member, live) {
            match self.write_unseen(member, live, why, report_only).await {
                Ok(Some(outcome)) => return Ok(outcome),
                Err(error) if !may_be_curable(&error) => return Err(error),
                _ => {}
            }
        }
        let Some(mut object) = self.read_unchanged(member, live).await? else { return Ok(Outcome::Outdated) };
        if why == Why::Adopt && !write::former_marks(marks, &object).is_empty() {
            object = self.patch_marks(member, &object).await?;
        }
        let prepared = write::prepare(member, marks, &object, why);
        if !why.is_drift() {
            let written = self.send(member, &mut object, prepared, why).await?;
            if why == Why::Adopt {
                self.note_adoption(&object);
            }
            return Ok(Outcome::Written { live: self.take_in(key, &written), editor: None });
        }

        let before = content_hash(&object);
        let editor = write::last_editor(member, marks.scheme, &object);
        let is_certain = why == Why::Repair && !prepared.cedes && member.update.is_server_side_apply();
        if report_only || (!is_certain && prepared.managed_fields.is_none()) {
            match self.try_out(member, &object, &prepared.body).await {
                Ok(result) if content_hash(&result) == before => {
                    return Ok(Outcome::Unchanged(self.take_in(key, &object)));
                }
                Err(error) if !error.is_invalid() => return Err(error),
                _ if report_only => return Ok(Outcome::Differs { live: self.take_in(key, &object), editor }),
                _ => {}
            }
        }
        let written = self.take_in(key, &self.send(member, &mut object, prepared, why).await?);
        Ok(if written.content == Some(before) {
            Outcome::Unchanged(written)
        } else {
            Outcome::Written { live: written, editor }
        })
    }

    /// Spares the read of an object that nobody else writes. `None` if it is needed after all.
    async fn write_unseen(
        &self,
        member: &Member,
        live: &Arc<Live>,
        why: Why,
        report_only: bool,
    ) -> Result<Option<Outcome>, ApiError> {
        let body = guarded(write::marked(member, &self.settings.marks), &live.uid, &live.resource_version);
        if why == Why::Update || (why == Why::Repair && !report_only) {
            let written = self.apply(member, &body, FORCE).await?;
            return Ok(Some(Outcome::Written { live: self.take_in(&member.key, &written), editor: None }));
        }
        let Some(content) = live.content else { return Ok(None) };
        let is_same = content_hash(&self.apply(member, &body, FORCE_DRY).await?) == content;
        Ok(is_same.then(|| Outcome::Unchanged(live.clone())))
    }

    /// The object with the fields of `body` put back. What others have added stays, since that is no drift.
    async fn try_out(&self, member: &Member, object: &Value, body: &Value) -> Result<Value, ApiError> {
        if write::is_applied(member) {
            match self.apply(member, &guarded_by(body.clone(), object), FORCE_DRY).await {
                Err(error) if error.is_failed_merge() && write::in_one_version(member, object, body).is_some() => {}
                result => return result,
            }
        }
        self.merge(member, object, body, DRY).await
    }

    /// Writes by the member's update policy. `object` follows the changes to its `managedFields`.
    async fn send(&self, member: &Member, object: &mut Value, prepared: Write, why: Why) -> Result<Value, ApiError> {
        let marks = &self.settings.marks;
        if member.update == UpdatePolicy::Replace {
            let body = guarded_by(write::replacement(member, marks, object, why), object);
            let path = self.write_path(&member.key, &member.version)? + STRICT;
            match self.client.put(&path, &body, View::Whole).await {
                // A bound claim or a Job has gained fields that cannot be dropped, and a repair need not drop them.
                Err(error) if error.is_invalid() && why.is_drift() => {}
                written => return written,
            }
        }
        let error = match self.reclaim_and_write(member, object, &prepared).await {
            Err(error) if may_be_curable(&error) => error,
            written => return written,
        };
        let cure = match error.is_invalid() {
            true => write::without_defaults(member, marks.scheme, object, &prepared.body, &error.fields),
            false => write::in_one_version(member, object, &prepared.body),
        };
        if let Some(cure) = cure
            && self.would_accept(member, object, &cure).await?
        {
            return self.reclaim_and_write(member, object, &cure).await;
        }
        // The edit brought fields that are valid only with it, such as `rollingUpdate` with another strategy.
        match write::reclaim_from_editors(member, marks, object).filter(|_| why.is_drift() && error.is_invalid()) {
            None => Err(error),
            managed_fields => self.reclaim_and_write(member, object, &Write { managed_fields, ..prepared }).await,
        }
    }

    /// A cure that fails halfway would leave us holding fields that every later apply tries to remove.
    async fn would_accept(&self, member: &Member, object: &Value, cure: &Write) -> Result<bool, ApiError> {
        let mut object = object.clone();
        object["metadata"]["managedFields"] = cure.managed_fields.clone().unwrap_or_default();
        match self.merge(member, &object, &cure.body, DRY).await {
            Ok(_) => Ok(true),
            Err(error) if may_be_curable(&error) || error.code == 400 => Ok(false),
            Err(error) => Err(error),
        }
    }

    async fn reclaim_and_write(&self, member: &Member, object: &mut Value, write: &Write) -> Result<Value, ApiError> {
        // The dry run of an apply would not see the dry run that has reclaimed fields before it.
        let is_merged = !write::is_applied(member) || (self.client.is_dry() && write.managed_fields.is_some());
        if let Some(managed_fields) = &write.managed_fields {
            if !is_merged {
                let patch = json!([
                    {"op": "replace", "path": "/metadata/managedFields", "value": managed_fields},
                    {"op": "replace", "path": "/metadata/resourceVersion", "value": object["metadata"]["resourceVersion"]},
                ]);
                let path = self.write_path(&member.key, &member.version)?;
                let mut patched = self.client.patch(&path, Patch::Json, &patch, View::Metadata).await?;
                object["metadata"]["resourceVersion"] = patched["metadata"]["resourceVersion"].take();
            }
            object["metadata"]["managedFields"] = managed_fields.clone();
        }
        if is_merged {
            self.merge(member, object, &write.body, "").await
        } else {
            self.apply(member, &guarded_by(write.body.clone(), object), FORCE).await
        }
    }

    async fn merge(&self, member: &Member, object: &Value, body: &Value, options: &str) -> Result<Value, ApiError> {
        let patch = guarded_by(write::as_merge_patch(body, self.settings.marks.scheme, object), object);
        let path = self.write_path(&member.key, &member.version)? + STRICT + options;
        self.client.patch(&path, Patch::Merge, &patch, View::Whole).await
    }
}
