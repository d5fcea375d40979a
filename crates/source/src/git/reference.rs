//! Which commit is meant.

use std::collections::BTreeMap;

use tidewright_fetch::{Result, bail, versions};

const TAGS: &str = "refs/tags/";
const BRANCHES: &str = "refs/heads/";

#[derive(Clone, Debug, PartialEq)]
pub enum GitRef {
    /// The branch that `HEAD` names.
    Default,
    /// Starts with `refs/`.
    Name(String),
    BranchOrTag(String),
    /// A range of versions, among the tags.
    Version(String),
    Commit(String),
}

#[derive(Debug, PartialEq)]
pub struct Found {
    /// Without `refs/heads/` or `refs/tags/`. Empty for a bare commit.
    pub name: String,
    pub commit: String,
    /// The object of an annotated tag.
    pub tag: Option<String>,
}

pub fn is_hash(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn is_name(text: &str) -> bool {
    !text.is_empty() && !text.starts_with('-') && !text.contains(|it: char| it.is_control() || " ~^:?*[\\".contains(it))
}

impl GitRef {
    /// As it is typed on a command line.
    pub fn guess(text: &str) -> Self {
        match text.trim() {
            "" | "HEAD" => Self::Default,
            hash if is_hash(hash) => Self::Commit(hash.to_ascii_lowercase()),
            name if name.starts_with("refs/") => Self::Name(name.to_owned()),
            range if (!is_name(range) || range.starts_with(['>', '<', '='])) && versions::constraint(range).is_ok() => {
                Self::Version(range.to_owned())
            }
            name => Self::BranchOrTag(name.to_owned()),
        }
    }

    pub(super) fn check(&self) -> Result<()> {
        match self {
            Self::Name(name) | Self::BranchOrTag(name) if !is_name(name) => {
                bail!(InvalidInput, "{name:?} is no name of a branch or tag")
            }
            Self::Commit(hash) if !is_hash(hash) => {
                bail!(InvalidInput, "a commit is named by its whole hash, and {hash:?} is none")
            }
            Self::Version(range) => versions::constraint(range).map(drop),
            _ => Ok(()),
        }
    }

    /// The options of `git ls-remote`, and the patterns that follow the address.
    pub(super) fn question(&self) -> (&[&str], Vec<String>) {
        let with_peeled = |name: &str| vec![name.to_owned(), format!("{name}^{{}}")];
        match self {
            Self::Default | Self::Commit(_) => (&["--symref"], vec!["HEAD".to_owned()]),
            Self::Name(name) if name.starts_with(BRANCHES) => (&["--heads"], vec![name.clone()]),
            Self::Name(name) if name.starts_with(TAGS) => (&["--tags"], with_peeled(name)),
            Self::Name(name) => (&[], with_peeled(name)),
            Self::BranchOrTag(_) => (&["--heads", "--tags"], Vec::new()),
            Self::Version(_) => (&["--tags"], Vec::new()),
        }
    }

    /// From the answer to [`Self::question`].
    pub(super) fn find(&self, listing: &str) -> Result<Found> {
        let lines = || listing.lines().filter_map(|line| line.split_once('\t'));
        let hashes: BTreeMap<_, _> =
            lines().filter(|(hash, _)| is_hash(hash)).map(|(hash, name)| (name, hash)).collect();
        let short = |name: &str| name.strip_prefix(BRANCHES).or(name.strip_prefix(TAGS)).unwrap_or(name).to_owned();
        let get = |name: &str| {
            let (own, peeled) = (hashes.get(name)?.to_string(), hashes.get(&*format!("{name}^{{}}")));
            Some(Found {
                name: short(name),
                commit: peeled.map_or(own.clone(), ToString::to_string),
                tag: peeled.map(|_| own),
            })
        };
        let highest = |range: &str| {
            let tags =
                hashes.keys().filter_map(|name| name.strip_prefix(TAGS)).filter(|tag| versions::has_three_numbers(tag));
            versions::choose(range, tags).map(|tag| get(&format!("{TAGS}{tag}")))
        };
        let (found, missing) = match self {
            Self::Commit(hash) => return Ok(Found { name: String::new(), commit: hash.clone(), tag: None }),
            Self::Default => {
                let target = lines().find_map(|(target, name)| target.strip_prefix("ref: ").filter(|_| name == "HEAD"));
                let found = get("HEAD").map(|found| Found { name: short(target.unwrap_or("HEAD")), ..found });
                (found, "default branch; name a branch".to_owned())
            }
            Self::Name(name) if name.starts_with(BRANCHES) => (get(name), format!("branch {}", short(name))),
            Self::Name(name) if name.starts_with(TAGS) => (get(name), format!("tag {}", short(name))),
            Self::Name(name) => (get(name), format!("reference {name}")),
            Self::Version(range) => (highest(range)?, format!("tag for {range}")),
            Self::BranchOrTag(name) => match (get(&format!("{BRANCHES}{name}")), get(&format!("{TAGS}{name}"))) {
                (Some(branch), Some(tag)) if branch.commit != tag.commit => {
                    bail!(InvalidInput, "{name} is both a branch and a tag; write {BRANCHES}{name} or {TAGS}{name}")
                }
                (None, None) if name.ends_with(".x") => (highest(name)?, format!("tag for {name}")),
                (branch, tag) => {
                    let is_hex = name.bytes().all(|byte| byte.is_ascii_hexdigit());
                    let hint = if is_hex { "; a commit is named by its whole hash" } else { "" };
                    (tag.or(branch), format!("branch or tag {name}{hint}"))
                }
            },
        };
        match found {
            Some(found) => Ok(found),
            None => bail!(NotFound, "it has no {missing}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_leads_to_one_commit_or_to_an_error() {
        let refs = [
            "HEAD",
            "refs/heads/main",
            "refs/heads/x/refs/heads/dev",
            "refs/heads/both",
            "refs/tags/both",
            "refs/tags/v1.9.0",
            "refs/tags/v1.10.0",
            "refs/tags/v1.10.0^{}",
            "refs/tags/2026",
        ];
        let lines = refs.iter().enumerate().map(|(at, name)| format!("{}\t{name}\n", at.to_string().repeat(40)));
        let listing = format!("ref: refs/heads/main\tHEAD\n{}", lines.collect::<String>());
        let find = |text| match GitRef::guess(text).find(&listing) {
            Ok(Found { name, commit, tag }) => {
                format!("{name} {} {}", &commit[..1], tag.as_ref().map_or("-", |it| &it[..1]))
            }
            Err(error) => error.to_string(),
        };
        assert_eq!(
            ["", "main", ">=1", "1.x", "v1.10.0"].map(find),
            ["main 0 -", "main 1 -", "v1.10.0 7 6", "v1.10.0 7 6", "v1.10.0 7 6"]
        );
        assert_eq!(find("refs/heads/dev"), "it has no branch dev");
        assert!(find("both").contains("both a branch and a tag") && find("1a2b3c4").contains("whole hash"));
    }
}
