//! One checked manifest, with its annotations read.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::scopes::{Resolver, provided_types};
use super::{Hook, InputError, Settings, normalise};
use crate::health::Hints;
use crate::manifest::ChartFolder;
use crate::policy::parse_switch;
use crate::{
    AdoptionPolicy, DeletePolicy, DriftPolicy, GroupKind, ManagedType, Manifest, Marks, ObjectKey, ReconcilePolicy,
    UpdatePolicy, annotations as keys, duration, parse_policy,
};

const ONCE: &str = "__once__";
/// An interval of zero would check a member in a busy loop.
const SHORTEST_REAPPLY: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DeleteHook {
    PreDelete,
    PostDelete,
}

/// The parts of a wave that wait for each other's readiness.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum WaveStage {
    Ordinary,
    ApiService,
    Instance,
    /// One hook Job or Pod, by its place among those of its weight.
    Run(usize),
}

/// What a member must reach before the next wave starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Awaited {
    Existence,
    Readiness,
    /// A Pod is ready while it runs, and a Job while it is suspended. Neither has done its work then.
    Success,
}

#[derive(Clone, PartialEq)]
pub struct Member {
    pub key: ObjectKey,
    pub version: Arc<str>,
    pub origin: String,
    pub digest: Arc<str>,
    pub adoption: AdoptionPolicy,
    pub reconcile: ReconcilePolicy,
    pub update: UpdatePolicy,
    pub delete: DeletePolicy,
    pub drift: DriftPolicy,
    pub apply_order: i16,
    pub delete_order: i16,
    pub purge_order: Option<i16>,
    pub reapply_interval: Duration,
    pub recreate_on_immutable: bool,
    /// Overrules whatever else would have it deleted and created anew.
    pub must_not_be_recreated: bool,
    pub delete_on_failure: bool,
    pub(super) is_point_of_no_return: bool,
    pub managed_types: Vec<ManagedType>,
    pub hook: Option<Hook>,
    pub(crate) delete_hooks: Vec<DeleteHook>,
    pub(crate) folder: Option<ChartFolder>,
    pub(crate) chose_its_wave: bool,
    /// Other members of the set have the same key.
    pub(crate) takes_turns: bool,
    pub(crate) awaits: Awaited,
    pub(crate) stage: WaveStage,
    pub(crate) ignored_fields: Vec<Vec<String>>,
    pub(crate) sets_replicas: bool,
    /// A Job that deletes itself when it has finished.
    pub(crate) expires: bool,
    /// Kept as text, which takes a tenth of the memory of a parsed tree.
    json: Arc<str>,
}

/// Leaves out the body, which may be a Secret's.
impl std::fmt::Debug for Member {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} from {}", self.key, self.origin)
    }
}

impl Member {
    pub(super) fn new(manifest: Manifest, settings: &Settings, resolver: &mut Resolver) -> Result<Self, InputError> {
        let folder = manifest.chart_folder();
        let Manifest { origin, body } = manifest;
        let (key, version) = identify(&body, settings, resolver).map_err(|cause| {
            let named = body["kind"].as_str().zip(body["metadata"]["name"].as_str());
            let origin = named.map_or(origin.clone(), |(kind, name)| format!("{origin}: {kind} {name}"));
            InputError { origin, cause, is_unknown_kind: resolver.met_unknown_kind }
        })?;
        let is_instance = ManagedType::covers(&resolver.own_types, &key, &version);
        let subject = format!("{origin}: {key}");
        Self::read(key, version, (origin, folder), body, settings, is_instance)
            .map_err(|cause| InputError::new(subject, cause))
    }

    pub(super) fn text_size(&self) -> usize {
        self.json.len()
    }

    fn read(
        key: ObjectKey,
        version: Arc<str>,
        (origin, folder): (String, Option<ChartFolder>),
        mut body: Value,
        settings: &Settings,
        is_instance: bool,
    ) -> Result<Self, String> {
        normalise::clean_metadata(&mut body["metadata"], key.namespace.as_deref())?;
        if key.is_secret() {
            normalise::fold_secret(&mut body)?;
        } else if key.is("", "ConfigMap") {
            normalise::check_config_map(&mut body)?;
        }
        let annotations = Annotations(&body["metadata"]["annotations"]);
        let has_hints = annotations.read(keys::STATUS_HINT, Hints::parse)? != Hints::default();
        let purge_order = annotations.read(keys::PURGE_ORDER, parse_order)?;
        if purge_order.is_some() && key.is_container() {
            return Err(format!("annotation {}: purging a {} would delete what it holds", keys::PURGE_ORDER, key.kind));
        }
        let reapply = annotations.read(keys::REAPPLY_INTERVAL, |text| {
            unless_empty(text, |text| duration::parse(text).map_err(|error| error.to_string()))
        })?;
        // An owner's consent does not reach objects that may hold data: those must give their own.
        let may_recreate = annotations.read(keys::RECREATE_ON_IMMUTABLE, parse_switch)?;
        let reconcile = annotations.read(keys::RECONCILE_POLICY, parse_policy)?.unwrap_or_default();
        let apply_order = annotations.read(keys::APPLY_ORDER, parse_order)?;
        let delete_hooks = annotations.read(keys::HOOK, parse_hooks)?;
        // The output of `helm template`, checked in, has Helm's annotations without the policies that make a hook.
        let is_hook = annotations.0[keys::HELM_HOOK].is_string()
            && folder != Some(ChartFolder::Crds)
            && (folder.is_some() || reconcile != ReconcilePolicy::OnObjectChange);
        let is_hook_run = is_hook && key.runs_to_completion();
        let may_recreate =
            may_recreate.unwrap_or(is_hook_run || (settings.recreate_on_immutable && key.is_stateless()));
        let ends = matches!(body["spec"]["restartPolicy"].as_str(), Some("Never" | "OnFailure")) || &*key.kind == "Job";
        let is_task = key.runs_to_completion() && ends && (purge_order.is_some() || !delete_hooks.is_empty());
        let mut member = Self {
            adoption: annotations.read(keys::ADOPTION_POLICY, parse_policy)?.unwrap_or(settings.adoption),
            reconcile,
            update: annotations.read(keys::UPDATE_POLICY, parse_policy)?.unwrap_or(settings.update),
            delete: annotations.read(keys::DELETE_POLICY, parse_policy)?.unwrap_or(settings.delete),
            drift: annotations.read(keys::DRIFT, parse_policy)?.unwrap_or(settings.drift),
            apply_order: apply_order.unwrap_or(0),
            chose_its_wave: apply_order.is_some(),
            delete_order: annotations.read(keys::DELETE_ORDER, parse_order)?.unwrap_or(0),
            purge_order,
            reapply_interval: reapply.unwrap_or(settings.reapply_interval).max(SHORTEST_REAPPLY),
            recreate_on_immutable: may_recreate && !key.is_container(),
            delete_on_failure: annotations.read(keys::DELETE_ON_FAILURE, parse_switch)?.unwrap_or(false),
            must_not_be_recreated: false,
            is_point_of_no_return: annotations.read(keys::POINT_OF_NO_RETURN, parse_switch)?.unwrap_or(false),
            hook: is_hook.then(|| Hook::new(&body, reconcile == ReconcilePolicy::Once, settings)),
            delete_hooks,
            folder,
            takes_turns: false,
            awaits: if is_hook_run || is_task {
                Awaited::Success
            } else if is_hook && !has_hints && !key.is_crd() {
                Awaited::Existence
            } else {
                Awaited::Readiness
            },
            ignored_fields: annotations.read(keys::IGNORE_FIELDS, parse_pointers)?,
            managed_types: provided_types(&key, &body),
            stage: match (key.is_api_service(), is_instance) {
                (true, _) => WaveStage::ApiService,
                (false, true) => WaveStage::Instance,
                (false, false) => WaveStage::Ordinary,
            },
            sets_replicas: !body["spec"]["replicas"].is_null(),
            expires: key.is("batch", "Job") && !body["spec"]["ttlSecondsAfterFinished"].is_null(),
            digest: Arc::default(),
            json: Arc::default(),
            key,
            version,
            origin,
        };
        let unstamped = settings.marks.link.is_some().then(|| body.to_string());
        member.stamp(&mut body["metadata"], &settings.marks);
        member.json = body.to_string().into();
        normalise::check_size(&member.key, &body, member.json.len())?;
        member.digest = member.digest(settings, unstamped.as_deref()).into();
        Ok(member)
    }

    fn stamp(&self, metadata: &mut Value, marks: &Marks) {
        let sections: [(&str, &BTreeMap<_, _>); 2] = [("labels", &marks.labels), ("annotations", &marks.annotations)];
        for (section, stamps) in sections {
            for (key, value) in stamps {
                metadata[section][key] = json!(value);
            }
        }
        let Some(link) = &marks.link else { return };
        if link.namespace.is_some() && link.namespace.as_deref() != self.key.namespace.as_deref() {
            return;
        }
        let mut references = metadata["ownerReferences"].as_array().cloned().unwrap_or_default();
        let must_outlive_owner = self.key.is_container() || self.delete.keeps_when_owner_goes();
        match (must_outlive_owner, &link.anchor) {
            (false, _) => references.push(link.reference.clone()),
            (true, Some(anchor)) => references.extend([link.reference.clone(), anchor.clone()]),
            (true, None) => return,
        }
        metadata["ownerReferences"] = Value::Array(references);
    }

    /// `MANIFEST[~STAMPS][@REVISION]`.
    fn digest(&self, settings: &Settings, unstamped: Option<&str>) -> String {
        let mut hasher = Sha256::new();
        // Digests are shown in the owner's status. The salt keeps a short password out of reach of lookup tables.
        if self.key.is_secret() {
            hasher.update(settings.marks.id.as_bytes());
        }
        let hash = |text: &str| hex::encode(hasher.clone().chain_update(text).finalize());
        let whole = hash(&self.json);
        let object = unstamped.map_or(whole.clone(), |text| format!("{}~{}", &hash(text)[..47], &whole[..16]));
        match self.reconcile {
            ReconcilePolicy::OnObjectChange => object,
            ReconcilePolicy::OnObjectOrComponentChange => format!("{object}@{}", settings.revision_digest),
            ReconcilePolicy::Once => ONCE.to_owned(),
        }
    }

    /// An object that serves both delete hooks needs a digest for each, to run twice.
    pub(super) fn for_hook(&self, hook: DeleteHook) -> Self {
        Self { digest: format!("{}@{hook:?}", self.digest).into(), ..self.clone() }
    }

    pub(super) fn error(&self, cause: String) -> InputError {
        InputError::new(format!("{}: {}", self.origin, self.key), cause)
    }

    /// The normalised manifest, without the marks of ownership.
    pub fn body(&self) -> Value {
        serde_json::from_str(&self.json).unwrap_or_default()
    }

    /// Whether `digest` is of this very manifest, whatever its owner stamped on it. Stamps are no reason to delete an
    /// object or to run it again.
    pub(crate) fn differs_only_in_stamps(&self, digest: &str) -> bool {
        fn substance(digest: &str) -> Option<(&str, Option<&str>)> {
            let (manifest, rest) = digest.split_once('~')?;
            Some((manifest, rest.split_once('@').map(|(_, revision)| revision)))
        }
        *self.digest != *digest && substance(digest).is_some_and(|theirs| substance(&self.digest) == Some(theirs))
    }

    pub fn is_once(&self) -> bool {
        self.reconcile == ReconcilePolicy::Once
    }

    pub(crate) fn is_install_hook(&self) -> bool {
        self.hook.as_ref().is_some_and(|hook| hook.is_of_install)
    }

    pub fn is_in_crds_folder(&self) -> bool {
        self.folder == Some(ChartFolder::Crds)
    }

    /// Whether some field of the manifest is exactly `name`.
    pub(crate) fn mentions(&self, name: &str) -> bool {
        self.json.contains(&format!(":{}", json!(name)))
    }
}

fn identify(body: &Value, settings: &Settings, resolver: &mut Resolver) -> Result<(ObjectKey, Arc<str>), String> {
    let (group, version, kind) = normalise::type_of(body)?;
    let (namespace, name) = normalise::name_of(body)?;
    if depth_exceeds(body, MAX_DEPTH) {
        return Err(format!("the object is nested more than {MAX_DEPTH} levels deep"));
    }
    let version = Arc::from(version);
    let namespaced = resolver.is_namespaced(&GroupKind::new(group, kind), &version, namespace.is_some())?;
    let namespace = namespaced.then(|| namespace.unwrap_or(&settings.default_namespace));
    Ok((ObjectKey::new(group, kind, namespace, name), version))
}

/// Below the 128 levels that the JSON parser reads, with room for the watch event and field sets around an object.
const MAX_DEPTH: usize = 110;

fn depth_exceeds(value: &Value, allowed: usize) -> bool {
    let too_deep = |child| allowed == 0 || depth_exceeds(child, allowed - 1);
    match value {
        Value::Array(items) => items.iter().any(too_deep),
        Value::Object(map) => map.values().any(too_deep),
        _ => false,
    }
}

struct Annotations<'a>(&'a Value);

impl Annotations<'_> {
    fn read<T>(&self, key: &str, parse: impl Fn(&str) -> Result<T, String>) -> Result<T, String> {
        parse(self.0[key].as_str().unwrap_or_default()).map_err(|cause| format!("annotation {key}: {cause}"))
    }
}

fn unless_empty<T>(text: &str, parse: impl Fn(&str) -> Result<T, String>) -> Result<Option<T>, String> {
    Some(text.trim()).filter(|text| !text.is_empty()).map(parse).transpose()
}

fn parse_order(text: &str) -> Result<Option<i16>, String> {
    unless_empty(text, |text| text.parse().map_err(|_| format!("{text:?} is not an integer from -32768 to 32767")))
}

fn list(text: &str) -> impl Iterator<Item = &str> {
    text.split([',', '\n']).map(str::trim).filter(|item| !item.is_empty())
}

fn parse_hooks(text: &str) -> Result<Vec<DeleteHook>, String> {
    let parse = |name| match name {
        "pre-delete" => Ok(DeleteHook::PreDelete),
        "post-delete" => Ok(DeleteHook::PostDelete),
        _ => Err(format!("unknown hook {name:?}; use pre-delete or post-delete")),
    };
    list(text).map(parse).collect()
}

/// JSON pointers, separated by commas or lines, or as a JSON list.
pub(crate) fn parse_pointers(text: &str) -> Result<Vec<Vec<String>>, String> {
    let pointers: Vec<String> = match text.trim_start().starts_with('[') {
        true => serde_json::from_str(text).map_err(|error| format!("not a JSON list of strings: {error}"))?,
        false => list(text).map(str::to_owned).collect(),
    };
    let parse = |pointer: &String| {
        let path =
            pointer.strip_prefix('/').ok_or(format!("{pointer:?} is not a JSON pointer such as /spec/replicas"))?;
        let path: Vec<_> = path.split('/').map(|segment| segment.replace("~1", "/").replace("~0", "~")).collect();
        let is_mark = |key: &str| crate::Scheme::ALL.iter().any(|s| [s.label, s.digest_annotation].contains(&key));
        match path.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["metadata", "labels" | "annotations", key] if !is_mark(key) => Ok(path),
            ["apiVersion" | "kind" | "metadata" | "", ..] => {
                Err(format!("{pointer:?} cannot be ignored; under /metadata only single labels and annotations can"))
            }
            _ => Ok(path),
        }
    };
    pointers.iter().map(parse).collect()
}
