//! Paths inside a source: separated by `/`, relative to its root, which is the empty path.

use crate::Error;

/// Leaves room for a temporary directory in front, within the 4,096 bytes that Linux allows.
const LONGEST_PATH: usize = 1024;

/// The clean form of the name that a file came with.
pub fn file_name(given: &str) -> Result<String, Error> {
    let refuse = |cause| Err(Error::invalid(format!("file name {given:?} {cause}")));
    if given.len() > LONGEST_PATH {
        let start: String = given.chars().take(80).collect();
        return Err(Error::invalid(format!("file name {start:?}... is longer than {LONGEST_PATH} bytes")));
    } else if given.split('/').any(|part| part == "..") {
        return refuse("contains `..`");
    } else if given.contains(['\0', '\n', '\u{1B}']) {
        return refuse("contains a control character");
    }
    match resolve("", given) {
        None => refuse("is absolute"),
        Some(clean) if clean.is_empty() => refuse("is empty"),
        Some(clean) => Ok(clean),
    }
}

/// Where `relative` leads from `directory`. `None` when it is absolute or leaves the source on the way.
pub fn resolve(directory: &str, relative: &str) -> Option<String> {
    if relative.starts_with('/') {
        return None;
    }
    let mut parts = Vec::new();
    for part in directory.split('/').chain(relative.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            name => parts.push(name),
        }
    }
    Some(parts.join("/"))
}

pub fn join(directory: &str, name: &str) -> String {
    if directory.is_empty() { name.to_owned() } else { format!("{directory}/{name}") }
}

pub fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Whether `path` is `directory` or lies beneath it.
pub fn is_within(path: &str, directory: &str) -> bool {
    directory.is_empty() || path.strip_prefix(directory).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}
