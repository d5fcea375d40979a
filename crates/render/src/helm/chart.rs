//! Brings a chart into a form that is safe to hand over, and packs it for Helm.

use bytes::Bytes;
use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::Value;

use super::ignore::{self, Ignore};
use super::{first_template, notes};
use crate::error::size;
use crate::files::path;
use crate::job::Job;
use crate::{Error, ErrorKind, Files, SourceLimits};

const DEEPEST_PACKED_SUBCHART: usize = 8;
/// Helm's own limits. Of an archive that passes one, it says only that it cannot load it.
pub const LARGEST_FILE: usize = 5 << 20;
pub const LARGEST_CHART: usize = 100 << 20;

pub enum Entry {
    File(Bytes),
    /// A packed subchart.
    Archive(Vec<(String, Entry)>),
}

impl Entry {
    pub fn size(&self) -> usize {
        match self {
            Self::File(content) => content.len(),
            Self::Archive(entries) => entries.iter().map(|(_, entry)| entry.size()).sum(),
        }
    }
}

pub struct Chart {
    pub files: Vec<(String, Entry)>,
    pub own_crds: Vec<Bytes>,
    /// Of all subcharts, enabled or not.
    pub subchart_crds: Vec<Bytes>,
}

/// The files that Helm would load from `directory`, named relative to it.
pub fn select(job: &Job, files: &Files, directory: &str) -> Result<Files, Error> {
    let is_only_directory =
        !directory.is_empty() && !directory.contains('/') && files.beneath(directory).count() == files.len();
    let is_packaged = job.request.is_package && is_only_directory;
    let rules = files.get(&path::join(directory, ignore::FILE_NAME)).filter(|_| !is_packaged);
    let rules = rules.map_or(&[][..], |rules| rules);
    if Ignore::is_misread(rules) {
        job.warn(format!(
            "{} is not obeyed, as in Helm: save it as UTF-8 with LF or CRLF line ends",
            ignore::FILE_NAME
        ));
    }
    let ignore = Ignore::parse(rules)?;
    if let Some((_, gap)) = files.gaps_beneath(directory).find(|(name, gap)| !ignore.covers(name, gap.may_be_directory))
    {
        return Err(gap.error.clone());
    } else if ignore.covers("Chart.yaml", false) {
        let hint = "a rule with `!` ignores all that it does not match";
        return Err(Error::invalid(format!("{}: it hides Chart.yaml; {hint}", ignore::FILE_NAME)));
    }
    let loaded = files.beneath(directory).filter(|(name, _)| !ignore.covers(name, false));
    Files::from_pairs(loaded.map(|(name, content)| (name, content.clone())))
}

pub fn prepare(job: &Job, chart: &Files) -> Result<Chart, Error> {
    let mut check = Check::new(job, true);
    let mut files = check.files(chart, "", 0)?;
    if check.mentions_lookup && job.request.cluster.is_none() {
        job.warn("the chart uses `lookup`, which finds nothing without a cluster".into());
    }
    files.push((first_template::name(check.deepest_path), Entry::File(first_template::text(job).into())));
    let capturing = notes::capture(files.iter_mut().map(|(name, _)| name));
    files.extend(capturing.into_iter().map(|(name, text)| (name.to_owned(), Entry::File(text.into()))));
    Ok(Chart { files, own_crds: check.own_crds, subchart_crds: check.subchart_crds })
}

/// An archive for which Helm gives only the `crds/` of the charts that are enabled.
pub fn without_templates(job: &Job, chart: &Files) -> Result<Bytes, Error> {
    archive(&Check::new(job, false).files(chart, "", 0)?)
}

pub fn archive(files: &[(String, Entry)]) -> Result<Bytes, Error> {
    pack("", files)
}

/// `name` is within its own chart.
pub fn is_definition(name: &str) -> bool {
    let extension = name.rsplit('.').next().unwrap_or_default().to_lowercase();
    name.starts_with("crds/") && matches!(&*extension, "yaml" | "yml" | "json")
}

/// A file's name within the innermost chart that holds it. `None` in a subchart that Helm passes over.
fn within_own_chart(mut name: &str) -> Option<&str> {
    while let Some(rest) = name.strip_prefix("charts/").filter(|rest| !rest.ends_with(".prov")) {
        if rest.starts_with(['_', '.']) {
            return None;
        }
        let Some((_, inner)) = rest.split_once('/') else { break };
        name = inner;
    }
    Some(name)
}

struct Check<'a> {
    job: &'a Job,
    keeps_templates: bool,
    /// What packed subcharts may still unpack to.
    left: SourceLimits,
    /// The most slashes in the path of a file, with subcharts unpacked.
    deepest_path: usize,
    mentions_lookup: bool,
    own_crds: Vec<Bytes>,
    subchart_crds: Vec<Bytes>,
}

impl<'a> Check<'a> {
    fn new(job: &'a Job, keeps_templates: bool) -> Self {
        let (left, own_crds, subchart_crds) = Default::default();
        Self { job, keeps_templates, left, deepest_path: 0, mentions_lookup: false, own_crds, subchart_crds }
    }

    /// Schemas and packed subcharts are written anew from what was read here, so that Helm cannot read them otherwise.
    fn files(&mut self, files: &Files, prefix: &str, nesting: usize) -> Result<Vec<(String, Entry)>, Error> {
        let mut checked = Vec::new();
        for (name, content) in files.iter() {
            let full_name = path::join(prefix, name);
            self.deepest_path = self.deepest_path.max(full_name.matches('/').count());
            // Helm drops the directory that an archive's files are in, whatever it is called.
            let in_chart = if nesting > 0 { name.split_once('/').map_or(name, |(_, rest)| rest) } else { name };
            let Some(own_name) = within_own_chart(in_chart) else { continue };
            if name.contains('\\') || in_chart.starts_with("..") {
                return Err(Error::invalid(format!(
                    "{full_name}: in a chart, a name may not hold `\\` or start with `..`"
                )));
            }
            let content = if own_name == "values.schema.json" {
                self.schema(&full_name, content)?.map(Entry::File)
            } else if own_name.starts_with("charts/") && own_name.ends_with(".tgz") {
                Some(self.subchart(&full_name, content, nesting + 1)?)
            } else if own_name.starts_with("templates/") {
                let mentions_lookup = || str::from_utf8(content).is_ok_and(|text| text.contains("lookup \""));
                self.mentions_lookup = self.mentions_lookup || mentions_lookup();
                self.keeps_templates.then(|| Entry::File(content.clone()))
            } else {
                if is_definition(own_name) {
                    if own_name == full_name { &mut self.own_crds } else { &mut self.subchart_crds }
                        .push(content.clone());
                }
                Some(Entry::File(content.clone()))
            };
            checked.extend(content.map(|content| (name.to_owned(), content)));
        }
        Ok(checked)
    }

    fn schema(&self, name: &str, content: &[u8]) -> Result<Option<Bytes>, Error> {
        let text = tidewright_yaml::decode(content).map_err(|error| Error::yaml(name, error))?;
        if text.trim().is_empty() {
            return Ok(None);
        }
        let schema: Value = serde_json::from_str(&text).map_err(|error| Error::invalid(format!("{name}: {error}")))?;
        // Helm would fetch the URL or read the file. Without only that reference a schema could refuse good values.
        if refers_outside(&schema) {
            self.job.warn(format!("{name} refers to another file or a URL, so values were not checked against it"));
            return Ok(None);
        }
        Ok(Some(schema.to_string().into()))
    }

    fn subchart(&mut self, name: &str, archive: &[u8], nesting: usize) -> Result<Entry, Error> {
        if nesting > DEEPEST_PACKED_SUBCHART {
            return Err(Error::limit(format!(
                "{name}: packed charts are nested more than {DEEPEST_PACKED_SUBCHART} deep"
            )));
        }
        let files = Files::from_archive(archive, self.left).map_err(|error| match error.kind {
            ErrorKind::Limit => Error::limit(format!("{name}: the packed subcharts exceed the limits of a source")),
            kind => Error::new(kind, format!("{name}: {error}")),
        })?;
        if let Some((_, gap)) = files.gaps_beneath("").next() {
            return Err(Error::invalid(format!("{name}: {}", gap.error)));
        }
        self.left.bytes = self.left.bytes.saturating_sub(files.size() as u64);
        self.left.entries = self.left.entries.saturating_sub(files.len());
        self.files(&files, name, nesting).map(Entry::Archive)
    }
}

/// Only a subchart, which has a `place`, is compressed: it counts as one file of its parent.
fn pack(place: &str, entries: &[(String, Entry)]) -> Result<Bytes, Error> {
    let (what, directory) = if place.is_empty() { ("the chart", "chart") } else { (place, "") };
    let content = |name: &str, entry: &Entry| match entry {
        Entry::File(content) => Ok(content.clone()),
        Entry::Archive(inner) => pack(&path::join(place, name), inner),
    };
    let files = entries.iter().map(|(name, entry)| Ok((name, content(name, entry)?)));
    let files = files.collect::<Result<Vec<_>, Error>>()?;
    let too_large =
        |what, most| Err(Error::limit(format!("{what} is larger than Helm's limit of {}", size(most as u64))));
    if let Some((name, _)) = files.iter().find(|(_, content)| content.len() > LARGEST_FILE) {
        return too_large(format!("{name} of {what}"), LARGEST_FILE);
    }
    let bytes = files.iter().map(|(_, content)| content.len()).sum();
    if bytes >= LARGEST_CHART {
        return too_large(what.to_owned(), LARGEST_CHART);
    }
    tidewright_budget::take(bytes)?;
    let failed = |error| Error::host(&format!("pack {what}"), error);
    let level = if directory.is_empty() { Compression::fast() } else { Compression::none() };
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), level));
    for (name, content) in files {
        let mut header = tar::Header::new_gnu();
        header.set_mode(0o644);
        header.set_size(content.len() as u64);
        archive.append_data(&mut header, path::join(directory, name), &content[..]).map_err(failed)?;
    }
    Ok(archive.into_inner().and_then(GzEncoder::finish).map_err(failed)?.into())
}

/// Looks everywhere, because a pointer can turn any part of the document into a schema.
fn refers_outside(schema: &Value) -> bool {
    match schema {
        Value::Array(items) => items.iter().any(refers_outside),
        Value::Object(entries) => entries.iter().any(|(key, value)| match (key.as_str(), value) {
            ("$ref" | "$dynamicRef" | "$recursiveRef", Value::String(url)) => {
                !url.starts_with('#') && !is_built_in(url)
            }
            ("$schema", Value::String(url)) => !is_built_in(url),
            _ => refers_outside(value),
        }),
        _ => false,
    }
}

/// The meta-schemas that Helm carries within itself.
fn is_built_in(url: &str) -> bool {
    let page = url.strip_prefix("https://json-schema.org/").or_else(|| url.strip_prefix("http://json-schema.org/"));
    let draft = page.and_then(|page| page.strip_suffix('#').unwrap_or(page).strip_suffix("schema"));
    matches!(draft, Some("" | "draft-04/" | "draft-06/" | "draft-07/" | "draft/2019-09/" | "draft/2020-12/"))
}
