//! A Component in the making.

use anyhow::Result;
use serde_json::{Value, json};
use tidewright_cluster::Cluster;
use tidewright_engine::annotations::{DRIFT, IGNORE_FIELDS};
use tidewright_engine::{Conventions, ObjectKey};

use super::fields::{compact, is_empty};
use super::objects::{self, text};

pub struct Translation {
    pub component: Value,
    /// The Secrets and the Blueprint that it needs, and that do not exist yet.
    pub companions: Vec<Value>,
    pub untranslated: Vec<String>,
    pub warnings: Vec<String>,
    /// What the former owner has delivered.
    pub members: Vec<ObjectKey>,
    /// Of the Component's first revision.
    pub number: i64,
}

impl Translation {
    pub fn new(key: &ObjectKey, conventions: Conventions) -> Self {
        let metadata = json!({"name": key.name, "namespace": key.namespace});
        let component = json!({"apiVersion": "core.cs.sap.com/v1alpha1", "kind": "Component", "metadata": metadata, "spec": {"conventions": conventions}});
        let (companions, untranslated, warnings, members) = Default::default();
        Self { component, companions, untranslated, warnings, members, number: 1 }
    }

    pub fn namespace(&self) -> &str {
        text(&self.component["metadata"]["namespace"])
    }

    /// `path` has dots, and starts beneath `spec`. Nothing is set for a value that says nothing.
    pub fn set(&mut self, path: &str, value: impl Into<Value>) {
        let value = value.into();
        if !is_empty(&value) && value != false {
            *path.split('.').fold(&mut self.component["spec"], |place, name| &mut place[name]) = value;
        }
    }

    pub fn append(&mut self, path: &str, items: impl IntoIterator<Item = Value>) {
        let known = self.component["spec"].pointer(&format!("/{}", path.replace('.', "/")));
        self.set(path, Value::from_iter(known.into_iter().flat_map(objects::items).cloned().chain(items)));
    }

    pub fn annotate(&mut self, name: &str, value: &str) {
        self.component["metadata"]["annotations"][name] = json!(value);
    }

    pub fn set_delete_policy(&mut self, prunes: bool, cascades: bool) {
        let policy = match (prunes, cascades) {
            (true, true) => "",
            (true, false) => "OrphanOnDelete",
            (false, true) => "OrphanOnApply",
            (false, false) => "Orphan",
        };
        self.set("deletePolicy", policy);
    }

    /// Returns a reference to it.
    pub fn add_secret(&mut self, purpose: &str, data: Value) -> Value {
        let name = format!("{}-imported-{purpose}", text(&self.component["metadata"]["name"]));
        self.companions.push(objects::secret(self.namespace(), &name, data));
        json!({"name": name})
    }

    /// A reference to a Secret of `namespace`. A Component reads only its own namespace, so others are copied.
    pub async fn reach_secret(
        &mut self,
        cluster: &Cluster,
        namespace: &str,
        reference: Value,
        purpose: &str,
    ) -> Result<Value> {
        if reference.is_null() || namespace == self.namespace() {
            return Ok(reference);
        }
        let key = ObjectKey::new("", "Secret", Some(namespace), text(&reference["name"]));
        let copy = self.add_secret(purpose, objects::get(cluster, &key).await?["data"].take());
        self.warnings.push(format!("{key} is copied to {}, and the copy does not follow it", text(&copy["name"])));
        Ok(copy)
    }

    /// Each rule is a selector of Kustomize and JSON pointers.
    pub fn ignore_fields(&mut self, rules: Vec<(Value, Vec<Value>)>) {
        let mut rules: Vec<_> = rules.into_iter().map(|(target, paths)| (compact(target), paths)).collect();
        let fields = |target: &Value| target.as_object().cloned().unwrap_or_default();
        // One annotation holds all of an object's pointers, so a narrower rule comes later and repeats the wider ones.
        rules.sort_by_key(|(target, _)| fields(target).len());
        for (target, _) in &rules {
            let includes = |other: &Value| fields(other).iter().all(|(name, value)| target[name] == *value);
            let paths: Vec<_> =
                rules.iter().filter(|(other, _)| includes(other)).flat_map(|(_, paths)| paths).collect();
            let annotations = if paths.iter().any(|path| **path == "") {
                json!({DRIFT: "ignore"})
            } else {
                json!({IGNORE_FIELDS: json!(paths).to_string()})
            };
            let patch =
                json!({"apiVersion": "v1", "kind": "Any", "metadata": {"name": "any", "annotations": annotations}});
            let target = if is_empty(target) { json!({"name": ".*"}) } else { target.clone() };
            self.append("postBuild.patches", [json!({"patch": tidewright_yaml::to_string(&patch), "target": target})]);
        }
        let may_overlap = |one: &Value, other: &Value| {
            let is_own = |a: &Value, b: &Value| fields(a).keys().any(|name| b.get(name).is_none());
            is_own(one, other)
                && is_own(other, one)
                && fields(one).iter().all(|(name, value)| other.get(name).is_none_or(|it| it == value))
        };
        if rules.iter().any(|(one, _)| rules.iter().any(|(other, _)| may_overlap(one, other))) {
            self.untranslated
                .push("where two rules for ignored fields select the same object, only the later one holds".to_owned());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_narrow_rule_keeps_the_fields_of_a_wide_one() {
        let mut translation = Translation::new(&ObjectKey::new("", "", Some("n"), "a"), Conventions::Flux);
        let rule = |target, path: &str| (target, vec![json!(path)]);
        translation.ignore_fields(vec![
            rule(json!({"kind": "Job", "name": "a"}), "/b"),
            rule(json!({"kind": "Job", "group": ""}), "/a"),
        ]);
        let patches = &translation.component["spec"]["postBuild"]["patches"];
        assert!(
            text(&patches[0]["patch"]).contains(r#"["/a"]"#) && text(&patches[1]["patch"]).contains(r#"["/a","/b"]"#)
        );
        assert!(translation.untranslated.is_empty());
        translation.ignore_fields(vec![rule(json!({"kind": "Job"}), "/a"), rule(json!({"name": "a"}), "/b")]);
        assert_eq!(translation.untranslated.len(), 1);
    }
}
