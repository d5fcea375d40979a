//! Puts variables into objects, one scalar at a time, so that a value can never add or end a field around it.

use std::time::Instant;

use serde_json::{Map, Value};
use tidewright_engine::Manifest;

use super::expand::{Expander, Failure};
use tidewright_engine::annotations::DISABLE_SUBSTITUTION;

use crate::Error;
use crate::job::Job;

pub fn in_all(job: &Job, manifests: &mut [Manifest]) -> Result<(), Error> {
    let post_build = &job.request.post_build;
    let layers = post_build.substitute_from.iter().chain([&post_build.substitute]);
    let variables = layers.flatten().map(|(name, value)| (name.as_str(), value.as_str())).collect();
    let mut expander = Expander::new(variables, job.means.limits.output_bytes, Instant::now() + job.means.limits.time);
    for Manifest { origin, body } in manifests {
        if body["metadata"]["annotations"][DISABLE_SUBSTITUTION] == "true" {
            continue;
        }
        let mut walk = Walk {
            expander: &mut expander,
            kind: body["kind"].as_str().unwrap_or_default().to_owned(),
            path: Vec::new(),
        };
        if let Err(failure) = walk.value(body) {
            let (name, field) = (body["metadata"]["name"].as_str().unwrap_or_default(), walk.path.join("."));
            return Err(match failure {
                Failure::TooLarge => job.too_much_output(),
                Failure::TooSlow => {
                    Error::limit(format!("substitution did not finish within the limit of {:?}", job.means.limits.time))
                }
                Failure::Invalid(cause) => Error::invalid(format!("{origin}: {} {name}: {field}: {cause}", walk.kind)),
            });
        }
    }
    Ok(())
}

struct Walk<'a, 'v> {
    expander: &'a mut Expander<'v>,
    kind: String,
    /// Keys and indexes down to the current value. After a failure it names the field.
    path: Vec<String>,
}

impl Walk<'_, '_> {
    fn value(&mut self, value: &mut Value) -> Result<(), Failure> {
        match value {
            Value::String(text) if text.contains('$') => {
                let expanded = self.expander.expand(text)?;
                if expanded != *text {
                    *value = self.typed(text, expanded);
                    if value.is_array() || value.is_object() {
                        tidewright_budget::take(tidewright_yaml::json_weight(value.to_string().as_bytes()))?;
                    }
                }
            }
            Value::Array(items) => {
                for (index, item) in items.iter_mut().enumerate() {
                    self.child(index.to_string(), item)?;
                }
            }
            Value::Object(entries) => {
                entries.iter_mut().try_for_each(|(key, item)| self.child(key.clone(), item))?;
                if entries.keys().any(|key| key.contains('$')) {
                    let renamed = entries.iter().map(|(key, item)| Ok((self.expander.expand(key)?, item.clone())));
                    *entries = renamed.collect::<Result<Map<_, _>, Failure>>()?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn child(&mut self, step: String, value: &mut Value) -> Result<(), Failure> {
        self.path.push(step);
        self.value(value)?;
        self.path.pop();
        Ok(())
    }

    /// `replicas: ${COUNT}` must become a number, but `"no"` in a ConfigMap must stay text. Whether the source had
    /// quotes is long lost, so the field decides.
    fn typed(&self, before: &str, text: String) -> Value {
        let needs_quotes = tidewright_yaml::to_string(&before.into()).starts_with(['"', '\'', '|']);
        // With both an anchor and an alias, a short value could grow without bound.
        if needs_quotes || text.contains('&') && text.contains('*') {
            return text.into();
        }
        let is_quoted = ['"', '\''].iter().any(|&quote| text.starts_with(quote) && text.ends_with(quote));
        let reading = match tidewright_yaml::value(format!("k: {text}").as_bytes()) {
            Ok(Value::Object(mut entries)) if entries.len() == 1 => entries.remove("k"),
            _ => None,
        };
        let has_comment = text.starts_with('#') || text.contains(" #");
        match reading {
            Some(unquoted @ Value::String(_)) if is_quoted => unquoted,
            Some(other) if !other.is_string() && !has_comment && !self.holds_only_text() => other,
            _ => text.into(),
        }
    }

    fn holds_only_text(&self) -> bool {
        let path: Vec<_> = self.path.iter().map(String::as_str).collect();
        let is_index = |step: &str| step.parse::<usize>().is_ok();
        match (self.kind.as_str(), &path[..]) {
            ("ConfigMap" | "Secret", ["data" | "stringData" | "binaryData", _])
            | ("Service", ["spec", "selector", _])
            | (_, [.., "labels" | "annotations" | "matchLabels" | "nodeSelector", _])
            | (_, [.., "metadata", "name" | "namespace"]) => true,
            (_, [.., "args" | "command", index] | [.., "env", index, "value"]) => is_index(index),
            _ => false,
        }
    }
}
