//! What a takeover would change besides the marks of ownership, by the API server's dry runs.

use serde::Serialize;
use serde_json::Value;
use tidewright_cluster::preview::{Change, Preview, Verb};
use tidewright_engine::{ObjectKey, Scheme, annotations};

use super::marks;

const MOST_FIELDS_NAMED: usize = 8;

#[derive(Serialize)]
pub struct Finding {
    pub object: ObjectKey,
    /// Continues a sentence that starts with the object's name.
    pub message: String,
    /// Accepting it would not help.
    #[serde(rename = "blocking")]
    pub blocks: bool,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Proof {
    /// How many get new marks, and nothing else.
    pub only_marked: usize,
    #[serde(rename = "changes")]
    pub findings: Vec<Finding>,
    /// Settings of the former owner that have no equal here.
    pub untranslated: Vec<String>,
    pub warnings: Vec<String>,
    #[serde(skip)]
    pub preview: Preview,
}

impl Proof {
    /// `tracks_by_label` says that the former owner may have set the label `app.kubernetes.io/instance`.
    pub fn new(mut preview: Preview, tracks_by_label: bool) -> Self {
        let mut proof =
            Self { only_marked: preview.unchanged, warnings: std::mem::take(&mut preview.notes), ..Self::default() };
        for mut change in std::mem::take(&mut preview.changes) {
            proof.untranslated.extend(wish_in_the_cluster(&change));
            for side in [&mut change.before, &mut change.after].into_iter().flatten() {
                strip_marks(side, tracks_by_label);
            }
            match verdict(&change) {
                None => proof.only_marked += 1,
                Some(message) => {
                    proof.findings.push(Finding {
                        object: change.key.clone(),
                        message,
                        blocks: change.verb == Verb::Blocked,
                    });
                    proof.preview.changes.push(change);
                }
            }
        }
        proof
    }

    pub fn is_clean(&self) -> bool {
        self.findings.is_empty() && self.untranslated.is_empty()
    }

    /// The first reason for which it cannot go ahead.
    pub fn obstacle(&self, is_accepted: bool) -> Option<String> {
        let finding = self.findings.iter().find(|it| it.blocks).or(self.findings.first().filter(|_| !is_accepted));
        let untranslated = || self.untranslated.first().filter(|_| !is_accepted).cloned();
        finding.map(|it| format!("{} {}", it.object, it.message)).or_else(untranslated)
    }
}

/// Someone has asked Flux or Argo CD to spare the object, and not in its manifest.
fn wish_in_the_cluster(Change { key, before, after, .. }: &Change) -> Option<String> {
    let mark = |side: &Option<Value>, name: &str| {
        let metadata = &side.as_ref()?["metadata"];
        metadata["annotations"][name].as_str().or(metadata["labels"][name].as_str()).map(str::to_lowercase)
    };
    let spares = |name: &&str| {
        mark(before, name)
            .is_some_and(|it| ["disabled", "prune=false", "delete=false"].iter().any(|word| it.contains(word)))
    };
    let names = [
        "kustomize.toolkit.fluxcd.io/prune",
        "kustomize.toolkit.fluxcd.io/reconcile",
        "argocd.argoproj.io/sync-options",
    ];
    let name = names
        .into_iter()
        .find(spares)
        .filter(|_| after.is_some() && mark(after, annotations::DELETE_POLICY).is_none())?;
    Some(format!("{key} has {name} only in the cluster; put it into the source"))
}

fn strip_marks(object: &mut Value, tracks_by_label: bool) {
    let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) else { return };
    for section in ["labels", "annotations"] {
        if let Some(Value::Object(entries)) = metadata.get_mut(section) {
            entries.retain(|name, _| {
                !marks::is_of_former_owner(name, tracks_by_label)
                    && !marks::is_ours(name)
                    && name != annotations::HELM_HOOK
            });
        }
    }
    if let Some(Value::Array(finalizers)) = metadata.get_mut("finalizers") {
        finalizers.retain(|finalizer| finalizer.as_str() != Scheme::OWNER_ID.type_finalizer);
    }
    metadata.retain(|_, value| {
        !value.as_object().is_some_and(|it| it.is_empty()) && !value.as_array().is_some_and(Vec::is_empty)
    });
}

fn verdict(Change { verb, detail, unchecked, before, after, .. }: &Change) -> Option<String> {
    match (verb, unchecked) {
        (Verb::Blocked, _) => return Some(detail.clone().unwrap_or_else(|| "is blocked".to_owned())),
        (Verb::Create, _) => return Some("does not exist, and would be created".to_owned()),
        (Verb::Recreate | Verb::Prune | Verb::Orphan, _) => return Some(format!("would be {}d", verb.word())),
        (Verb::Adopt | Verb::Update, Some(reason)) => return Some(format!("could not be checked, since {reason}")),
        (Verb::Adopt | Verb::Update, None) => {}
    }
    let mut fields = Vec::new();
    differing_fields(before.as_ref()?, after.as_ref()?, "", &mut fields);
    let restarts = fields.iter().any(|field| field.starts_with("spec.template."));
    let more = fields.len().checked_sub(MOST_FIELDS_NAMED + 1).map(|more| format!(" and {} more", more + 1));
    fields.truncate(MOST_FIELDS_NAMED);
    let effect = if restarts { ", which replaces its Pods" } else { "" };
    (!fields.is_empty()).then(|| format!("would change in {}{}{effect}", fields.join(", "), more.unwrap_or_default()))
}

fn differing_fields(before: &Value, after: &Value, path: &str, found: &mut Vec<String>) {
    match (before, after) {
        _ if before == after => {}
        (Value::Object(one), Value::Object(other)) => {
            for key in one.keys().chain(other.keys().filter(|key| !one.contains_key(*key))) {
                differing_fields(&before[key], &after[key], format!("{path}.{key}").trim_start_matches('.'), found);
            }
        }
        (Value::Array(one), Value::Array(other)) if one.len() == other.len() => {
            one.iter()
                .zip(other)
                .enumerate()
                .for_each(|(at, (a, b))| differing_fields(a, b, &format!("{path}[{at}]"), found));
        }
        _ => found.push(path.to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use tidewright_engine::Stage;

    use super::*;

    fn prove(before: Value, after: Value) -> Proof {
        let key = ObjectKey::new("apps", "Deployment", Some("n"), "a");
        let change = Change {
            before: Some(before),
            after: Some(after),
            ..Change::new(&key, "v1".into(), Stage::Apply(0), Verb::Adopt)
        };
        Proof::new(Preview { changes: vec![change], ..Preview::default() }, false)
    }

    #[test]
    fn a_label_is_a_mark_only_on_the_object_itself() {
        let marked = json!({"labels": {"app.kubernetes.io/managed-by": "Helm"}});
        assert!(prove(json!({"metadata": marked}), json!({"metadata": {}})).is_clean());
        let proof =
            prove(json!({"spec": {"template": {"metadata": marked}}}), json!({"spec": {"template": {"metadata": {}}}}));
        assert_eq!(
            proof.obstacle(false).unwrap(),
            "Deployment n/a would change in spec.template.metadata.labels, which replaces its Pods"
        );
        assert_eq!(proof.obstacle(true), None);
    }

    #[test]
    fn a_wish_to_keep_that_the_source_lacks_is_named() {
        let kept = json!({"metadata": {"labels": {"kustomize.toolkit.fluxcd.io/prune": "disabled"}}});
        assert!(prove(kept.clone(), kept).obstacle(false).unwrap().contains("only in the cluster"));
    }
}
