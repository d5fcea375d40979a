//! Makes a chart safe to hand to Helm, and tells it about its release.

use bytes::Bytes;
use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::Value;

use crate::files::path;
use crate::job::Job;
use crate::{Error, ErrorKind, Files, SourceLimits};

pub const RELEASE_TEMPLATE: &str = "/tidewright/release.yaml";
/// `.Release.Service`. Charts put it into labels, also of Pods, so any other name would restart them on a takeover.
const SERVICE: &str = "component-operator.cs.sap.com";
const DEEPEST_PACKED_SUBCHART: usize = 8;

pub fn prepare(job: &Job, chart: &Files) -> Result<Files, Error> {
    let mut check = Check { job, left: SourceLimits::default(), deepest_path: 0, mentions_lookup: false };
    let mut files = check.files(chart, "", 0)?;
    if check.mentions_lookup && job.request.cluster.is_none() {
        job.warn("the chart uses `lookup`, which finds nothing without a cluster".into());
    }
    // `helm template` has no flags for these fields. All templates share one `.Release`, and the deepest runs first.
    let name = format!("templates{}{RELEASE_TEMPLATE}", "/tidewright".repeat(check.deepest_path));
    files.push((name, release_template(job).into()));
    super::notes::capture(&mut files);
    Files::from_pairs(files)
}

fn release_template(job: &Job) -> String {
    let revision = job.revision();
    let fields: [(&str, Value); 6] = [
        ("Name", job.request.name.as_str().into()),
        ("Namespace", job.request.namespace.as_str().into()),
        ("Service", SERVICE.into()),
        ("Revision", revision.into()),
        ("IsInstall", (revision == 1).into()),
        ("IsUpgrade", (revision > 1).into()),
    ];
    fields.map(|(field, value)| format!("{{{{ $_ := set .Release \"{field}\" {value} }}}}")).concat() + "# set\n"
}

struct Check<'a> {
    job: &'a Job,
    /// What packed subcharts may still unpack to.
    left: SourceLimits,
    /// The most slashes in the path of a file, with subcharts unpacked.
    deepest_path: usize,
    mentions_lookup: bool,
}

impl Check<'_> {
    /// Schemas and packed subcharts are written anew from what was read here, so that Helm cannot read them otherwise.
    fn files(&mut self, files: &Files, prefix: &str, nesting: usize) -> Result<Vec<(String, Bytes)>, Error> {
        let mut checked = Vec::new();
        for (name, content) in files.iter() {
            let full_name = path::join(prefix, name);
            self.deepest_path = self.deepest_path.max(full_name.matches('/').count());
            if nesting > 0 && name.contains('\\') {
                return Err(Error::invalid(format!("{full_name}: a packed chart may not have `\\` in a file name")));
            }
            let content = if path::base_name(name) == "values.schema.json" {
                self.schema(&full_name, content)?
            } else if name.ends_with(".tgz") && name.rsplit('/').nth(1) == Some("charts") {
                Some(self.subchart(&full_name, content, nesting + 1)?)
            } else {
                let mentions_lookup = || str::from_utf8(content).is_ok_and(|text| text.contains("lookup \""));
                self.mentions_lookup = self.mentions_lookup || name.contains("templates/") && mentions_lookup();
                Some(content.clone())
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

    fn subchart(&mut self, name: &str, archive: &[u8], nesting: usize) -> Result<Bytes, Error> {
        if nesting > DEEPEST_PACKED_SUBCHART {
            return Err(Error::limit(format!(
                "{name}: packed charts are nested more than {DEEPEST_PACKED_SUBCHART} deep"
            )));
        }
        let files = Files::from_archive(archive, self.left).map_err(|error| match error.kind {
            ErrorKind::Limit => Error::limit(format!("{name}: the packed subcharts exceed the limits of a source")),
            kind => Error::new(kind, format!("{name}: {error}")),
        })?;
        self.left.bytes = self.left.bytes.saturating_sub(files.size() as u64);
        self.left.entries = self.left.entries.saturating_sub(files.len());
        pack(self.files(&files, name, nesting)?).map_err(|error| Error::host(&format!("pack {name}"), error))
    }
}

fn pack(files: Vec<(String, Bytes)>) -> std::io::Result<Bytes> {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    for (name, content) in files {
        let mut header = tar::Header::new_gnu();
        header.set_mode(0o644);
        header.set_size(content.len() as u64);
        archive.append_data(&mut header, name, &content[..])?;
    }
    Ok(archive.into_inner()?.finish()?.into())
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
