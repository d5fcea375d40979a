//! The small summary that is kept of an object in the cluster.

use std::io::Write as _;
use std::sync::Arc;

use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::fields::{Manager, managers};
use crate::{Claim, Health, Judge, ObjectKey, Readiness, Scheme, Wish, annotations, health};

#[derive(Clone, Debug, PartialEq)]
pub struct Live {
    pub uid: Arc<str>,
    pub resource_version: Arc<str>,
    /// Changes whenever the object may have been edited: the generation, or the resource version if there is none.
    pub version: Arc<str>,
    /// Hash of the fields that our manager owns. A field that someone else changes or removes leaves that set.
    pub fingerprint: Arc<str>,
    /// The owner under our scheme.
    pub holder: Option<Claim>,
    /// The owner under another scheme.
    pub rival: Option<Claim>,
    /// The UID of an owner under our scheme that it still refers to, though its label is gone.
    pub stray_link: Option<Arc<str>>,
    pub digest: Option<Arc<str>>,
    pub health: Health,
    /// How a Job or Pod ended. Unlike `health`, it shows while the object terminates.
    pub outcome: Option<Readiness>,
    pub terminating: bool,
    pub wish: Option<Wish>,
    pub is_helm_hook: bool,
    /// Of a claim that is not bound and that no Pod has asked for: its storage class.
    pub unclaimed_class: Option<Arc<str>>,
    pub has_type_finalizer: bool,
    /// Whether a workload has created Pods.
    pub has_pods: bool,
    /// Nobody else manages a field, and nothing of ours is left from other kinds of write or must be carried over.
    pub applied_by_us_alone: bool,
    pub holds_replicas: bool,
    /// Of a CRD: the versions in which instances may be stored.
    pub stored_versions: Box<[Arc<str>]>,
    /// See [`content_hash`]. Unknown where only the metadata was seen.
    pub content: Option<u64>,
}

impl Live {
    /// Summarises an object, or its metadata alone if its kind has no status.
    pub fn of(key: &ObjectKey, object: &Value, scheme: &'static Scheme) -> Self {
        let metadata = &object["metadata"];
        let text = |value: &Value| value.as_str().map(Arc::<str>::from);
        let resource_version = text(&metadata["resourceVersion"]).unwrap_or_default();
        let (ours, others): (Vec<_>, Vec<_>) = managers(object).partition(|manager| manager.is(scheme));
        let ours: Vec<_> = ours.into_iter().filter(|manager| !manager.only_holds_finalizers()).collect();
        let written_whole = ours.iter().any(|manager| !manager.applied);
        let version = match metadata["generation"].as_i64() {
            // A PUT does not take the fields it leaves unchanged, and label edits do not raise the generation.
            Some(generation) if written_whole => {
                format!("{generation}-{:08x}", hash([&metadata["labels"], &metadata["annotations"]]) as u32).into()
            }
            Some(generation) => generation.to_string().into(),
            None => resource_version.clone(),
        };
        Self {
            uid: text(&metadata["uid"]).unwrap_or_default(),
            resource_version,
            version,
            fingerprint: format!("{:016x}", hash(ours.iter().map(|manager| manager.fields))).into(),
            holder: scheme.claim(metadata),
            rival: Scheme::ALL.into_iter().filter(|other| *other != scheme).find_map(|other| other.claim(metadata)),
            stray_link: scheme.stray_link(metadata),
            digest: text(&metadata["annotations"][scheme.digest_annotation]).or(scheme.implied_digest.map(Arc::from)),
            health: health::assess(key, object),
            outcome: health::outcome(key, object),
            terminating: metadata["deletionTimestamp"].is_string(),
            wish: Wish::of(object, scheme),
            is_helm_hook: metadata["annotations"][annotations::HELM_HOOK].is_string(),
            unclaimed_class: unclaimed_class(key, object).map(Arc::from),
            has_type_finalizer: key.defines_types() && !scheme.drop_finalizer(metadata).is_empty(),
            has_pods: ["replicas", "currentNumberScheduled"].iter().any(|n| object["status"][n].as_i64() > Some(0)),
            applied_by_us_alone: !written_whole && others.iter().all(Manager::only_holds_finalizers),
            holds_replicas: ours.iter().any(|manager| manager.fields["f:spec"].get("f:replicas").is_some()),
            stored_versions: if key.is_crd() {
                version_names(&object["status"]["storedVersions"])
            } else {
                Box::default()
            },
            content: None,
        }
    }

    /// Summarises a whole object.
    pub fn of_whole(key: &ObjectKey, object: &Value, scheme: &'static Scheme) -> Self {
        Self { content: Some(content_hash(object)), ..Self::of(key, object, scheme) }
    }

    /// With the verdict of an owner's own rules. Without this, the verdict is that of kstatus.
    pub fn judged(self, judge: &Judge, key: &ObjectKey, object: &Value, promises_status: bool) -> Self {
        Self { health: judge.assess(key, object, promises_status), ..self }
    }

    /// Whether someone has asked, on the object itself, that it be kept.
    pub fn is_protected(&self) -> bool {
        self.wish.is_some_and(|wish| wish.is_added && wish.keeps())
    }

    /// Whether the planner could decide differently for `self` than for `earlier`.
    pub fn matters_since(&self, earlier: &Self) -> bool {
        *self != Self { resource_version: self.resource_version.clone(), content: self.content, ..earlier.clone() }
    }
}

pub(crate) fn version_names(versions: &Value) -> Box<[Arc<str>]> {
    let names =
        versions.as_array().into_iter().flatten().filter_map(|version| version.as_str().or(version["name"].as_str()));
    names.map(Arc::from).collect()
}

fn unclaimed_class<'a>(key: &ObjectKey, object: &'a Value) -> Option<&'a str> {
    let is_unclaimed = key.is("", "PersistentVolumeClaim")
        && object["status"]["phase"] == "Pending"
        && object["spec"]["volumeName"].is_null()
        && object["metadata"]["annotations"]["volume.kubernetes.io/selected-node"].is_null();
    is_unclaimed.then(|| object["spec"]["storageClassName"].as_str().filter(|name| !name.is_empty()))?
}

/// Hashes what a manifest can set: not the status, and not the server's bookkeeping.
pub fn content_hash(object: &Value) -> u64 {
    let metadata = ["labels", "annotations", "finalizers", "ownerReferences"].map(|field| &object["metadata"][field]);
    let fields = object.as_object().into_iter().flatten();
    let content = fields.filter(|(name, _)| !matches!(name.as_str(), "metadata" | "status" | "apiVersion" | "kind"));
    hash(metadata.into_iter().chain(content.map(|(_, value)| value)))
}

/// Stable across releases, because fingerprints are stored.
fn hash<'a>(values: impl IntoIterator<Item = &'a Value>) -> u64 {
    let mut hasher = std::io::BufWriter::with_capacity(512, Sha256::new());
    for value in values {
        // Writing to a hasher cannot fail.
        let _ = serde_json::to_writer(&mut hasher, value);
    }
    let _ = hasher.flush();
    hasher.get_ref().clone().finalize().iter().take(8).fold(0, |sum, byte| sum << 8 | u64::from(*byte))
}
