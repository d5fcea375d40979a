//! A list of rules: how it is read, and which of them is for a kind.

use std::sync::Arc;

use serde_json::Value;

use super::HealthCheckExpr;
use super::rule::Rule;
use crate::ObjectKey;

const MOST_RULES: usize = 200;
const LARGEST_FILE: usize = 1 << 20;

#[derive(Clone, Default)]
pub struct Rules(Arc<[Rule]>);

impl Rules {
    /// `place` names the list in messages.
    pub fn compile(texts: &[HealthCheckExpr], place: &str) -> Result<Self, String> {
        if texts.len() > MOST_RULES {
            return Err(format!("{place}: more than {MOST_RULES} rules"));
        }
        let rules = Self::unchecked(texts.iter().enumerate().map(|(at, it)| (it.clone(), format!("{place}[{at}]"))));
        for (at, rule) in rules.0.iter().enumerate() {
            rule.check()?;
            if let Some(first) = rules.0[..at]
                .iter()
                .find(|it| it.group() == rule.group() && it.kind().eq_ignore_ascii_case(rule.kind()))
            {
                return Err(format!("{}: is for the same group and kind as {}", rule.name, first.name));
            }
        }
        Ok(rules)
    }

    /// Each is compiled when it is first used.
    pub(super) fn unchecked(named: impl Iterator<Item = (HealthCheckExpr, String)>) -> Self {
        Self(named.map(|(text, name)| Rule::new(text, name)).collect())
    }

    pub fn read(file: &[u8], name: &str) -> Result<Self, String> {
        Self::compile(&parse(file, name)?, name)
    }

    pub fn texts(&self) -> impl Iterator<Item = &HealthCheckExpr> {
        self.0.iter().map(|rule| &rule.text)
    }

    /// Those that are for one of `keys`.
    pub fn texts_for<'a>(&self, keys: impl Iterator<Item = &'a ObjectKey>) -> Vec<HealthCheckExpr> {
        let mut is_used = vec![false; self.0.len()];
        keys.take_while(|_| !self.0.is_empty()).filter_map(|key| self.position(key)).for_each(|at| is_used[at] = true);
        self.texts().zip(is_used).filter(|(_, is_used)| *is_used).map(|(text, _)| text.clone()).collect()
    }

    pub(super) fn find(&self, key: &ObjectKey) -> Option<&Rule> {
        self.position(key).map(|at| &self.0[at])
    }

    fn position(&self, key: &ObjectKey) -> Option<usize> {
        let covers = |group: &str| group.strip_prefix('*').map_or(group == &*key.group, |end| key.group.ends_with(end));
        let rules = self.0.iter().enumerate();
        let is_named = |kind: &str| kind.is_empty() || kind.eq_ignore_ascii_case(&key.kind);
        let rules = rules.filter(|(_, rule)| is_named(rule.kind()) && covers(rule.group()));
        let closeness = |rule: &Rule| (!rule.kind().is_empty(), rule.group() == &*key.group, rule.group().len());
        rules.max_by_key(|(_, rule)| closeness(rule)).map(|(at, _)| at)
    }
}

impl PartialEq for Rules {
    fn eq(&self, other: &Self) -> bool {
        self.texts().eq(other.texts())
    }
}

impl std::fmt::Debug for Rules {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.texts()).finish()
    }
}

/// Each document is a rule, a list of them, or has such a list in `healthCheckExprs` or `spec.healthCheckExprs`.
pub(super) fn parse(file: &[u8], name: &str) -> Result<Vec<HealthCheckExpr>, String> {
    if file.len() > LARGEST_FILE {
        return Err(format!("{name} is larger than the limit of {} MiB", LARGEST_FILE >> 20));
    }
    if let Some(line) = line_with_tag(&tidewright_yaml::decode(file).unwrap_or_default()) {
        return Err(format!("{name}:{line}: YAML drops a leading `!` and the word after it; quote the expression"));
    }
    let mut texts = Vec::new();
    for document in tidewright_yaml::documents(file).map_err(|error| format!("{name}: {error}"))? {
        let value = &document.value;
        let list =
            ["/healthCheckExprs", "/spec/healthCheckExprs"].iter().find_map(|at| value.pointer(at)).unwrap_or(value);
        for entry in list.as_array().map_or(std::slice::from_ref(list), Vec::as_slice) {
            texts.push(parse_entry(entry).map_err(|cause| format!("{name}[{}]{cause}", texts.len()))?);
        }
    }
    Ok(texts)
}

fn line_with_tag(text: &str) -> Option<usize> {
    let mut values = ["current:", "inProgress:", "failed:"].iter().flat_map(|key| text.match_indices(key));
    let is_comment = |at: usize| text[..at].rsplit('\n').next().is_some_and(|line| line.trim_start().starts_with('#'));
    let (at, _) = values.find(|(at, key)| text[at + key.len()..].trim_start().starts_with('!') && !is_comment(*at))?;
    Some(1 + text[..at].matches('\n').count())
}

fn parse_entry(entry: &Value) -> Result<HealthCheckExpr, String> {
    const FIELDS: &str = "apiVersion, kind, current, inProgress and failed";
    let mut text = HealthCheckExpr::default();
    for (field, value) in entry.as_object().ok_or(format!(": expected a rule, with {FIELDS}"))? {
        let slot = match field.as_str() {
            "apiVersion" => &mut text.api_version,
            "kind" => &mut text.kind,
            "current" => &mut text.current,
            "inProgress" => &mut text.in_progress,
            "failed" => &mut text.failed,
            _ => return Err(format!(": has the field {field:?}, and a rule has only {FIELDS}")),
        };
        *slot = match value {
            Value::String(text) => text.clone(),
            Value::Bool(flag) => flag.to_string(),
            _ => return Err(format!(".{field}: expected text; quote it")),
        };
    }
    Ok(text)
}
