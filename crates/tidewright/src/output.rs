//! The documents that `-o json` and `-o yaml` print. Fields may be added to them, and none may change.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind, Write};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use tidewright_cluster::preview::{Change, Preview, Verb};
use tidewright_engine::{Blocker, Stage};
use tidewright_notation::text;
pub use tidewright_owner::OwnerName;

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
        print(&if self == Self::Text { text() } else { self.document(kind, fields()) })
    }

    /// Several of them in a row make a valid stream.
    pub fn document(self, kind: &str, mut fields: Value) -> String {
        (fields["apiVersion"], fields["kind"]) = (json!("cli.tidewright.dev/v1"), json!(kind));
        if self == Self::Yaml { yaml_text(&fields) } else { json_text(&fields) }
    }
}

pub fn json_text(value: &Value) -> String {
    text::visible_json(&format!("{value:#}\n")).into()
}

pub fn yaml_text(value: &Value) -> String {
    format!("---\n{}", tidewright_yaml::to_string_escaping(value, text::steers))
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
    let mut summary = BTreeMap::from(Verb::ALL.map(|verb| (verb.word(), preview.count(verb))));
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
        "action": change.verb.word(),
        "object": change.key,
        "stage": stage,
        "wave": wave,
        "message": change.detail,
        "unchecked": change.unchecked,
        "before": change.before,
        "after": change.after,
    }))
}

/// Like `print!`, except that a reader who has seen enough, such as `head`, causes no panic.
pub fn print(text: &str) -> Result<()> {
    print_to_reader(text).map(drop)
}

/// Returns whether anyone still reads.
pub fn print_to_reader(text: &str) -> Result<bool> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(false),
        outcome => outcome.map(|()| true).context("cannot write to standard output"),
    }
}
