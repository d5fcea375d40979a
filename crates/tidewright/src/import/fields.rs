//! A spec from which fields are taken as they are translated. What is left has no equal.

use serde_json::Value;

pub struct Fields {
    rest: Value,
    /// As in `GitRepository a/b: spec`.
    subject: String,
}

impl Fields {
    pub fn new(subject: impl Into<String>, value: &Value) -> Self {
        Self { rest: value.clone(), subject: subject.into() }
    }

    /// `path` has dots. Null if it is absent.
    pub fn take(&mut self, path: &str) -> Value {
        self.rest.pointer_mut(&format!("/{}", path.replace('.', "/"))).map(Value::take).unwrap_or_default()
    }

    pub fn text(&mut self, path: &str) -> String {
        self.take(path).as_str().unwrap_or_default().to_owned()
    }

    pub fn list(&mut self, path: &str) -> Vec<Value> {
        self.take(path).as_array().cloned().unwrap_or_default()
    }

    /// For what makes no difference here. The paths are separated by spaces.
    pub fn pass_over(&mut self, paths: &str) {
        paths.split(' ').for_each(|path| drop(self.take(path)));
    }

    /// Passes over a field that has this value.
    pub fn expect(&mut self, path: &str, usual: &str) {
        if self.rest.pointer(&format!("/{}", path.replace('.', "/"))).is_some_and(|value| value == usual) {
            self.take(path);
        }
    }

    /// Names no value, since one may be secret.
    pub fn untranslated(self) -> Vec<String> {
        fn collect(value: &Value, path: String, found: &mut Vec<String>) {
            match value {
                Value::Object(fields) => {
                    fields.iter().for_each(|(name, field)| collect(field, format!("{path}.{name}"), found))
                }
                value if is_empty(value) || *value == false => {}
                _ => found.push(format!("{path} has no equal")),
            }
        }
        let mut found = Vec::new();
        collect(&self.rest, self.subject, &mut found);
        found
    }
}

pub fn is_empty(value: &Value) -> bool {
    value.is_null()
        || value == ""
        || value.as_array().is_some_and(Vec::is_empty)
        || value.as_object().is_some_and(|it| it.is_empty())
}

/// Leaves out the fields of a map that say nothing.
pub fn compact(mut value: Value) -> Value {
    if let Value::Object(fields) = &mut value {
        fields.retain(|_, field| !is_empty(field) && *field != false);
    }
    value
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_is_set_and_not_taken_is_named() {
        let mut fields =
            Fields::new("spec", &json!({"a": {"b": 1, "c": [0], "d": false}, "e": "", "f": "aws", "g": "generic"}));
        assert_eq!(fields.take("a.b"), 1);
        ["f", "g"].into_iter().for_each(|name| fields.expect(name, "generic"));
        assert_eq!(fields.untranslated(), ["spec.a.c has no equal", "spec.f has no equal"]);
    }
}
