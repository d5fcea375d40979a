//! `Chart.yaml` and `Chart.lock`, where they are beyond doubt.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;
use tidewright_notation::semver::{Constraint, Version};
use tidewright_template::{Map, MapType, Value, is_printable};

use super::doubt::{Result, doubt, ensure};

/// Each alias has a copy, and the dependencies are compared in pairs.
const LARGEST: usize = 32 << 10;
/// Helm also takes a field's name in another case, so no unknown name can be passed over unseen.
const UNREAD_FIELDS: [&str; 3] = ["engine", "license", "tillerVersion"];

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Metadata {
    api_version: String,
    pub name: String,
    pub version: String,
    app_version: String,
    pub kube_version: String,
    #[serde(rename = "type")]
    chart_type: String,
    description: String,
    home: String,
    icon: String,
    condition: String,
    tags: String,
    deprecated: bool,
    keywords: Vec<String>,
    sources: Vec<String>,
    maintainers: Vec<Maintainer>,
    annotations: Option<BTreeMap<String, String>>,
    pub dependencies: Vec<Dependency>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Maintainer {
    name: String,
    email: String,
    url: String,
}

/// One with `import-values` is not read.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Dependency {
    pub name: String,
    pub version: String,
    repository: String,
    pub condition: String,
    pub tags: Vec<String>,
    pub alias: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(dead_code, reason = "they only have to be readable")]
struct Lock {
    generated: String,
    digest: String,
    dependencies: Vec<Dependency>,
}

fn read<T: DeserializeOwned>(name: &str, text: &str) -> Result<T> {
    let unreadable = || doubt(format!("{name} has a field that is unknown or of an unusual type"));
    let Ok(Json::Object(mut fields)) = tidewright_yaml::value(text.as_bytes()) else { return Err(unreadable()) };
    fields.retain(|name, value| !value.is_null() && !UNREAD_FIELDS.contains(&name.as_str()));
    // Serde would read a struct from a list.
    let lists = ["maintainers", "dependencies"].into_iter().filter_map(|name| fields.get(name)?.as_array());
    ensure(lists.flatten().all(Json::is_object), "a maintainer or a dependency is not a map")?;
    // Our parser ends the last line of a block of text, and Helm's does not.
    let has_block = || text.lines().any(|line| line.contains(" |") || line.contains(" >"));
    ensure(text.ends_with('\n') || !has_block(), "a block of text may lack the end of its last line")?;
    serde_json::from_value(fields.into()).map_err(|_| unreadable())
}

pub fn check_lock(text: &str) -> Result<()> {
    let Lock { generated, .. } = read("Chart.lock", text)?;
    // Go takes only the strict form of RFC 3339.
    let shape = generated.replace(|char: char| char.is_ascii_digit(), "0");
    let zone = shape
        .strip_prefix("0000-00-00T00:00:00")
        .map(|rest| rest.strip_prefix(".0").map_or(rest, |it| it.trim_start_matches('0')));
    let is_time = matches!(zone, Some("Z" | "+00:00" | "-00:00")) && generated.parse::<jiff::Timestamp>().is_ok();
    ensure(is_time, "Chart.lock has an unusual time")
}

fn is_plain_name(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}

pub fn is_within(version: &str, range: &str) -> bool {
    let version = Version::parse(version).filter(|version| !version.is_zero_padded());
    let range = Constraint::parse(range).filter(|range| !range.bounds().any(Version::is_zero_padded));
    version.zip(range).is_some_and(|(version, range)| range.matches(&version))
}

impl Metadata {
    pub fn parse(text: &str) -> Result<Self> {
        let this: Self = read("Chart.yaml", text)?;
        let is_valid = matches!(&*this.api_version, "v1" | "v2")
            && matches!(&*this.chart_type, "" | "application" | "library")
            && text.len() <= LARGEST
            && Version::parse(&this.version).is_some_and(|version| !version.is_zero_padded())
            && this.version.trim() == this.version
            && is_plain_name(&this.name)
            && this.dependencies.iter().all(|it| is_plain_name(&it.name) && is_plain_name(it.known_as()));
        ensure(is_valid, "Chart.yaml has an unusual name, version or type").map(|()| this)
    }

    pub fn is_library(&self) -> bool {
        self.chart_type == "library"
    }

    /// `.Chart`. Only the enabled dependencies are left by now.
    pub fn to_value(&self, is_root: bool) -> Value {
        let maintainer = |it: &Maintainer| {
            Value::map([("Name", tidy(&it.name)), ("Email", tidy(&it.email)), ("URL", tidy(&it.url))])
        };
        let annotations = self.annotations.iter().flatten().map(|(key, text)| (key.as_str(), text.as_str().into()));
        let map_type = if self.annotations.is_some() { MapType::Strings } else { MapType::NilStrings };
        Value::map([
            ("APIVersion", self.api_version.as_str().into()),
            ("Name", tidy(&self.name)),
            ("Version", self.version.as_str().into()),
            ("AppVersion", tidy(&self.app_version)),
            ("KubeVersion", tidy(&self.kube_version)),
            ("Type", self.chart_type.as_str().into()),
            ("Description", tidy(&self.description)),
            ("Home", tidy(&self.home)),
            ("Icon", tidy(&self.icon)),
            ("Condition", tidy(&self.condition)),
            ("Tags", tidy(&self.tags)),
            ("Deprecated", self.deprecated.into()),
            ("Keywords", tidy_all(&self.keywords)),
            ("Sources", tidy_all(&self.sources)),
            ("Maintainers", Value::list(self.maintainers.iter().map(maintainer).collect())),
            ("Annotations", Value::Map(Map::of(map_type, annotations))),
            ("Dependencies", Value::list(self.dependencies.iter().map(Dependency::to_value).collect())),
            ("IsRoot", is_root.into()),
        ])
    }
}

impl Dependency {
    pub fn known_as(&self) -> &str {
        if self.alias.is_empty() { &self.name } else { &self.alias }
    }

    fn to_value(&self) -> Value {
        Value::map([
            ("Name", self.known_as().into()),
            ("Version", tidy(&self.version)),
            ("Repository", tidy(&self.repository)),
            ("Condition", tidy(&self.condition)),
            ("Tags", tidy_all(&self.tags)),
            ("Enabled", true.into()),
            ("ImportValues", Value::list(Vec::new())),
            ("Alias", self.alias.as_str().into()),
        ])
    }
}

/// Templates see these texts on one line.
fn tidy(text: &str) -> Value {
    text.replace(char::is_whitespace, " ").replace(|char| !is_printable(char), "").into()
}

fn tidy_all(texts: &[String]) -> Value {
    Value::list(texts.iter().map(|text| tidy(text)).collect())
}
