//! Whether the delivery itself may remove the cause of a refused dry run.
//!
//! In doubt it may: a revision that is wrongly refused can never be delivered.

use std::sync::Arc;

use tidewright_engine::{Member, ObjectKey};

use super::rehearsal::Refusal;

const ADMISSION: &str = "admissionregistration.k8s.io";
const RBAC: &str = "rbac.authorization.k8s.io";

/// A member that is still to be written, or to become ready.
pub(super) struct Unfinished<'a> {
    pub member: &'a Member,
    pub is_new: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Ground {
    /// The rules of a built-in kind, which depend on nothing but the object.
    Validation,
    /// A port or address that another Service may have.
    Allocation,
    Rights,
    /// Admission, or the schema of a custom kind. Either may depend on anything.
    Policy,
}

pub(super) fn is_final(refusal: &Refusal, unfinished: &[Unfinished], all: &[Arc<Member>]) -> bool {
    let Refusal { member, is_update, .. } = refusal;
    let Some(ground) = ground_of(refusal) else { return false };
    if *is_update && (member.purge_order.is_some() || !member.body()["spec"]["ttlSecondsAfterFinished"].is_null()) {
        return false;
    }
    let brings_its_judge = !is_built_in(&member.key) || all.iter().any(|other| &*other.key.group == ADMISSION);
    let may_lift = |Unfinished { member: other, is_new }: &Unfinished| {
        let key = &other.key;
        let is_earlier = other.apply_order < member.apply_order;
        &*key.group == ADMISSION
            || match ground {
                // Charts use a hook to delete an object whose immutable fields change.
                Ground::Validation => *is_update && is_earlier && key.runs_to_completion(),
                Ground::Allocation => is_earlier || key.is("", "Service"),
                Ground::Rights => is_earlier || governs(key),
                Ground::Policy => is_earlier || *is_new || brings_its_judge || governs(key),
            }
    };
    // The waves behind a refused write never start, and those before it are still to come or done.
    let mut in_time = unfinished
        .iter()
        .filter(|other| other.member.key != member.key && other.member.apply_order <= member.apply_order);
    !in_time.any(may_lift)
}

/// `None` for trouble that passes, such as a webhook that does not answer or a Namespace that is terminating.
fn ground_of(Refusal { member, error, .. }: &Refusal) -> Option<Ground> {
    let is_allocated = |field: &String| field.to_lowercase().ends_with("nodeport") || field == "spec.clusterIPs";
    let is_malformed = error.is_failed_merge() || (error.is_invalid() && !error.fields.is_empty());
    match error.code {
        422 if member.key.is("", "Service") && error.fields.iter().any(is_allocated) => Some(Ground::Allocation),
        _ if is_malformed && is_built_in(&member.key) => Some(Ground::Validation),
        403 if error.is_forbidden() => Some(Ground::Rights),
        403 if !error.fields.is_empty() => None,
        400 | 403 | 413 | 422 => Some(Ground::Policy),
        _ => (is_malformed && !error.is_unavailable()).then_some(Ground::Policy),
    }
}

fn is_built_in(key: &ObjectKey) -> bool {
    const GROUPS: [&str; 8] = [
        "apiextensions",
        "apiregistration",
        "coordination",
        "discovery",
        "networking",
        "node",
        "scheduling",
        "storage",
    ];
    !key.group.contains('.')
        || [ADMISSION, RBAC].contains(&&*key.group)
        || key.group.strip_suffix(".k8s.io").is_some_and(|group| GROUPS.contains(&group))
}

/// Whether authorisation or admission may consult objects of this kind.
fn governs(key: &ObjectKey) -> bool {
    !is_built_in(key)
        || key.is_container()
        || key.kind.ends_with("Class")
        || &*key.group == RBAC
        || matches!(&*key.kind, "ResourceQuota" | "LimitRange")
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};
    use tidewright_engine::{Blocker, Desired, Manifest, Marks, Scope, Settings, Trouble, kinds_to_resolve};

    use super::*;
    use crate::ApiError;

    /// `kind` is written as in `apps/v1 Deployment`.
    fn member(kind: &str, name: &str, wave: i16) -> Arc<Member> {
        let (api_version, kind) = kind.split_once(' ').unwrap();
        let annotations = json!({tidewright_engine::annotations::APPLY_ORDER: wave.to_string()});
        let body =
            json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "annotations": annotations}});
        let manifests = vec![Manifest { origin: "app.yaml:1".to_owned(), body }];
        let scopes = kinds_to_resolve(&manifests).into_iter().map(|kind| (kind, Scope::Namespaced)).collect();
        let settings = Settings::new(Marks::owner_id("owner".to_owned()), "shop");
        Desired::new(manifests, settings, &scopes).unwrap().members[0].clone()
    }

    /// Whether `status` for the update of a Service in wave 0 refuses a revision that also updates `other`.
    fn refuses(status: &Value, other: &str, wave: i16) -> bool {
        let all = [member("v1 Service", "refused", 0), member(other, "other", wave)];
        let unfinished = all.each_ref().map(|member| Unfinished { member, is_new: false });
        let (error, blocker) = (ApiError::from_status(status), Blocker::new(&all[0].key, "", Trouble::Failed));
        is_final(&Refusal { member: all[0].clone(), is_update: true, error, blocker }, &unfinished, &all)
    }

    fn naming(code: u16, field: &str) -> Value {
        json!({"code": code, "details": {"causes": [{"field": field}]}})
    }

    #[test]
    fn each_ground_is_lifted_only_by_what_comes_in_time_and_bears_on_it() {
        let (invalid, taken) = (naming(422, "spec.type"), naming(422, "spec.ports[0].nodePort"));
        let unauthorised = json!({"code": 403, "message": "User dana cannot patch resource services"});
        let denied = json!({"code": 400});
        let binding = "rbac.authorization.k8s.io/v1 RoleBinding";
        let cases = [
            (&invalid, "batch/v1 Job", -1),
            (&invalid, "admissionregistration.k8s.io/v1 MutatingWebhookConfiguration", 0),
            (&taken, "v1 Service", 0),
            (&unauthorised, binding, 0),
            (&unauthorised, "apps/v1 Deployment", -1),
            (&denied, "v1 ResourceQuota", 0),
            (&denied, "v1 ConfigMap", -1),
        ];
        for (status, other, last_wave_in_time) in cases {
            assert!(!refuses(status, other, last_wave_in_time), "{status} with {other}");
            assert!(refuses(status, other, last_wave_in_time + 1), "{status} with {other}");
        }
        assert!(refuses(&invalid, binding, -1));
    }

    #[test]
    fn trouble_that_passes_refuses_nothing() {
        let silent_webhook = json!({"code": 500, "reason": "InternalError"});
        for status in [silent_webhook, naming(403, "metadata.namespace"), json!({"code": 404}), json!({"code": 0})] {
            assert!(!refuses(&status, "v1 ConfigMap", 1), "{status}");
        }
    }
}
