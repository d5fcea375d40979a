//! `.component-config.yaml`.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::files::path;
use crate::{Error, Files, values};

pub const FILE_NAME: &str = ".component-config.yaml";
const DEEPEST_INCLUSION: usize = 32;

#[derive(Default)]
pub struct Config {
    pub directory: String,
    pub exists: bool,
    /// Empty when every file is a template.
    pub template_suffix: String,
    pub left_delimiter: String,
    pub right_delimiter: String,
    pub values: Value,
    /// Each as it was written, and where it leads.
    pub included_files: Vec<(String, String)>,
    included_kustomizations: Vec<(String, String)>,
    pub warnings: Vec<String>,
}

impl Config {
    /// That of a directory without the file.
    pub fn absent(directory: &str) -> Self {
        Self { directory: directory.to_owned(), ..Self::default() }
    }

    pub fn delimiters(&self) -> (&str, &str) {
        let left = if self.left_delimiter.is_empty() { "{{" } else { &self.left_delimiter };
        (left, if self.right_delimiter.is_empty() { "}}" } else { &self.right_delimiter })
    }

    pub fn read(files: &Files, directory: &str) -> Result<Self, Error> {
        let mut config = Self::absent(directory);
        let file = path::join(directory, FILE_NAME);
        files.check_readable(&file)?;
        let Some(content) = files.get(&file) else { return Ok(config) };
        config.exists = true;
        let fields = tidewright_yaml::value(content).map_err(|error| Error::yaml(&file, error))?;
        if !fields.is_object() && !fields.is_null() {
            return Err(values::not_a_map(&file));
        }
        for (field, value) in fields.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
            let refuse = |cause: &str| Error::invalid(format!("{file}: {field}: {cause}"));
            let text = |value: &Value| value.as_str().map(str::to_owned).ok_or_else(|| refuse("expected a string"));
            let included = |value: &Value| {
                let written = text(value)?;
                let found = path::resolve(directory, &written)
                    .ok_or_else(|| refuse(&format!("{written:?} leads outside the source")))?;
                files.check_readable(&found)?;
                if let Some((_, gap)) = files.gaps_beneath(&found).next().filter(|_| field == "includedFiles") {
                    return Err(gap.error.clone());
                }
                let is_file = field == "includedFiles" && files.get(&found).is_some();
                if !is_file && !files.is_directory(&found) {
                    return Err(refuse(&format!("{written:?} is not in the source")));
                }
                Ok((written, found))
            };
            let paths = || {
                value
                    .as_array()
                    .ok_or_else(|| refuse("expected a list"))?
                    .iter()
                    .map(included)
                    .collect::<Result<_, _>>()
            };
            match field.as_str() {
                "templateSuffix" => config.template_suffix = text(value)?,
                "leftTemplateDelimiter" => config.left_delimiter = text(value)?,
                "rightTemplateDelimiter" => config.right_delimiter = text(value)?,
                "values" if value.is_object() => config.values = value.clone(),
                "values" => return Err(refuse("expected a map")),
                "includedFiles" => config.included_files = paths()?,
                "includedKustomizations" => config.included_kustomizations = paths()?,
                _ => config.warnings.push(format!("{file}: {field}: unknown field")),
            }
        }
        Ok(config)
    }
}

/// Every directory that `config` includes, directly or not, once.
pub fn included_kustomizations(files: &Files, config: &Config) -> Result<Vec<Config>, Error> {
    let mut found = Vec::new();
    descend(files, config, &mut Vec::new(), &mut BTreeSet::new(), &mut found)?;
    Ok(found)
}

fn descend(
    files: &Files,
    config: &Config,
    trail: &mut Vec<String>,
    seen: &mut BTreeSet<String>,
    found: &mut Vec<Config>,
) -> Result<(), Error> {
    trail.push(config.directory.clone());
    for (written, directory) in &config.included_kustomizations {
        let refuse = |cause: String| {
            Error::invalid(format!("{}: includedKustomizations: {cause}", path::join(&config.directory, FILE_NAME)))
        };
        if trail.contains(directory) {
            return Err(refuse(format!("cycle: {} -> {directory}", trail.join(" -> "))));
        } else if trail.iter().any(|outer| path::is_within(directory, outer) || path::is_within(outer, directory)) {
            return Err(refuse(format!("{written:?} must lie apart from the directories that include it")));
        } else if trail.len() > DEEPEST_INCLUSION {
            return Err(refuse(format!("nested more than {DEEPEST_INCLUSION} deep")));
        } else if seen.insert(directory.clone()) {
            let included = Config::read(files, directory)?;
            descend(files, &included, trail, seen, found)?;
            found.push(included);
        }
    }
    trail.pop();
    Ok(())
}
