//! A chart and its subcharts, read from their files.

use std::collections::BTreeMap;

use bytes::Bytes;
use serde_json::{Map, Value};

use super::doubt::{Result, doubt, ensure};
use super::metadata::{self, Metadata};
use crate::helm::chart::{Entry, LARGEST_CHART, LARGEST_FILE};
use crate::parse_values;

const DEEPEST_SUBCHART: usize = 8;
/// Aliases multiply a subchart at each level.
const MOST_CHARTS: usize = 200;

#[derive(Clone, Default)]
pub struct Chart {
    pub metadata: Metadata,
    pub defaults: Map<String, Value>,
    pub schema: Option<Bytes>,
    pub templates: Vec<(String, Bytes)>,
    pub files: Vec<(String, Bytes)>,
    pub subcharts: Vec<Chart>,
}

impl Chart {
    pub fn read(entries: &[(String, Entry)]) -> Result<Self> {
        ensure(entries.iter().map(|(_, entry)| entry.size()).sum::<usize>() < LARGEST_CHART / 4, "it is large")?;
        let chart = Self::read_at(entries.iter().map(|(name, entry)| (name.as_str(), entry)).collect(), 0)?;
        ensure(chart.count() <= MOST_CHARTS, "it has very many subcharts").map(|()| chart)
    }

    fn read_at(entries: Vec<(&str, &Entry)>, depth: usize) -> Result<Self> {
        ensure(depth <= DEEPEST_SUBCHART, "its subcharts are nested deeply")?;
        let (mut chart, mut inner) = (Self::default(), BTreeMap::<_, Vec<_>>::new());
        for (name, entry) in entries {
            match (name.strip_prefix("charts/").filter(|rest| !rest.ends_with(".prov")), entry) {
                (None, Entry::File(content)) => chart.add(name, content)?,
                (Some(rest), Entry::Archive(packed)) if !rest.contains('/') => {
                    ensure(entry.size() <= LARGEST_FILE, "a packed subchart is large")?;
                    let packed = packed.iter().map(|(name, entry)| Some((name.split_once('/')?.1, entry)));
                    inner.insert(rest, packed.collect::<Option<_>>().ok_or_else(|| doubt("a subchart is flat"))?);
                }
                (rest, _) => {
                    let place = rest.and_then(|rest| rest.split_once('/')).filter(|(it, _)| !it.ends_with(".tgz"));
                    let (directory, name) = place.ok_or_else(|| doubt("charts/ holds what is no chart"))?;
                    inner.entry(directory).or_default().push((name, entry));
                }
            }
        }
        ensure(!chart.metadata.name.is_empty(), "Chart.yaml is missing")?;
        chart.subcharts = inner.into_values().map(|it| Self::read_at(it, depth + 1)).collect::<Result<_>>()?;
        Ok(chart)
    }

    fn add(&mut self, name: &str, content: &Bytes) -> Result<()> {
        ensure(content.len() <= LARGEST_FILE && !name.contains(':'), "a file is large or has an unusual name")?;
        let content = content.slice_ref(content.strip_prefix("\u{feff}".as_bytes()).unwrap_or(content));
        let text = || str::from_utf8(&content).ok().filter(|text| !text.contains('\0'));
        let text = || text().ok_or_else(|| doubt(format!("{name} is not UTF-8")));
        match name {
            "Chart.yaml" => self.metadata = Metadata::parse(text()?)?,
            "Chart.lock" => metadata::check_lock(text()?)?,
            "values.yaml" => {
                // Text as a tree of JSON, in the copies that layering makes.
                tidewright_budget::take(8 * content.len())?;
                match parse_values(name, text()?.as_bytes()) {
                    Ok(Value::Object(defaults)) => self.defaults = defaults,
                    _ => return Err(doubt("values.yaml cannot be read")),
                }
            }
            "values.schema.json" => self.schema = Some(content),
            "requirements.yaml" | "requirements.lock" => return Err(doubt(format!("it has a {name}"))),
            _ if name.starts_with("templates/") => self.templates.push((name.to_owned(), content)),
            _ => self.files.push((name.to_owned(), content)),
        }
        Ok(())
    }

    /// With every alias enabled.
    fn count(&self) -> usize {
        let uses = |name: &str| self.metadata.dependencies.iter().filter(|it| it.name == name).count().max(1);
        let counts = self.subcharts.iter().map(|it| it.count().saturating_mul(uses(it.name())));
        counts.fold(1, usize::saturating_add)
    }

    pub fn name(&self) -> &str {
        &self.metadata.name
    }

    /// Itself and all beneath it, each with the path that Helm gives it.
    pub fn all(&self, path: String) -> Vec<(String, &Self)> {
        let beneath = self.subcharts.iter().flat_map(|it| it.all(format!("{path}/charts/{}", it.name())));
        beneath.chain([(path.clone(), self)]).collect()
    }
}
