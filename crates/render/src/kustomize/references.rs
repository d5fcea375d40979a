//! Follows every path in a kustomization. Kustomize itself would read any file, clone repositories and fetch URLs.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use serde_json::Value;

use crate::files::path;
use crate::{Error, Files, parse_manifests};

pub const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

pub fn find_kustomization(files: &Files, directory: &str) -> Option<String> {
    FILE_NAMES.into_iter().map(|name| path::join(directory, name)).find(|name| files.get(name).is_some())
}

#[derive(Default)]
pub struct Needed {
    /// Kustomizations and plugin configurations. They are written anew from what was checked here, so that Kustomize
    /// cannot read other paths out of them.
    pub instructions: BTreeMap<String, Bytes>,
    /// Files that can name no others.
    pub data: BTreeMap<String, Bytes>,
    /// Those of them that Secrets are generated from.
    pub secret_files: Vec<String>,
    /// A kustomization loads a file that is not beneath its own directory.
    pub leaves_a_root: bool,
}

/// What a field's strings name.
#[derive(Clone, Copy, PartialEq)]
enum Names {
    File,
    /// `path` or `key=path`.
    KeyedFile,
    FileOrPatchText,
    FileOrKustomization,
    /// A file, a directory or the text of a built-in plugin's configuration.
    Plugins,
}

const KUSTOMIZATION_PATHS: &[(&str, Names)] = &[
    ("resources", Names::FileOrKustomization),
    ("bases", Names::FileOrKustomization),
    ("components", Names::FileOrKustomization),
    ("crds", Names::File),
    ("configurations", Names::File),
    ("openapi.path", Names::File),
    ("patches.path", Names::File),
    ("patchesJson6902.path", Names::File),
    ("patchesStrategicMerge", Names::FileOrPatchText),
    ("replacements.path", Names::File),
    ("configMapGenerator.files", Names::KeyedFile),
    ("configMapGenerator.envs", Names::File),
    ("configMapGenerator.env", Names::File),
    ("secretGenerator.files", Names::KeyedFile),
    ("secretGenerator.envs", Names::File),
    ("secretGenerator.env", Names::File),
    ("generators", Names::Plugins),
    ("transformers", Names::Plugins),
    ("validators", Names::Plugins),
];

const PLUGIN_PATHS: &[(&str, Names)] = &[
    ("path", Names::File),
    ("paths", Names::FileOrPatchText),
    ("targetFilePath", Names::File),
    ("replacements.path", Names::File),
    ("files", Names::KeyedFile),
    ("envs", Names::File),
    ("env", Names::File),
];

/// Any field that is neither here nor above is refused, since a newer Kustomize might take it as a path.
const FIELDS_WITHOUT_PATHS: &str = "apiVersion kind metadata namePrefix nameSuffix namespace commonLabels labels \
    commonAnnotations images imageTags replicas vars sortOptions generatorOptions buildMetadata";

/// A directory of plugin configurations may only gather them. A patch could put any path into one.
const FIELDS_THAT_ONLY_GATHER: &str = "apiVersion kind metadata resources bases";

pub fn collect(files: &Files, directory: &str) -> Result<Needed, Error> {
    let mut walk = Walk::new(files, directory);
    walk.finish().map(|()| walk.needed)
}

/// The files that a build reads, up to its first mistake.
pub fn files_in_use(files: &Files, directory: &str) -> BTreeSet<String> {
    let mut walk = Walk::new(files, directory);
    let _ = walk.finish();
    walk.opened
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Visit {
    directory: String,
    /// Set when the directory supplies plugin configurations to this kustomization, which their paths start from.
    plugins_of: Option<String>,
}

/// Where a path was written.
struct Place<'a> {
    file: &'a str,
    field: &'a str,
    /// The directory that it is relative to.
    root: &'a str,
    is_secret: bool,
}

impl Place<'_> {
    fn error(&self, cause: impl std::fmt::Display) -> Error {
        Error::invalid(format!("{}: {}: {cause}", self.file, self.field))
    }
}

struct Walk<'a> {
    files: &'a Files,
    needed: Needed,
    pending: Vec<Visit>,
    opened: BTreeSet<String>,
}

impl<'a> Walk<'a> {
    fn new(files: &'a Files, directory: &str) -> Self {
        let pending = vec![Visit { directory: directory.to_owned(), plugins_of: None }];
        Self { files, needed: Needed::default(), pending, opened: BTreeSet::new() }
    }

    fn finish(&mut self) -> Result<(), Error> {
        let mut seen = BTreeSet::new();
        while let Some(visit) = self.pending.pop() {
            if seen.insert(visit.clone()) {
                self.kustomization(&visit)?;
            }
        }
        Ok(())
    }

    fn kustomization(&mut self, visit: &Visit) -> Result<(), Error> {
        for file in FILE_NAMES.map(|name| path::join(&visit.directory, name)) {
            let Some(content) = self.files.get(&file) else { continue };
            self.opened.insert(file.clone());
            let mut body = tidewright_yaml::value(content).map_err(|error| Error::yaml(&file, error))?;
            check_fields(&file, &body, visit.plugins_of.is_some())?;
            for &(field, names) in KUSTOMIZATION_PATHS {
                let place =
                    Place { file: &file, field, root: &visit.directory, is_secret: field.starts_with("secret") };
                for text in strings_at(&mut body, field) {
                    match &visit.plugins_of {
                        Some(user) => self.plugin_source(&place, text, user)?,
                        None => self.follow(&place, text, names)?,
                    }
                }
            }
            self.needed.instructions.insert(file, tidewright_yaml::to_string(&body).into());
        }
        Ok(())
    }

    fn follow(&mut self, place: &Place, text: &mut String, names: Names) -> Result<(), Error> {
        let is_inline =
            || tidewright_yaml::documents(text.as_bytes()).is_ok_and(|all| all.iter().any(|one| one.value.is_object()));
        match names {
            // An empty `path` is the same as none.
            _ if text.is_empty() => Ok(()),
            Names::FileOrPatchText if text.contains('\n') || is_inline() => self.check_inline(place, text),
            Names::Plugins if is_inline() => {
                *text = self.plugins(&format!("{}: {}", place.file, place.field), text.as_bytes(), place.root)?;
                self.check_inline(place, text)
            }
            Names::Plugins => self.plugin_source(place, text, place.root),
            Names::File | Names::KeyedFile | Names::FileOrPatchText | Names::FileOrKustomization => {
                let keyed = text.split_once('=').filter(|_| names == Names::KeyedFile);
                let given = keyed.map_or(text.as_str(), |(_, given)| given);
                match self.find(place, given)? {
                    (file, Some(content)) => {
                        self.needed.secret_files.extend(place.is_secret.then(|| file.clone()));
                        self.needed.data.insert(file, content);
                    }
                    (directory, None) if names == Names::FileOrKustomization => {
                        self.pending.push(Visit { directory, plugins_of: None });
                    }
                    (_, None) => return Err(place.error(format!("{given:?} is a directory, not a file"))),
                }
                Ok(())
            }
        }
    }

    /// Kustomize takes text that it cannot parse as a path, so as one it must be harmless.
    fn check_inline(&self, place: &Place, text: &str) -> Result<(), Error> {
        match path::resolve(place.root, text) {
            Some(found) if !is_url(text) && self.files.get(&found).is_none() && !self.files.is_directory(&found) => {
                Ok(())
            }
            _ => Err(place.error("this inline text could also be read as a path; move it to a file")),
        }
    }

    fn plugin_source(&mut self, place: &Place, given: &str, user: &str) -> Result<(), Error> {
        match self.find(place, given)? {
            (directory, None) => self.pending.push(Visit { directory, plugins_of: Some(user.to_owned()) }),
            (file, Some(content)) => {
                let checked = self.plugins(&file, &content, user)?;
                self.needed.instructions.insert(file, checked.into());
            }
        }
        Ok(())
    }

    /// Follows the paths in plugin configurations, and gives their text anew.
    fn plugins(&mut self, file: &str, content: &[u8], root: &str) -> Result<String, Error> {
        let mut checked = Vec::new();
        for mut plugin in parse_manifests(file, content)? {
            let kind = plugin.body["kind"].as_str().unwrap_or_default();
            if plugin.body["apiVersion"] != "builtin" || kind.starts_with("Helm") {
                let cause = "only the built-in generators and transformers, apart from Helm's, are allowed";
                return Err(Error::invalid(format!("{}: {kind}: {cause}", plugin.origin)));
            }
            let is_secret = kind == "SecretGenerator";
            for &(field, names) in PLUGIN_PATHS {
                for text in strings_at(&mut plugin.body, field) {
                    self.follow(&Place { file: &plugin.origin, field, root, is_secret }, text, names)?;
                }
            }
            checked.push(tidewright_yaml::to_string(&plugin.body));
        }
        Ok(checked.join("---\n"))
    }

    /// A file with its content, or a directory that has a kustomization.
    fn find(&mut self, place: &Place, given: &str) -> Result<(String, Option<Bytes>), Error> {
        // The URL is not quoted: it may carry a token.
        let remote = || place.error("remote bases and URLs are not allowed; put the files into the source");
        if is_url(given) {
            return Err(remote());
        }
        let found = path::resolve(place.root, given)
            .ok_or_else(|| place.error(format!("{given:?} leads outside the source")))?;
        self.files.check_readable(&found)?;
        if let Some(content) = self.files.get(&found) {
            self.opened.insert(found.clone());
            self.needed.leaves_a_root |= !path::is_within(&found, place.root);
            Ok((found, Some(content.clone())))
        } else if is_git_address(given) {
            Err(remote())
        } else if find_kustomization(self.files, &found).is_some() {
            Ok((found, None))
        } else if self.files.is_directory(&found) {
            Err(place.error(format!("{given:?} is a directory without a kustomization.yaml")))
        } else {
            Err(place.error(format!("{given:?} is not in the source")))
        }
    }
}

fn check_fields(file: &str, body: &Value, only_gathers: bool) -> Result<(), Error> {
    let fields = body.as_object().ok_or_else(|| Error::invalid(format!("{file}: expected a kustomization")))?;
    for field in fields.keys() {
        let is_in = |list: &str| list.split(' ').any(|known| is_same_field(known, field));
        let has_paths = KUSTOMIZATION_PATHS.iter().any(|(known, _)| known.split('.').next().is_some_and(is_in));
        let cause = if only_gathers && !is_in(FIELDS_THAT_ONLY_GATHER) {
            "a directory of generators or transformers may only list resources"
        } else if has_paths || is_in(FIELDS_WITHOUT_PATHS) {
            continue;
        } else if field.starts_with("helm") {
            "a kustomization cannot run Helm; deliver the chart as a source of its own"
        } else {
            "unknown field"
        };
        return Err(Error::invalid(format!("{file}: {field}: {cause}")));
    }
    Ok(())
}

/// Go matches field names whatever their case, and folds `ſ` to `s` and the Kelvin sign to `k` as well.
fn is_same_field(known: &str, given: &str) -> bool {
    known.to_lowercase() == given.to_uppercase().to_lowercase()
}

/// The strings at a dotted field name, through any lists on the way.
fn strings_at<'a>(value: &'a mut Value, field: &str) -> Vec<&'a mut String> {
    let (first, rest) = field.split_once('.').unwrap_or((field, ""));
    match value {
        Value::String(text) if field.is_empty() => vec![text],
        Value::Array(items) => items.iter_mut().flat_map(|item| strings_at(item, field)).collect(),
        Value::Object(entries) if !field.is_empty() => {
            let matching = entries.iter_mut().filter(|(key, _)| is_same_field(first, key));
            matching.flat_map(|(_, item)| strings_at(item, rest)).collect()
        }
        _ => Vec::new(),
    }
}

fn is_url(text: &str) -> bool {
    let scheme = text.split_once(':').map(|(scheme, _)| scheme.to_ascii_lowercase());
    matches!(scheme.as_deref(), Some("http" | "https" | "ssh" | "file" | "git" | "oci"))
}

fn is_git_address(text: &str) -> bool {
    let host = text.split(['/', ':']).next().unwrap_or_default();
    host.contains('@') || host.eq_ignore_ascii_case("github.com")
}
