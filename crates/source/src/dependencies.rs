//! The subcharts that a chart declares and does not hold.

use std::collections::BTreeSet;

use bytes::Bytes;
use futures::FutureExt;
use futures::future::BoxFuture;
use serde_json::Value;
use tidewright_fetch::{Result, bail, blocking, error, versions};
use tidewright_notation::semver::Version;
use tidewright_render::{Files, SourceLimits, chart_directory, resolve_path};

use crate::access::Access;
use crate::archive::unpack;
use crate::content::Content;
use crate::place::Place;

const MOST_DEPENDENCIES: usize = 200;
const DEEPEST: usize = 8;

struct Dependency {
    name: String,
    version: String,
    repository: String,
}

pub fn lacks_dependencies(files: &Files, path: &str) -> bool {
    chart_directory(files, path).is_some_and(|directory| !missing(files, &directory).is_ok_and(|it| it.is_empty()))
}

/// Adds them to the chart at `path`, as `helm dependency build` would. Anything else passes unchanged.
pub async fn with_dependencies(content: Content, path: &str, access: &Access) -> Result<Content> {
    let Some(directory) = chart_directory(&content.files, path) else { return Ok(content) };
    let mut completion =
        Completion { source: &content.files, access, warnings: Vec::new(), count: 0, bytes: content.files.size() };
    let added = completion.missing_from(&directory, 0).await?;
    let files = content.files.with_contents(added.into_iter().map(|(name, bytes)| (within(&directory, &name), bytes)));
    Ok(Content { files, warnings: [completion.warnings, content.warnings].concat(), ..content })
}

fn within(directory: &str, name: &str) -> String {
    format!("{directory}/{name}").trim_start_matches('/').to_owned()
}

struct Completion<'a> {
    source: &'a Files,
    access: &'a Access,
    warnings: Vec<String>,
    count: usize,
    bytes: usize,
}

impl Completion<'_> {
    /// Named relative to the chart's directory.
    fn missing_from<'a>(&'a mut self, directory: &'a str, depth: usize) -> BoxFuture<'a, Result<Vec<(String, Bytes)>>> {
        async move {
            let mut added = Vec::new();
            let (files, owned) = (self.source.clone(), directory.to_owned());
            for (Dependency { name, version, repository }, is_locked) in blocking(move || missing(&files, &owned)).await? {
                self.count += 1;
                if self.count > MOST_DEPENDENCIES || depth > DEEPEST {
                    bail!(TooLarge, "the chart lacks more than {MOST_DEPENDENCIES} dependencies, or they are nested more than {DEEPEST} deep");
                }
                let parts = match repository.strip_prefix("file://") {
                    Some(relative) => self.copy(directory, relative, depth).await,
                    None => self.download((&name, &version, &repository), is_locked).await,
                };
                let parts = parts.map_err(|cause| cause.within(format_args!("dependency {name} of {}", within(directory, "Chart.yaml"))))?;
                // Helm goes by the name inside, so this one need not come from the user.
                added.extend(parts.into_iter().map(|(ending, bytes)| (format!("charts/dependency-{}{ending}", self.count), bytes)));
            }
            Ok(added)
        }
        .boxed()
    }

    async fn copy(&mut self, directory: &str, relative: &str, depth: usize) -> Result<Vec<(String, Bytes)>> {
        let is_chart = |place: &String| self.source.get(&within(place, "Chart.yaml")).is_some();
        let place = resolve_path(directory, relative).filter(is_chart).ok_or_else(|| {
            error!(NotFound, "file://{relative} is no chart in this source; give a directory that holds both, and the chart as its path")
        })?;
        let own: Vec<_> = self.source.beneath(&place).map(|(name, bytes)| (name.to_owned(), bytes.clone())).collect();
        self.count_bytes(own.iter().map(|(_, bytes)| bytes.len()).sum())?;
        let nested = self.missing_from(&place, depth + 1).await?;
        self.count += 1;
        Ok(own.into_iter().chain(nested).map(|(name, bytes)| (format!("/{name}"), bytes)).collect())
    }

    async fn download(
        &mut self,
        (name, version, repository): (&str, &str, &str),
        is_locked: bool,
    ) -> Result<Vec<(String, Bytes)>> {
        let access = self.access;
        let repository = match repository.strip_prefix('@').or_else(|| repository.strip_prefix("alias:")) {
            Some(alias) => {
                let known = access.logins.repositories.iter().find(|known| known.name == alias && !alias.is_empty());
                known.ok_or_else(|| error!(NotFound, "no repository is known as {alias}; write its URL"))?.url.as_str()
            }
            None => repository,
        };
        let (pin, archive) = match Place::of_chart(repository, name, version)? {
            Place::Oci(chart) => {
                let pin = chart.resolve(access, None).await?;
                (pin.revision, chart.chart(access, &pin.digest).await?)
            }
            Place::Helm(chart) => {
                let pin = chart.resolve(access, None).await?;
                (pin.revision.clone(), chart.chart(access, &pin).await?)
            }
            Place::Web(_) | Place::Git(_) => bail!(Unsupported, "its repository holds no charts"),
        };
        self.count_bytes(archive.len())?;
        if !is_locked && !versions::has_three_numbers(version) {
            self.warnings.push(format!(
                "no Chart.lock pins the dependency {name}, so {pin} was taken; run `helm dependency update`"
            ));
        }
        Ok(vec![(".tgz".to_owned(), archive)])
    }

    fn count_bytes(&mut self, bytes: usize) -> Result<()> {
        self.bytes += bytes;
        let most = SourceLimits::default().bytes;
        if self.bytes as u64 > most {
            bail!(TooLarge, "with its dependencies, the source is larger than the limit of {} MiB", most >> 20);
        }
        Ok(())
    }
}

fn text(value: &Value) -> String {
    value.as_number().map_or_else(|| value.as_str().unwrap_or_default().trim().to_owned(), ToString::to_string)
}

fn listed(document: &Value) -> Vec<Dependency> {
    let of = |it: &Value| Dependency {
        name: text(&it["name"]),
        version: text(&it["version"]),
        repository: text(&it["repository"]),
    };
    document["dependencies"].as_array().into_iter().flatten().map(of).collect()
}

/// Each with whether a lock has chosen its version. What is wrong with `Chart.yaml` is for Helm to say.
fn missing(files: &Files, directory: &str) -> Result<Vec<(Dependency, bool)>> {
    let file = |name: &str| files.get(&within(directory, name));
    let is_old = file("requirements.yaml").is_some();
    let (declaration, lock) =
        if is_old { ("requirements.yaml", "requirements.lock") } else { ("Chart.yaml", "Chart.lock") };
    let mut wanted = listed(&file(declaration).and_then(|it| tidewright_yaml::value(it).ok()).unwrap_or_default());
    let held = held(files, directory, &wanted);
    wanted.retain(|dependency| !dependency.repository.is_empty() && !held.contains(&dependency.name));
    let locked = file(lock).filter(|_| !wanted.is_empty()).map(|it| tidewright_yaml::value(it)).transpose();
    let lock = within(directory, lock);
    let locked =
        locked.map_err(|cause| error!(Malformed, "{lock}:{}: {}", cause.line, cause.message))?.map(|it| listed(&it));
    let (mut seen, mut missing) = (BTreeSet::new(), Vec::new());
    for Dependency { name, mut version, repository } in wanted {
        if let Some(locked) = locked.as_ref().filter(|_| !repository.starts_with("file://")) {
            let range =
                versions::constraint(&version).map_err(|cause| cause.within(format_args!("dependency {name}")))?;
            let is_alias = repository.starts_with('@') || repository.starts_with("alias:");
            let fits = |it: &&Dependency| {
                it.name == name
                    && (is_alias || it.repository.trim_end_matches('/') == repository.trim_end_matches('/'))
                    && (it.version == version || Version::parse(&it.version).is_some_and(|it| range.matches(&it)))
            };
            let Some(pinned) = locked.iter().find(fits) else {
                bail!(InvalidInput, "{lock} is out of date: it lacks {name} {version}; run `helm dependency update`");
            };
            version.clone_from(&pinned.version);
            if seen.insert((name.clone(), version.clone())) {
                missing.push((Dependency { name, version, repository: pinned.repository.clone() }, true));
            }
        } else if seen.insert((name.clone(), version.clone())) {
            missing.push((Dependency { name, version, repository }, false));
        }
    }
    Ok(missing)
}

/// The names of the subcharts that are there. An archive is opened only if its own name does not tell.
fn held(files: &Files, directory: &str, wanted: &[Dependency]) -> BTreeSet<String> {
    let name_in = |chart: &Bytes| Some(text(&tidewright_yaml::value(chart).ok()?["name"]));
    let is_description = |name: &str| name.split_once('/').is_some_and(|(_, rest)| rest == "Chart.yaml");
    let subcharts = files
        .beneath(&within(directory, "charts"))
        .filter(|(name, _)| !wanted.is_empty() && !name.starts_with(['_', '.']));
    let name_of = |(name, content): (&str, &Bytes)| match name.strip_suffix(".tgz").filter(|_| !name.contains('/')) {
        Some(stem) => {
            let is_it =
                |it: &&Dependency| stem.strip_prefix(&format!("{}-", it.name)).is_some_and(versions::has_three_numbers);
            let opened = || name_in(unpack(content).ok()?.iter().find(|(name, _)| is_description(name))?.1);
            wanted.iter().find(is_it).map(|it| it.name.clone()).or_else(opened)
        }
        None => is_description(name).then(|| name_in(content)).flatten(),
    };
    subcharts.filter_map(name_of).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const CHART: &str = "dependencies:
- {name: db, version: 1.x, repository: 'https://c.example'}
- {name: db, version: 1.x, repository: 'https://c.example', alias: second}
- {name: db-tools, version: 2.0.0, repository: 'https://c.example'}
- {name: own, version: 1.0.0}";

    fn lacks(others: &[(&'static str, &'static str)]) -> Result<Vec<String>> {
        let files = Files::from_pairs([("Chart.yaml", CHART)].iter().chain(others).copied()).unwrap();
        Ok(missing(&files, "")?.iter().map(|(it, _)| format!("{} {}", it.name, it.version)).collect())
    }

    #[test]
    fn the_lock_decides_and_what_is_there_is_not_fetched() {
        let tools = ("charts/db-tools-2.0.0.tgz", "");
        assert_eq!(lacks(&[tools]).unwrap(), ["db 1.x"]);
        let lock = ("Chart.lock", "dependencies: [{name: db, version: 1.4.2, repository: 'https://c.example/'}]");
        assert_eq!(lacks(&[tools, lock]).unwrap(), ["db 1.4.2"]);
        assert_eq!(lacks(&[tools, lock, ("charts/renamed/Chart.yaml", "name: db")]).unwrap(), [""; 0]);
        assert!(lacks(&[lock]).unwrap_err().to_string().contains("Chart.lock is out of date: it lacks db-tools 2.0.0"));
    }
}
