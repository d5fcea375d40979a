//! Reading configuration that holds secrets. No error quotes it.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::{Error, Result, bail, error};

/// The JSON parser's message is not passed on, since it may quote the text.
pub fn parse(content: &[u8]) -> Result<Value> {
    if content.trim_ascii().is_empty() {
        bail!(Config, "the configuration is empty");
    }
    let document = serde_json::from_slice(content).or_else(|_| tidewright_yaml::value(content));
    document.map_err(|cause| error!(Config, "not valid YAML or JSON at {cause}"))
}

/// A place in a document. Its errors give the path and never the value, unlike serde's.
pub struct Field<'a> {
    pub value: &'a Value,
    pub path: String,
}

impl<'a> Field<'a> {
    pub fn root(value: &'a Value) -> Self {
        Self { value, path: String::new() }
    }

    pub fn get(&self, key: &str) -> Self {
        let path = if self.path.is_empty() { key.into() } else { format!("{}.{key}", self.path) };
        Self { value: &self.value[key], path }
    }

    pub fn invalid(&self, expected: &str) -> Error {
        error!(Config, "{} must be {expected}", self.path)
    }

    fn optional<T>(&self, read: impl FnOnce(&'a Value) -> Option<T>, expected: &str) -> Result<Option<T>> {
        if self.value.is_null() { Ok(None) } else { read(self.value).map(Some).ok_or_else(|| self.invalid(expected)) }
    }

    /// Empty if absent.
    pub fn text(&self) -> Result<&'a str> {
        Ok(self.optional(Value::as_str, "a string")?.unwrap_or_default())
    }

    pub fn flag(&self) -> Result<Option<bool>> {
        self.optional(Value::as_bool, "true or false")
    }

    pub fn integer(&self) -> Result<Option<i64>> {
        self.optional(Value::as_i64, "an integer")
    }

    /// The member `type` without its version.
    pub fn type_name(&self) -> Result<&'a str> {
        self.optional(Value::as_object, "a map")?;
        Ok(self.get("type").text()?.split('/').next().unwrap_or_default())
    }

    pub fn items(&self) -> Result<Vec<Self>> {
        let items = self.optional(Value::as_array, "a list")?.into_iter().flatten().enumerate();
        Ok(items.map(|(index, value)| Self { value, path: format!("{}[{index}]", self.path) }).collect())
    }

    pub fn members(&self) -> Result<Vec<(&'a str, Self)>> {
        let members = self.optional(Value::as_object, "a map")?.into_iter().flatten();
        Ok(members.map(|(key, _)| (key.as_str(), self.get(key))).collect())
    }

    /// A map of strings without the empty ones. Numbers count as strings, since ports are rarely quoted.
    pub fn strings(&self) -> Result<BTreeMap<String, String>> {
        let mut strings = BTreeMap::new();
        for (key, field) in self.members()? {
            let text = if field.value.is_number() { field.value.to_string() } else { field.text()?.to_owned() };
            if !text.is_empty() {
                strings.insert(key.to_owned(), text);
            }
        }
        Ok(strings)
    }
}
