//! `tidewright reference`, which prints `docs/reference.md`.

use anyhow::Result;
use serde_json::Value;
use tidewright_engine::annotations;

use crate::owner::text;

const HEADING: &str = "# Reference

The annotations, and the fields of each kind's `spec`. `make generate` writes this page from the code.
`kubectl explain` describes the status too.
";

pub fn run() -> Result<()> {
    let mut page = format!("{HEADING}\n## Annotations\n\n| Annotation | Means |\n|---|---|\n");
    page.extend(annotations::ALL.iter().map(|(name, meaning)| format!("| `{name}` | {} |\n", cell(meaning))));
    for crd in tidewright_api::crds() {
        let spec = serde_json::to_value(&crd.spec)?;
        let version = &spec["versions"][0];
        let (kind, group, name) = (&crd.spec.names.kind, &crd.spec.group, text(&version["name"]));
        page += &format!("\n## {kind} ({group}/{name})\n\n| Field | Type | Means |\n|---|---|---|\n");
        fields("", &version["schema"]["openAPIV3Schema"]["properties"]["spec"], &mut page);
    }
    crate::output::print(&page)
}

fn cell(text: &str) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ").replace('|', "\\|")
}

fn type_of(schema: &Value) -> String {
    let choices = schema["enum"].as_array().into_iter().flatten().filter_map(Value::as_str).filter(|it| !it.is_empty());
    let choices = Vec::from_iter(choices.map(|choice| format!("`{choice}`")));
    match text(&schema["type"]) {
        _ if !choices.is_empty() => choices.join(", "),
        "array" => format!("list of {}", type_of(&schema["items"])),
        "object" if schema["additionalProperties"].is_object() => {
            format!("map of {}", type_of(&schema["additionalProperties"]))
        }
        "" => "any".to_owned(),
        plain => plain.to_owned(),
    }
}

fn fields(prefix: &str, schema: &Value, page: &mut String) {
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        let is_required = schema["required"].as_array().is_some_and(|all| all.iter().any(|it| it == name));
        let remark = match field.get("default") {
            Some(default) => format!("; default `{default}`"),
            None if is_required => "; required".to_owned(),
            None => String::new(),
        };
        *page +=
            &format!("| `{prefix}{name}` | {}{remark} | {} |\n", type_of(field), cell(text(&field["description"])));
        fields(&format!("{prefix}{name}."), field, page);
        fields(&format!("{prefix}{name}[]."), &field["items"], page);
    }
}
