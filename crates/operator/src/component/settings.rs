//! Translates a Component's spec into the engine's terms.

use std::time::Duration;

use kube::ResourceExt;
use tidewright_api::core::{self as api, Component, ComponentSpec};
use tidewright_engine::{AdoptionPolicy, DeletePolicy, Judge, ManagedType, Marks, Settings, UpdatePolicy, duration};

use crate::runtime::Name;

/// A tiny interval must not turn a Component into a busy loop.
const SHORTEST_INTERVAL: Duration = Duration::from_millis(100);

/// The UIDs of `kube-system` that are part of a Component's mark.
pub struct ClusterIds {
    pub current: String,
    /// Of the clusters from which this one was restored.
    pub former: Vec<String>,
}

#[derive(Clone, Copy)]
pub struct Intervals {
    pub requeue: Duration,
    pub retry: Duration,
    pub timeout: Duration,
}

/// `None` for an absent or zero duration, which both mean the default.
fn interval(field: &str, text: Option<&String>) -> Result<Option<Duration>, String> {
    let parsed = text.filter(|text| !text.is_empty()).map(|text| duration::parse(text)).transpose();
    let parsed = parsed.map_err(|error| format!("spec.{field}: {error}"))?;
    Ok(parsed.filter(|duration| !duration.is_zero()).map(|duration| duration.max(SHORTEST_INTERVAL)))
}

impl Intervals {
    /// A malformed interval counts as absent here. [`for_delivery`] reports it.
    pub fn of(spec: &ComponentSpec) -> Self {
        let read = |text: &Option<String>| interval("", text.as_ref()).ok().flatten();
        let requeue = read(&spec.requeue_interval).unwrap_or(Duration::from_secs(600));
        Self {
            requeue,
            retry: read(&spec.retry_interval).unwrap_or(requeue),
            timeout: read(&spec.timeout).unwrap_or(requeue),
        }
    }
}

/// Cannot fail, so that no mistake in the spec stands in the way of a deletion.
pub fn for_deletion(component: &Component, cluster_ids: &ClusterIds) -> Settings {
    let (spec, name) = (&component.spec, Name::of(component));
    let marks_in = |cluster: &String| Marks::owner_id(format!("{cluster}/{name}"));
    let former_ids = cluster_ids.former.iter().map(|former| marks_in(former).id).collect();
    let marks = Marks { former_ids, ..marks_in(&cluster_ids.current) };
    let additional = spec.additional_managed_types.iter();
    Settings {
        adoption: match spec.adoption_policy.unwrap_or_default() {
            api::AdoptionPolicy::Never => AdoptionPolicy::Never,
            api::AdoptionPolicy::IfUnowned => AdoptionPolicy::IfUnowned,
            api::AdoptionPolicy::Always => AdoptionPolicy::Always,
        },
        update: match spec.update_policy.unwrap_or_default() {
            api::UpdatePolicy::Recreate => UpdatePolicy::Recreate,
            api::UpdatePolicy::Replace => UpdatePolicy::Replace,
            api::UpdatePolicy::SsaMerge => UpdatePolicy::SsaMerge,
            api::UpdatePolicy::SsaOverride => UpdatePolicy::SsaOverride,
        },
        delete: match spec.delete_policy.unwrap_or_default() {
            api::DeletePolicy::Delete => DeletePolicy::Delete,
            api::DeletePolicy::Orphan => DeletePolicy::Orphan,
            api::DeletePolicy::OrphanOnApply => DeletePolicy::OrphanOnApply,
            api::DeletePolicy::OrphanOnDelete => DeletePolicy::OrphanOnDelete,
        },
        create_namespaces: spec.missing_namespaces_policy.unwrap_or_default() == api::MissingNamespacesPolicy::Create,
        allow_empty: spec.allow_empty,
        additional_types: additional.map(|managed| ManagedType::any_version(&managed.group, &managed.kind)).collect(),
        ..Settings::new(marks, if spec.namespace.is_empty() { &name.namespace } else { &spec.namespace })
    }
}

pub fn for_delivery(component: &Component, cluster_ids: &ClusterIds, digest: &str) -> Result<Settings, String> {
    let spec = &component.spec;
    interval("requeueInterval", spec.requeue_interval.as_ref())?;
    interval("retryInterval", spec.retry_interval.as_ref())?;
    interval("timeout", spec.timeout.as_ref())?;
    let mut settings = Settings { revision_digest: digest.to_owned(), ..for_deletion(component, cluster_ids) };
    settings.reapply_interval =
        interval("reapplyInterval", spec.reapply_interval.as_ref())?.unwrap_or(settings.reapply_interval);
    settings.judge = Judge::of(spec.readiness, &spec.health_check_exprs)?;
    settings.read_annotations(|key| component.annotations().get(key).map(String::as_str))?;
    Ok(settings)
}

/// For a revision that was good once. A mistake in today's spec must not stand in its way.
pub fn for_stored(component: &Component, cluster_ids: &ClusterIds, digest: &str) -> Settings {
    for_delivery(component, cluster_ids, digest).unwrap_or_else(|_| for_deletion(component, cluster_ids))
}
