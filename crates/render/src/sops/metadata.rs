//! The `sops` section of an encrypted file. It may list cloud and Vault keys, and sops would then call the addresses
//! in it with whatever credentials the machine has. The MAC covers the data and its order, but not this list, so the
//! list is cut down and the rest of the text is left as it is.

use std::fmt;

use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

#[derive(Clone, Copy)]
pub enum Format {
    Yaml,
    Json,
    Dotenv,
    Ini,
}

impl Format {
    /// `None` for a file that is not encrypted, even if it mentions SOPS.
    pub fn of_encrypted(text: &str) -> Option<Self> {
        if !text.contains("ENC[") {
            return None;
        }
        let has_line = |start: &str| text.lines().any(|line| line.starts_with(start));
        if text.trim_start().starts_with('{')
            && serde_json::from_str(text).is_ok_and(|json: Value| json["sops"]["mac"].is_string())
        {
            Some(Self::Json)
        } else if text.contains("mac: ENC[") && has_line("sops:") {
            Some(Self::Yaml)
        } else if has_line("sops_mac=ENC[") {
            Some(Self::Dotenv)
        } else {
            (has_line("[sops]") && has_line("mac")).then_some(Self::Ini)
        }
    }

    pub fn of_name(name: &str) -> Option<Self> {
        match name.rsplit_once('.')?.1 {
            "yaml" | "yml" => Some(Self::Yaml),
            "json" => Some(Self::Json),
            "env" => Some(Self::Dotenv),
            "ini" => Some(Self::Ini),
            _ => None,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Yaml => "yaml",
            Self::Json => "json",
            Self::Dotenv => "dotenv",
            Self::Ini => "ini",
        }
    }
}

/// `None` if the section is not where and as sops writes it.
pub fn with_only_age_and_pgp(text: &str, format: Format) -> Option<String> {
    match format {
        Format::Yaml => yaml(text),
        Format::Json => json(text),
        Format::Dotenv => Some(
            text.split_inclusive('\n').filter(|line| line.strip_prefix("sops_").is_none_or(is_harmless_line)).collect(),
        ),
        Format::Ini => {
            let start = text.lines().position(|line| {
                line.contains('[') && line.to_lowercase().contains("sops") && !line.contains("ENC[")
            })?;
            let lines = text.split_inclusive('\n').enumerate();
            Some(lines.filter(|(index, line)| *index < start || is_harmless_line(line)).map(|(_, line)| line).collect())
        }
    }
}

/// Keeps the settings, which are scalars, and the age and PGP keys.
fn cut_down(section: &mut Value) -> Option<()> {
    let fields = section.as_object_mut()?;
    fields.retain(|name, value| {
        matches!(name.as_str(), "age" | "pgp" | "key_groups") || !value.is_array() && !value.is_object()
    });
    match fields.get_mut("key_groups") {
        None | Some(Value::Null) => Some(()),
        Some(groups) => groups.as_array_mut()?.iter_mut().try_for_each(cut_down),
    }
}

fn is_section_name(key: &str) -> bool {
    key.to_uppercase() == "SOPS"
}

fn yaml(text: &str) -> Option<String> {
    // sops would see lines where this sees none.
    if text.replace("\r\n", "\n").contains(['\r', '\u{85}', '\u{2028}', '\u{2029}']) {
        return None;
    }
    let mut section = tidewright_yaml::documents(text.as_bytes()).ok()?.first_mut()?.value.get_mut("sops")?.take();
    cut_down(&mut section)?;
    let (mut data, mut result) = (String::new(), String::new());
    let mut in_section = false;
    for line in text.split_inclusive('\n') {
        in_section = line.starts_with("sops:") || in_section && line.starts_with([' ', '\r', '\n']);
        if line.starts_with("sops:") {
            result += &format!("sops: {section}\n");
        } else if !in_section {
            data += line;
            result += line;
        }
    }
    // A second section could hide behind quotes or a merge key.
    let documents = tidewright_yaml::documents(data.as_bytes()).ok()?;
    let mut keys = documents.iter().filter_map(|document| document.value.as_object()).flat_map(|fields| fields.keys());
    (!keys.any(|key| is_section_name(key))).then_some(result)
}

fn json(text: &str) -> Option<String> {
    let mut members = Vec::new();
    for (key, value) in serde_json::Deserializer::from_str(text).deserialize_map(MembersInOrder).ok()? {
        let mut value = value.get().to_owned();
        if is_section_name(&key) {
            let mut section = serde_json::from_str(&value).ok()?;
            cut_down(&mut section)?;
            value = section.to_string();
        }
        members.push(format!("{}: {value}", Value::from(key)));
    }
    Some(format!("{{{}}}", members.join(", ")))
}

struct MembersInOrder;

impl<'de> Visitor<'de> for MembersInOrder {
    type Value = Vec<(String, &'de RawValue)>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}

/// In dotenv and INI the section is flat, with names such as `key_groups__list_0__map_age__list_0__map_enc`.
fn is_harmless_line(line: &str) -> bool {
    if !line.contains("__") {
        return true;
    }
    let name = line.split('=').next().unwrap_or_default().trim_end();
    let parts: Vec<_> = name.split("__").collect();
    name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        && matches!(parts[..], [_] | ["age" | "pgp", _, _] | ["key_groups", _, "map_age" | "map_pgp", _, _])
}
