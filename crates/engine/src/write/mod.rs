//! Works out the body of a write from a manifest and the object as it is, and which fields to reclaim first.

mod cede;
mod edits;
mod forecast;
mod obstacles;
mod reclaim;
#[cfg(test)]
mod tests;
mod wishes;

use serde_json::{Value, json};

use crate::fields::{Manager, managers};
use crate::{Live, Marks, Member, Scheme, UpdatePolicy, Why};

pub use edits::{has_drifted, last_writer};
pub use forecast::as_merge_patch;
pub use obstacles::{in_one_version, without_defaults};
pub use wishes::wishes_to_keep;

/// Tools whose fields are taken over with an object, so that removing a field from the manifest removes it.
const DELIVERY_TOOLS: [&str; 7] = [
    "helm",
    "kustomize-controller",
    "helm-controller",
    "argocd-controller",
    "argocd-application-controller",
    "kapp",
    "clm.cs.sap.com",
];

/// A write to an existing object.
#[derive(Clone)]
pub struct Write {
    pub body: Value,
    /// New `managedFields` to set first, so that the apply removes fields that others added.
    pub managed_fields: Option<Value>,
    /// Some field of the manifest is left to another manager.
    pub cedes: bool,
}

/// Whether [`prepare`] could make more of `member` than [`marked`] does, so that the whole object must be read.
pub fn needs_object(member: &Member, live: &Live) -> bool {
    !live.applied_by_us_alone
        || !is_applied(member)
        || !member.ignored_fields.is_empty()
        || (live.holds_replicas && !member.sets_replicas)
}

/// Whether a change in place is a server-side apply. The other policies allow manifests that cannot be applied.
pub fn is_applied(member: &Member) -> bool {
    member.update.is_server_side_apply() || (member.update == UpdatePolicy::Recreate && member.key.is_container())
}

/// The manifest with its owner's marks.
pub fn marked(member: &Member, marks: &Marks) -> Value {
    let mut body = member.body();
    let metadata = &mut body["metadata"];
    metadata["labels"][marks.scheme.label] = json!(marks.id);
    if marks.scheme.implied_digest != Some(&member.digest) {
        metadata["annotations"][marks.scheme.digest_annotation] = json!(member.digest);
    }
    if let Some(name) = &marks.name {
        metadata["annotations"][marks.scheme.owner_annotation] = json!(name);
    }
    if let (true, Some(finalizer)) = (member.key.defines_types(), marks.scheme.type_finalizer) {
        add_finalizers(metadata, &[json!(finalizer)]);
    }
    body
}

/// The `metadata` of a merge patch that makes an object ours and changes nothing else.
pub fn mark_only(member: &Member, marks: &Marks, object: &Value) -> Value {
    let mut patch = Value::Object(former_marks(marks, object));
    patch["labels"][marks.scheme.label] = json!(marks.id);
    patch["annotations"][marks.scheme.owner_annotation] = json!(marks.name);
    if member.is_once() {
        patch["annotations"][marks.scheme.digest_annotation] = json!(member.digest);
    }
    patch
}

/// The `metadata` of a merge patch that removes the marks of all earlier owners.
pub fn former_marks(marks: &Marks, object: &Value) -> serde_json::Map<String, Value> {
    let mut patch = json!({});
    for scheme in Scheme::ALL {
        let is_former =
            |claim: crate::Claim| scheme != marks.scheme || (scheme.unmarks_orphans && claim.id != marks.id);
        // Under one scheme the label is overwritten, but an owner reference would be left for the garbage collector.
        let has_remnants = match scheme == marks.scheme {
            true => scheme.stray_link(&object["metadata"]).is_some_and(|uid| !marks.links_to(&uid)),
            false => scheme.unmarks_orphans || !scheme.drop_finalizer(&object["metadata"]).is_empty(),
        };
        if scheme.claim(&object["metadata"]).map_or(has_remnants, is_former) {
            crate::fields::merge(&mut patch, Value::Object(scheme.unmark(&object["metadata"])));
        }
    }
    patch.as_object_mut().map(std::mem::take).unwrap_or_default()
}

/// The Helm release that `object` belongs to, as `NAMESPACE/NAME`, unless an owner has taken it already.
pub fn helm_release(object: &Value) -> Option<String> {
    let metadata = &object["metadata"];
    let [namespace, name] = ["meta.helm.sh/release-namespace", "meta.helm.sh/release-name"]
        .map(|key| metadata["annotations"][key].as_str());
    let is_taken = Scheme::ALL.into_iter().any(|scheme| scheme.claim(metadata).is_some());
    namespace.zip(name).filter(|_| !is_taken).map(|(namespace, name)| format!("{namespace}/{name}"))
}

/// The body of a PUT of `member` over `object`.
pub fn replacement(member: &Member, marks: &Marks, object: &Value, why: Why) -> Value {
    let member = &*wishes::respecting(member, marks.scheme, object, why);
    let mut body = marked(member, marks);
    cede::leave_to_others(&mut body, member, marks.scheme, object, &|_| false, true);
    add_finalizers(&mut body["metadata"], object["metadata"]["finalizers"].as_array().map_or(&[], Vec::as_slice));
    body
}

/// Shapes the apply of `member` over `object`.
pub fn prepare(member: &Member, marks: &Marks, object: &Value, why: Why) -> Write {
    let member = &*wishes::respecting(member, marks.scheme, object, why);
    let mut body = marked(member, marks);
    let overrides = member.update == UpdatePolicy::SsaOverride;
    // All owners of one scheme write under one name, so fields under ours may be those of one that has let go.
    let may_have_been_taken = marks.scheme.claim(&object["metadata"]).is_none();
    let loses_all = |manager: &Manager| {
        // A program that embeds Helm writes under its own name.
        let is_helm = || !manager.fields["f:metadata"]["f:annotations"]["f:meta.helm.sh/release-name"].is_null();
        let is_tool = || {
            DELIVERY_TOOLS.contains(&manager.name) || is_helm() || Scheme::ALL.iter().any(|scheme| manager.is(scheme))
        };
        manager.subresource.is_empty()
            && match why {
                Why::Update => manager.is(marks.scheme) || (overrides && manager.is_kubectl()),
                Why::Adopt => manager.is(marks.scheme) || (overrides && (manager.is_kubectl() || is_tool())),
                Why::Reapply => overrides && manager.is_kubectl(),
                Why::Repair => manager.is(marks.scheme) && may_have_been_taken,
                Why::Check => false,
            }
    };
    let manifest = body.clone();
    let cedes = cede::leave_to_others(&mut body, member, marks.scheme, object, &loses_all, false);
    let reclaim = reclaim::Reclaim { scheme: marks.scheme, object, manifest: &manifest, member, why };
    Write { body, managed_fields: reclaim.managed_fields(&loses_all), cedes }
}

/// For a repair that the server refused as invalid: takes everything from those who overwrote a field of ours.
pub fn reclaim_from_editors(member: &Member, marks: &Marks, object: &Value) -> Option<Value> {
    let member = &*wishes::respecting(member, marks.scheme, object, Why::Repair);
    let manifest = marked(member, marks);
    let reclaim = reclaim::Reclaim { scheme: marks.scheme, object, manifest: &manifest, member, why: Why::Repair };
    reclaim.managed_fields(&|manager| {
        manager.subresource.is_empty() && !manager.is(marks.scheme) && reclaim::overlaps(manager.fields, &manifest)
    })
}

/// The manager that most likely changed `object`: of those holding a field of the manifest, the last to write.
pub fn last_editor(member: &Member, scheme: &Scheme, object: &Value) -> Option<String> {
    let manifest = member.body();
    let others = managers(object).filter(|manager| !manager.is(scheme) && !manager.only_holds_finalizers());
    others.max_by_key(|manager| (reclaim::overlaps(manager.fields, &manifest), manager.time)).map(|m| m.name.to_owned())
}

fn add_finalizers(metadata: &mut Value, finalizers: &[Value]) {
    let mut all = metadata["finalizers"].as_array().cloned().unwrap_or_default();
    for finalizer in finalizers {
        if !all.contains(finalizer) {
            all.push(finalizer.clone());
        }
    }
    if !all.is_empty() {
        metadata["finalizers"] = Value::Array(all);
    }
}
