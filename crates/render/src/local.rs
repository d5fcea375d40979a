//! A directory on this machine, which may hold much that is no part of the source.

use std::fs::Metadata;
use std::path::Path;

use crate::files::path;
use crate::{Error, Files, SourceLimits, helm, templated};

/// Reads `directory` for a render of `path` within it. All of it is read where that is possible, because the digests
/// of releases cover all of it. Otherwise what a render passes over is left out.
pub fn read_source(directory: &Path, path: &str, limits: SourceLimits) -> Result<Files, Error> {
    let obstacle = match Files::from_directory(directory, limits) {
        Ok(files) => return Ok(files),
        Err(obstacle) => obstacle,
    };
    let Some(path) = path::resolve("", path.trim_start_matches('/')) else { return Err(obstacle) };
    let rules = |name: &str| {
        let place = directory.join(&path).join(name);
        let is_readable = place.metadata().is_ok_and(|file| file.is_file() && file.len() <= limits.bytes);
        is_readable.then(|| std::fs::read(place).ok()).flatten().unwrap_or_default()
    };
    let is_chart = directory.join(&path).join("Chart.yaml").is_file();
    let helm_ignore = helm::Ignore::parse(&if is_chart { rules(helm::IGNORE_FILE) } else { Vec::new() })?;
    let ignore = templated::Ignore::parse(templated::IGNORE_FILE, &rules(templated::IGNORE_FILE))?;
    let prefix = path::join(&path, "");
    let is_passed_over = |name: &str, entry: &Metadata| match name.strip_prefix(&prefix) {
        _ if path::is_within(&path, name) => false,
        Some(helm::IGNORE_FILE | templated::IGNORE_FILE) => false,
        Some(inner) if is_chart => helm_ignore.covers(inner, entry.is_dir()),
        Some(inner) if ignore.covers_entry(inner, entry.is_dir()) => true,
        None if is_chart => true,
        _ if entry.is_dir() => path::base_name(name).starts_with('.'),
        _ => entry.len() > limits.bytes,
    };
    Files::from_directory_without(directory, limits, &|name, entry| {
        is_passed_over(name, entry).then(|| Error::new(obstacle.kind, format!("{name} was not read: {obstacle}")))
    })
}
