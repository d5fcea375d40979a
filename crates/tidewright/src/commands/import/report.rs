//! What `import` says before it acts.

use anyhow::{Result, bail};
use serde_json::{Value, json};

use crate::import::former::Former;
use crate::import::proof::Proof;
use crate::terminal::{Line, Person, Tone, counted, plan, warning};

pub fn lines(former: &Former, proof: &Proof) -> Vec<Line> {
    let marked = counted(proof.only_marked, "object");
    let mut lines =
        vec![Line::of(Tone::Strong, format!("{}: only the marks of ownership change on {marked}.", former.key))];
    for finding in &proof.findings {
        lines.push(Line::of(Tone::Bad, format!("  ! {} ", finding.object)).and(Tone::Plain, &finding.message));
        let change =
            proof.preview.changes.iter().find(|change| change.key == finding.object && change.before.is_some());
        lines.extend(change.into_iter().flat_map(plan::fields));
    }
    lines.extend(
        proof.untranslated.iter().map(|what| Line::of(Tone::Bad, "  ! not translated: ").and(Tone::Plain, what)),
    );
    lines.extend(proof.warnings.iter().map(|text| warning(text)));
    lines
}

pub fn fields(former: &Former, proof: &Proof, outcome: &str) -> Value {
    let mut fields = json!(proof);
    (fields["from"], fields["outcome"]) = (json!(former.key), json!(outcome));
    fields
}

/// Without a terminal there is nobody to ask, and an owner does not change hands by accident.
pub async fn ask(question: &str) -> Result<()> {
    match Person::find(false) {
        Some(person) => person.confirm(question).await,
        None => bail!("there is no terminal to ask on, so nothing was changed; pass --yes to go ahead"),
    }
}
