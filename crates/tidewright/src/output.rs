//! The documents that `-o json` and `-o yaml` print. Fields may be added to them, and none may change.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};
use tidewright_cluster::preview::{Change, Preview, Verb};
use tidewright_engine::{Blocker, ObjectKey, Stage};
use tidewright_owner::release::Release;

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    Yaml,
}

impl Format {
    /// Prints `text()`, or `fields()` as a document of this `kind`.
    pub fn print(self, kind: &str, fields: impl FnOnce() -> Value, text: impl FnOnce() -> String) -> Result<()> {
        crate::commands::print(&if self == Self::Text { text() } else { self.document(kind, fields()) })
    }

    /// Several of them in a row make a valid stream.
    pub fn document(self, kind: &str, mut fields: Value) -> String {
        (fields["apiVersion"], fields["kind"]) = (json!("cli.tidewright.dev/v1"), json!(kind));
        if self == Self::Yaml { format!("---\n{}", tidewright_yaml::to_string(&fields)) } else { json_text(&fields) }
    }
}

/// JSON lets the controls from U+007F to U+009F stand in a string, and terminals obey some of them.
pub fn json_text(value: &Value) -> String {
    let escape = |c: char| if c.is_control() && c != '\n' { format!("\\u{:04x}", c as u32) } else { c.to_string() };
    let text = format!("{value:#}\n");
    if text.contains(|c| ('\u{7f}'..='\u{9f}').contains(&c)) { text.chars().map(escape).collect() } else { text }
}

#[derive(Clone, PartialEq, Serialize)]
pub struct OwnerName {
    pub kind: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    pub name: String,
}

impl From<&Release> for OwnerName {
    fn from(release: &Release) -> Self {
        Self { kind: "Release", namespace: Some(release.namespace.clone()), name: release.name.clone() }
    }
}

impl std::fmt::Display for OwnerName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        ObjectKey::new("", self.kind, self.namespace.as_deref(), &self.name).fmt(f)
    }
}

pub const VERBS: [Verb; 7] =
    [Verb::Create, Verb::Update, Verb::Adopt, Verb::Recreate, Verb::Prune, Verb::Orphan, Verb::Blocked];

pub fn word(verb: Verb) -> &'static str {
    match verb {
        Verb::Create => "create",
        Verb::Update => "update",
        Verb::Adopt => "adopt",
        Verb::Recreate => "recreate",
        Verb::Prune => "prune",
        Verb::Orphan => "orphan",
        Verb::Blocked => "blocked",
    }
}

pub fn blocker(blocker: &Blocker) -> Value {
    without_nulls(json!({"object": blocker.key, "message": blocker.detail}))
}

pub fn without_nulls(mut fields: Value) -> Value {
    if let Some(fields) = fields.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    fields
}

pub fn plan(owner: &OwnerName, preview: &Preview) -> Value {
    let count = |verb| preview.changes.iter().filter(|change| change.verb == verb).count();
    let mut summary = BTreeMap::from(VERBS.map(|verb| (word(verb), count(verb))));
    summary.insert("unchanged", preview.unchanged);
    let changes: Vec<_> = preview.changes.iter().map(change).collect();
    json!({"owner": owner, "summary": summary, "changes": changes, "warnings": preview.notes})
}

pub fn stage(stage: Stage) -> (&'static str, i16) {
    match stage {
        Stage::Checks => ("apply", 0),
        Stage::Apply(wave) => ("apply", wave),
        Stage::Purge(wave) => ("purge", wave),
        Stage::Delete(wave) => ("delete", wave),
    }
}

fn change(change: &Change) -> Value {
    let (stage, wave) = stage(change.stage);
    without_nulls(json!({
        "action": word(change.verb),
        "object": change.key,
        "stage": stage,
        "wave": wave,
        "message": change.detail,
        "unchecked": change.unchecked,
        "before": change.before,
        "after": change.after,
    }))
}
