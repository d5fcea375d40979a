//! A directory on this machine, with what it refers to outside itself.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;
use tidewright_render::{Files, SourceLimits, read_source};

use super::Content;

const KUSTOMIZATIONS: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// With `path`, `directory` is all that the source may see. Without, an overlay also gets its `../base`.
pub fn directory(directory: &Path, path: Option<&str>) -> Result<Content> {
    let (label, limits) = (directory.display().to_string(), SourceLimits::default());
    let start = directory.canonicalize().with_context(|| format!("cannot read {label}"))?;
    let mut places = BTreeSet::from([start.clone()]);
    if path.is_none() {
        follow(&start, &mut places);
        follow_subcharts(&start, &mut places);
    }
    let root = start.ancestors().find(|root| places.iter().all(|place| place.starts_with(root))).unwrap_or(&start);
    let within_root = |place: &Path| place.strip_prefix(root).unwrap_or(place).to_string_lossy().into_owned();
    let mut parts = Vec::new();
    for place in places.iter().filter(|place| !place.ancestors().skip(1).any(|outer| places.contains(outer))) {
        let files = read_source(place, path.unwrap_or_default(), limits).with_context(|| label.clone())?;
        parts.push((within_root(place), files));
    }
    Ok(Content {
        files: Files::from_parts(&parts)?,
        path: path.map_or_else(|| within_root(&start), str::to_owned),
        label,
        ..Content::default()
    })
}

/// All of a directory or an archive.
pub async fn files(location: &str, path: Option<&str>) -> Result<Files> {
    Ok(match Path::new(location).is_dir() {
        true => directory(Path::new(location), path.or(Some("")))?.files,
        false => Content::of_bytes(location.to_owned(), super::input::read(location.as_ref()).await?)?.files,
    })
}

/// Adds the kustomizations that the one in `directory` builds on, and theirs in turn. No other file: a pull request
/// could name the user's credentials.
fn follow(directory: &Path, places: &mut BTreeSet<PathBuf>) {
    for name in KUSTOMIZATIONS.into_iter().chain([".component-config.yaml"]) {
        let content = std::fs::read(directory.join(name)).unwrap_or_default();
        let mut paths = Vec::new();
        collect_paths(&tidewright_yaml::value(&content).unwrap_or_default(), false, &mut paths);
        for path in paths.iter().filter(|path| !path.is_empty() && Path::new(path).is_relative()) {
            if let Ok(place) = directory.join(path).canonicalize()
                && KUSTOMIZATIONS.iter().any(|name| place.join(name).is_file())
                && places.insert(place.clone())
            {
                follow(&place, places);
            }
        }
    }
}

/// Adds the charts that a `file://` dependency names, unless `helm dependency build` has run.
fn follow_subcharts(directory: &Path, places: &mut BTreeSet<PathBuf>) {
    if std::fs::read_dir(directory.join("charts")).is_ok_and(|mut entries| entries.next().is_some()) {
        return;
    }
    let chart =
        tidewright_yaml::value(&std::fs::read(directory.join("Chart.yaml")).unwrap_or_default()).unwrap_or_default();
    for dependency in chart["dependencies"].as_array().into_iter().flatten() {
        if let Some(path) = dependency["repository"].as_str().and_then(|it| it.strip_prefix("file://"))
            && let Ok(place) = directory.join(path).canonicalize()
            && Path::new(path).is_relative()
            && place.join("Chart.yaml").is_file()
            && places.insert(place.clone())
        {
            follow_subcharts(&place, places);
        }
    }
}

fn collect_paths(value: &Value, holds_paths: bool, paths: &mut Vec<String>) {
    const FIELDS: &str = "resources bases components generators transformers validators includedKustomizations";
    match value {
        Value::String(text) if holds_paths => paths.push(text.clone()),
        Value::Array(items) => items.iter().for_each(|item| collect_paths(item, holds_paths, paths)),
        Value::Object(fields) => {
            for (name, field) in fields.iter().filter(|(name, _)| *name != "values") {
                collect_paths(field, FIELDS.split(' ').any(|known| known == name), paths);
            }
        }
        _ => {}
    }
}
