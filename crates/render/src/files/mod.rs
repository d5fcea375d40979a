//! The files of a source, in memory. There are no links and no path leads outside.

mod archive;
mod directory;
mod links;
pub(crate) mod path;

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Bound;
use std::sync::Arc;

use bytes::Bytes;
use sha2::{Digest, Sha256};

use crate::Error;
use crate::error::size;

/// How large an archive or a directory may be.
#[derive(Clone, Copy, Debug)]
pub struct SourceLimits {
    /// All files together, unpacked.
    pub bytes: u64,
    /// Files and directories.
    pub entries: usize,
}

impl Default for SourceLimits {
    fn default() -> Self {
        Self { bytes: 128 << 20, entries: 50_000 }
    }
}

impl SourceLimits {
    fn check(&self, bytes: u64, entries: usize) -> Result<(), Error> {
        if bytes > self.bytes {
            Err(Error::limit(format!("the source is larger than the limit of {}", size(self.bytes))))
        } else if entries > self.entries {
            Err(Error::limit(format!("the source has more than the limit of {} entries", self.entries)))
        } else {
            Ok(())
        }
    }
}

/// A sorted map from clean relative paths to contents. Clones share the data.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Files {
    contents: Arc<BTreeMap<String, Bytes>>,
    gaps: Arc<BTreeMap<String, Gap>>,
}

/// An entry that could not be read, such as a link that leads outside. It fails only a render that would use it.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Gap {
    pub error: Error,
    pub may_be_directory: bool,
}

impl Files {
    /// Refuses a path that is absolute or contains `..`. Of two files with one path, the later one stays.
    pub fn from_pairs(pairs: impl IntoIterator<Item = (impl AsRef<str>, impl Into<Bytes>)>) -> Result<Self, Error> {
        let mut files = BTreeMap::new();
        for (name, content) in pairs {
            files.insert(path::file_name(name.as_ref())?, content.into());
        }
        let files = Self { contents: Arc::new(files), gaps: Arc::default() };
        if let Some((name, _)) = files.iter().find(|(name, _)| files.is_directory(name)) {
            return Err(Error::invalid(format!("{name} is both a file and a directory")));
        }
        Ok(files)
    }

    /// Several sources as one, each in its own directory.
    pub fn from_parts(parts: &[(String, Self)]) -> Result<Self, Error> {
        let (mut contents, mut gaps) = (Vec::new(), Vec::new());
        for (directory, part) in parts {
            contents.extend(part.iter().map(|(name, content)| (path::join(directory, name), content.clone())));
            gaps.extend(part.gaps_beneath("").map(|(name, gap)| (path::join(directory, name), gap.clone())));
        }
        Ok(Self::from_pairs(contents)?.with_gaps(gaps))
    }

    pub fn get(&self, path: &str) -> Option<&Bytes> {
        self.contents.get(path)
    }

    /// In the bytewise order of the paths.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Bytes)> {
        self.contents.iter().map(|(name, content)| (name.as_str(), content))
    }

    /// The files beneath a clean directory path, named relative to it. The root is the empty path.
    pub fn beneath<'a>(&'a self, directory: &str) -> impl Iterator<Item = (&'a str, &'a Bytes)> + use<'a> {
        let prefix = path::join(directory, "");
        let from_prefix = self.contents.range::<str, _>((Bound::Included(prefix.as_str()), Bound::Unbounded));
        from_prefix.map_while(move |(name, content)| Some((name.strip_prefix(&prefix)?, content)))
    }

    pub fn is_directory(&self, path: &str) -> bool {
        path.is_empty() || self.beneath(path).next().is_some()
    }

    /// The directory of the chart that a clean path means, if it means one. A packaged chart has its files in one
    /// directory, so the root of a source that holds nothing else counts too.
    pub(crate) fn chart_at(&self, path: &str) -> Option<String> {
        let is_chart = |directory: &str| self.get(&path::join(directory, "Chart.yaml")).is_some();
        if is_chart(path) {
            return Some(path.to_owned());
        }
        let (first, _) = self.iter().next()?.0.split_once('/')?;
        let is_packaged = path.is_empty() && is_chart(first) && self.beneath(first).count() == self.len();
        is_packaged.then(|| first.to_owned())
    }

    pub fn len(&self) -> usize {
        self.contents.len()
    }

    pub fn is_empty(&self) -> bool {
        self.contents.is_empty()
    }

    /// The bytes of all paths and contents, as a weight for caches.
    pub fn size(&self) -> usize {
        let gaps = self.gaps.iter().map(|(name, gap)| name.len() + gap.error.message.len());
        self.iter().map(|(name, content)| name.len() + content.len()).chain(gaps).sum()
    }

    /// SHA-256 over all paths and contents, in hexadecimal.
    pub fn digest(&self) -> String {
        let mut hash = Sha256::new();
        for part in self.iter().flat_map(|(name, content)| [name.as_bytes(), content]) {
            hash.update((part.len() as u64).to_be_bytes());
            hash.update(part);
        }
        format!("{:x}", hash.finalize())
    }

    /// A copy in which a render that needs one of these directories fails with its message.
    pub fn lacking(&self, directories: impl IntoIterator<Item = (String, String)>) -> Self {
        let gap = |message| Gap { error: Error::invalid(message), may_be_directory: true };
        self.with_gaps(directories.into_iter().map(|(name, message)| (name, gap(message))))
    }

    /// A copy with only the entries that `is_kept` accepts. It is told whether one may be a directory.
    pub(crate) fn filtered(&self, is_kept: impl Fn(&str, bool) -> bool) -> Self {
        let mut copy = self.clone();
        Arc::make_mut(&mut copy.contents).retain(|name, _| is_kept(name, false));
        Arc::make_mut(&mut copy.gaps).retain(|name, gap| is_kept(name, gap.may_be_directory));
        copy
    }

    /// A copy with some contents added or replaced. The paths must be clean.
    pub fn with_contents(&self, changed: impl IntoIterator<Item = (String, Bytes)>) -> Self {
        let mut copy = self.clone();
        for (name, content) in changed {
            Arc::make_mut(&mut copy.contents).insert(name, content);
        }
        copy
    }

    /// A copy in which these entries cannot be read.
    pub(crate) fn with_gaps(&self, gaps: impl IntoIterator<Item = (impl Into<String>, Gap)>) -> Self {
        let mut copy = self.clone();
        for (name, gap) in gaps {
            let name = name.into();
            if copy.contents.contains_key(&name) {
                Arc::make_mut(&mut copy.contents).remove(&name);
            }
            Arc::make_mut(&mut copy.gaps).insert(name, gap);
        }
        copy
    }

    /// Named relative to the directory.
    pub(crate) fn gaps_beneath<'a>(&'a self, directory: &str) -> impl Iterator<Item = (&'a str, &'a Gap)> + use<'a> {
        let prefix = path::join(directory, "");
        self.gaps.iter().filter_map(move |(name, gap)| Some((name.strip_prefix(&prefix)?, gap)))
    }

    /// Fails if the path is a gap, or lies in one.
    pub(crate) fn check_readable(&self, path: &str) -> Result<(), Error> {
        let mut places = path.match_indices('/').map(|(end, _)| &path[..end]).chain([path]);
        places.find_map(|place| self.gaps.get(place)).map_or(Ok(()), |gap| Err(gap.error.clone()))
    }

    /// Cleans a path that a user gave, and checks that it names a file or a directory here.
    pub(crate) fn locate(&self, given: &str) -> Result<String, Error> {
        let found = path::resolve("", given.trim_start_matches('/'))
            .ok_or_else(|| Error::invalid(format!("path {given:?} leads outside the source")))?;
        self.check_readable(&found)?;
        if self.get(&found).is_some() || self.is_directory(&found) {
            return Ok(found);
        } else if let Some((_, gap)) = self.gaps_beneath(&found).next() {
            return Err(gap.error.clone());
        }
        let mut top: Vec<_> = self.iter().filter_map(|(name, _)| name.split('/').next()).collect();
        top.dedup();
        let more = if top.len() > 10 { ", ..." } else { "" };
        top.truncate(10);
        Err(Error::invalid(format!("path {given:?} is not in the source, which holds [{}{more}]", top.join(", "))))
    }
}

/// Leaves the contents out, since they may be secret.
impl fmt::Debug for Files {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_list().entries(self.contents.keys()).finish()
    }
}
