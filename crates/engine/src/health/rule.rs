//! One rule in CEL.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tidewright_expr::{Expression, Scope};

use super::conditions::{conditions, is_behind, truth};

/// When objects of a kind are ready. The expressions are CEL over the object's top-level fields. The first that is true
/// decides, in the order inProgress, failed, current. If none is, the object is waited for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HealthCheckExpr {
    /// API group and version. Only the group is compared, and `*.example.com/v1` stands for all groups that end so.
    pub api_version: String,
    /// Without a kind, the rule holds for all kinds of the group that have none of their own.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub kind: String,
    /// True when the object is ready.
    pub current: String,
    /// True while the object has to be waited for.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub in_progress: String,
    /// True when the object has failed for good.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub failed: String,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Answer {
    InProgress,
    Failed,
    Current,
}

type Program = Vec<(Answer, &'static str, Expression)>;

pub(super) struct Rule {
    pub text: HealthCheckExpr,
    /// Where it was written.
    pub name: String,
    program: OnceLock<Result<Program, String>>,
}

impl Rule {
    pub fn new(text: HealthCheckExpr, name: String) -> Self {
        Self { text, name, program: OnceLock::new() }
    }

    pub fn group(&self) -> &str {
        let api_version = self.text.api_version.trim();
        api_version.split_once('/').map_or(if api_version.contains('.') { api_version } else { "" }, |(group, _)| group)
    }

    pub fn kind(&self) -> &str {
        self.text.kind.trim()
    }

    /// Refuses what would never match, or never run.
    pub fn check(&self) -> Result<(), String> {
        let (name, group, kind) = (&self.name, self.group(), self.kind());
        let is_label = |c: char| matches!(c, 'a'..='z' | '0'..='9' | '-' | '.');
        let is_group = match group.strip_prefix("*.").unwrap_or(group) {
            "" => self.text.api_version.trim() == "v1",
            group => group.len() <= 253 && group.chars().all(is_label),
        };
        let is_kind = kind.len() <= 63 && kind.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        if !is_group {
            Err(format!("{name}.apiVersion: expected GROUP/VERSION, such as cert-manager.io/v1, or v1"))
        } else if !is_kind {
            Err(format!("{name}.kind: expected one kind, such as Certificate"))
        } else if self.text.current.trim().is_empty() {
            Err(format!("{name}.current: must be set"))
        } else {
            self.program().map(drop)
        }
    }

    fn program(&self) -> Result<&Program, String> {
        let HealthCheckExpr { in_progress, failed, current, .. } = &self.text;
        let parts = [
            (Answer::InProgress, "inProgress", in_progress),
            (Answer::Failed, "failed", failed),
            (Answer::Current, "current", current),
        ];
        let compile = |(answer, field, source): (_, _, &String)| match Expression::compile(source) {
            Ok(expression) => Ok((answer, field, expression)),
            Err(cause) => Err(format!("{}.{field} does not compile: {cause}", self.name)),
        };
        let given = parts.into_iter().filter(|(.., source)| !source.trim().is_empty());
        self.program.get_or_init(|| given.map(compile).collect()).as_ref().map_err(Clone::clone)
    }

    /// With `is_status_given`, an object without a status has an empty one.
    pub fn ask(&self, object: &Value, is_status_given: bool) -> Result<Answer, Fault> {
        let fault = |field, cause: &dyn ToString| Fault { field, cause: cause.to_string() };
        let scope = scope(object, is_status_given).map_err(|cause| fault("current", &cause))?;
        for (answer, field, expression) in self.program().map_err(|cause| fault("current", &cause))? {
            match scope.evaluate(expression).map_err(|cause| fault(field, &cause))? {
                Value::Bool(true) => return Ok(*answer),
                Value::Bool(false) => {}
                _ => return Err(fault(field, &"the result is neither true nor false")),
            }
        }
        Ok(Answer::InProgress)
    }
}

pub(super) struct Fault {
    pub field: &'static str,
    /// It may quote the object.
    pub cause: String,
}

fn scope(object: &Value, is_status_given: bool) -> Result<Scope, tidewright_expr::Error> {
    let empty = json!({});
    let fields = object.as_object().into_iter().flatten().map(|(name, value)| (name.as_str(), value));
    let mut variables: Vec<_> = fields.filter(|(_, value)| !value.is_null()).collect();
    variables.extend((is_status_given && object["status"].is_null()).then_some(("status", &empty)));

    let current = conditions(object).filter(|condition| !is_behind(condition, object));
    let by_type: Arc<HashMap<_, _>> =
        Arc::new(current.filter_map(|it| Some((it["type"].as_str()?.to_owned(), it.clone()))).collect());
    let of_condition = |read: fn(&Value) -> Value| {
        let by_type = by_type.clone();
        move |name: Value| {
            let name = name.as_str().ok_or("expected the type of a condition")?;
            Ok(read(by_type.get(name).unwrap_or(&Value::Null)))
        }
    };
    Scope::new(&variables)?
        .with_function("holds", of_condition(|it| json!(truth(it) == Some(true))))?
        .with_function("lacks", of_condition(|it| json!(truth(it) == Some(false))))?
        .with_function("reason", of_condition(|it| json!(it["reason"].as_str().unwrap_or_default())))
}
