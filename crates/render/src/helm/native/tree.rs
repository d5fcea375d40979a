//! A chart and its subcharts, read from their files.

use std::collections::BTreeMap;

use bytes::Bytes;
use serde_json::{Map, Value};

use super::doubt::{Result, doubt, ensure};
use super::metadata::{self, Metadata};
use crate::helm::chart::{Entry, LARGEST_CHART, LARGEST_FILE};
use crate::parse_values;

pub const GLOBAL: &str = "global";

const DEEPEST_SUBCHART: usize = 8;
const MOST_BYTES: usize = 48 << 20;
const BYTES_OF_A_CHART: usize = 100 << 10;
/// Layering holds this many copies of the values at once.
const COPIES_OF_VALUES: usize = 4;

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
    pub fn read(entries: &[(String, Entry)], given: &Value) -> Result<Self> {
        ensure(entries.iter().map(|(_, entry)| entry.size()).sum::<usize>() < LARGEST_CHART / 4, "it is large")?;
        let chart = Self::read_at(entries.iter().map(|(name, entry)| (name.as_str(), entry)).collect(), 0, &mut {
            MOST_BYTES
        })?;
        let bytes = chart.weight(0).saturating_add(COPIES_OF_VALUES * weight_of(given));
        let bytes = chart.count().saturating_mul(COPIES_OF_VALUES * weight_of_globals(given)).saturating_add(bytes);
        ensure(bytes <= MOST_BYTES, "with all its subcharts it is large")?;
        tidewright_budget::take(bytes)?;
        Ok(chart)
    }

    fn read_at(entries: Vec<(&str, &Entry)>, depth: usize, left: &mut usize) -> Result<Self> {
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
        // Checked as it grows, since a small file with anchors can parse to much.
        *left = left.checked_sub(chart.own_weight()).ok_or_else(|| doubt("with all its subcharts it is large"))?;
        chart.subcharts = inner.into_values().map(|it| Self::read_at(it, depth + 1, left)).collect::<Result<_>>()?;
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
            "values.yaml" => match parse_values(name, text()?.as_bytes()) {
                Ok(Value::Object(defaults)) => self.defaults = defaults,
                _ => return Err(doubt("values.yaml cannot be read")),
            },
            "values.schema.json" => self.schema = Some(content),
            "requirements.yaml" | "requirements.lock" => return Err(doubt(format!("it has a {name}"))),
            _ if name.starts_with("templates/") => self.templates.push((name.to_owned(), content)),
            _ => self.files.push((name.to_owned(), content)),
        }
        Ok(())
    }

    /// Aliases multiply a subchart, at each level.
    fn summed(&self, own: usize, of_subchart: impl Fn(&Self) -> usize) -> usize {
        let uses = |name: &str| self.metadata.dependencies.iter().filter(|it| it.name == name).count().max(1);
        self.subcharts.iter().map(|it| of_subchart(it).saturating_mul(uses(it.name()))).fold(own, usize::saturating_add)
    }

    fn count(&self) -> usize {
        self.summed(1, Self::count)
    }

    fn own_weight(&self) -> usize {
        let files = self.files.iter().chain(&self.templates).map(|(name, content)| name.len() + content.len() + 128);
        BYTES_OF_A_CHART
            + self.schema.as_ref().map_or(0, Bytes::len)
            + files.sum::<usize>()
            + COPIES_OF_VALUES * self.defaults.iter().map(|(key, it)| key.len() + weight_of(it)).sum::<usize>()
    }

    /// The memory that it takes with every alias enabled. Each subchart gets a copy of the `globals` above it.
    fn weight(&self, globals: usize) -> usize {
        let passed_on =
            globals + COPIES_OF_VALUES * self.defaults.iter().map(|(key, it)| globals_at(key, it)).sum::<usize>();
        self.summed(self.own_weight() + globals, |subchart| subchart.weight(passed_on))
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

fn weight_of(value: &Value) -> usize {
    32 + match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(weight_of).sum(),
        Value::Object(entries) => 200 + entries.iter().map(|(key, it)| key.len() + weight_of(it)).sum::<usize>(),
        _ => 0,
    }
}

/// Those that are meant for one subchart and all beneath it count too.
fn weight_of_globals(values: &Value) -> usize {
    values.as_object().into_iter().flatten().map(|(key, it)| globals_at(key, it)).sum()
}

fn globals_at(key: &str, value: &Value) -> usize {
    if key == GLOBAL { weight_of(value) } else { weight_of_globals(value) }
}
