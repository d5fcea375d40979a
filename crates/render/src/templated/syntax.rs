//! Finds files that no render could read, without knowing the values or the path that a render will be given.

use std::collections::BTreeMap;

use tidewright_template::{Engine, Limits};
use tokio::runtime::Handle;

use super::config::{self, Config};
use super::functions::Host;
use super::ignore::{self, Ignore};
use crate::files::path;
use crate::job::{Job, blocking};
use crate::means::Means;
use crate::plain::is_yaml;
use crate::{Error, Files, Request};

/// One error for each file that is neither YAML nor a template. Nothing is run.
pub async fn syntax_errors(files: Files) -> Result<Vec<Error>, Error> {
    let (job, runtime) = (Job::new(Means::default(), Request::default())?, Handle::current());
    blocking(move || {
        let host = Host::new(&job, runtime, BTreeMap::new());
        Ok(files.iter().filter_map(|(name, content)| check(&files, &host, name, content).err()).collect())
    })
    .await
}

fn check(files: &Files, host: &Host, name: &str, content: &[u8]) -> Result<(), Error> {
    if path::base_name(name) == config::FILE_NAME {
        return Config::read(files, directories(name).next().unwrap_or_default()).map(drop);
    }
    let nearest = |file| directories(name).find(|directory| files.get(&path::join(directory, file)).is_some());
    let inside = |directory: &str| name[directory.len()..].trim_start_matches('/');
    let chart = nearest("Chart.yaml");
    let mut config = Config::default();
    let may_be_template = if let Some(chart) = chart {
        match inside(chart) {
            "Chart.yaml" | "values.yaml" => false,
            file if file.starts_with("templates/") => true,
            _ => return Ok(()),
        }
    } else {
        if let Some(directory) = nearest(ignore::FILE_NAME) {
            let rules = files.get(&path::join(directory, ignore::FILE_NAME)).map_or(&[][..], |rules| rules);
            if Ignore::parse(ignore::FILE_NAME, rules).is_ok_and(|ignore| ignore.covers(inside(directory))) {
                return Ok(());
            }
        }
        match nearest(config::FILE_NAME).map(|directory| Config::read(files, directory)) {
            Some(Ok(found)) => config = found,
            // Reported for the configuration itself.
            Some(Err(_)) => return Ok(()),
            None => {}
        }
        name.ends_with(&config.template_suffix)
    };

    let stem = name.strip_suffix(&config.template_suffix).unwrap_or(name);
    let is_data = is_yaml(stem) || stem.ends_with(".json");
    let (opening, _) = config.delimiters();
    let text = tidewright_yaml::decode(content).ok().filter(|text| may_be_template && text.contains(opening));
    let as_data = || tidewright_yaml::documents(content).map(drop).map_err(|error| Error::yaml(name, error));
    let Some(text) = text else { return if is_data { as_data() } else { Ok(()) } };
    // A file that a Component's path names is never a template.
    let may_be_text = if is_data { as_data().is_ok() } else { !name.ends_with(".tpl") };
    if may_be_text {
        return Ok(());
    }
    let mut engine = Engine::new(&serde_json::Value::Null, Limits::default());
    engine.set_delimiters(&config.left_delimiter, &config.right_delimiter);
    host.register(&mut engine);
    match engine.parse(name, &*text) {
        // Helm has functions of its own.
        Err(error) if chart.is_some() && error.message.starts_with("function ") => Ok(()),
        parsed => parsed.map_err(|error| Error::invalid(error.to_string())),
    }
}

/// The directories that hold a file, innermost first.
fn directories(name: &str) -> impl Iterator<Item = &str> {
    name.rmatch_indices('/').map(|(at, _)| &name[..at]).chain([""])
}
