//! The symbolic links of an archive, followed in memory.

use std::collections::BTreeMap;

use bytes::Bytes;

use super::{Files, Gap, SourceLimits, path};
use crate::Error;

const MOST_LINKS: usize = 5000;
const LONGEST_TARGET: usize = 1024;
const MOST_HOPS: usize = 16;

/// From the name of each link to its target as written.
#[derive(Default)]
pub struct Links(BTreeMap<String, String>);

impl Files {
    /// From the entries of an archive that was unpacked elsewhere. The content of a link is its target.
    pub fn from_entries(entries: impl IntoIterator<Item = (String, Bytes, bool)>) -> Result<Self, Error> {
        let (mut files, mut links) = (Vec::new(), Links::default());
        for (name, content, is_link) in entries {
            match is_link {
                true => links.add(path::file_name(&name)?, String::from_utf8_lossy(&content).into_owned())?,
                false => files.push((name, content)),
            }
        }
        links.follow(&Self::from_pairs(files)?, SourceLimits::default())
    }
}

impl Links {
    pub fn add(&mut self, name: String, target: String) -> Result<(), Error> {
        if target.len() > LONGEST_TARGET {
            return Err(Error::limit(format!("{name} is a link to a path of more than {LONGEST_TARGET} bytes")));
        } else if self.0.len() == MOST_LINKS {
            return Err(Error::limit(format!("the archive has more than the limit of {MOST_LINKS} links")));
        }
        self.0.insert(name, target);
        Ok(())
    }

    pub fn remove(&mut self, name: &str) {
        self.0.remove(name);
    }

    /// `files` with a copy in the place of each link. The copies count against the limits.
    pub fn follow(&self, files: &Files, limits: SourceLimits) -> Result<Files, Error> {
        if self.0.is_empty() {
            return Ok(files.clone());
        } else if let Some(name) = self.0.keys().find(|name| files.is_directory(name)) {
            return Err(Error::invalid(format!("{name} is both a link and a directory")));
        }
        let mut copier = Copier {
            files,
            targets: self.0.keys().map(|name| (name.as_str(), self.resolve(name))).collect(),
            copies: files.iter().map(|(name, content)| (name.to_owned(), content.clone())).collect(),
            gaps: files.gaps_beneath("").map(|(name, gap)| (name.to_owned(), gap.clone())).collect(),
            bytes: files.iter().map(|(_, content)| content.len() as u64).sum(),
            followed: 0,
            limits,
        };
        self.0.keys().try_for_each(|name| copier.copy(name, name.clone(), &mut Vec::new()))?;
        Ok(Files::from_pairs(copier.copies)?.with_gaps(copier.gaps))
    }

    /// Where a link leads in the end, or what is wrong with it. `..` leaves the directory that a link led to.
    fn resolve(&self, link: &str) -> Result<String, &'static str> {
        const OUTSIDE: &str = "that leads outside the archive";
        let (mut found, mut pending, mut hops) = (Vec::new(), link.rsplit('/').collect::<Vec<_>>(), 0);
        while let Some(part) = pending.pop() {
            match part {
                "" | "." => continue,
                ".." => drop(found.pop().ok_or(OUTSIDE)?),
                name => found.push(name),
            }
            let Some(target) = self.0.get(&found.join("/")) else { continue };
            hops += 1;
            if target.starts_with('/') {
                return Err(OUTSIDE);
            } else if hops > MOST_HOPS {
                return Err("that leads through too many others");
            }
            found.pop();
            pending.extend(target.rsplit('/'));
        }
        Ok(found.join("/"))
    }
}

struct Copier<'a> {
    files: &'a Files,
    targets: BTreeMap<&'a str, Result<String, &'static str>>,
    copies: Vec<(String, Bytes)>,
    gaps: Vec<(String, Gap)>,
    bytes: u64,
    followed: usize,
    limits: SourceLimits,
}

impl<'a> Copier<'a> {
    /// Puts what `link` leads to at `name`. `trail` holds the links to the directories that are being copied.
    fn copy(&mut self, link: &'a str, name: String, trail: &mut Vec<&'a str>) -> Result<(), Error> {
        self.followed += 1;
        self.check_limits()?;
        let target = match self.targets[link].clone() {
            Ok(target) => target,
            Err(cause) => return self.leave_out(&name, cause, true),
        };
        if let Some(content) = self.files.get(&target) {
            return self.add(name, content);
        } else if trail.len() == MOST_HOPS {
            return self.leave_out(&name, "that leads through too many others", true);
        } else if trail.iter().chain([&link]).any(|outer| path::is_within(outer, &target)) {
            return self.leave_out(&name, "to a directory that contains it", true);
        }
        let prefix = path::join(&target, "");
        let from_prefix = self.targets.keys().copied().skip_while(|inner| **inner < *prefix);
        let inner_links: Vec<_> = from_prefix.take_while(|inner| inner.starts_with(&prefix)).collect();
        if self.files.gaps_beneath(&target).next().is_some() {
            return self.leave_out(&name, "to a directory that cannot be read in full", true);
        } else if inner_links.is_empty() && !self.files.is_directory(&target) {
            return self.leave_out(&name, "to no file of the archive", false);
        }
        for (inner, content) in self.files.beneath(&target) {
            self.add(path::join(&name, inner), content)?;
        }
        trail.push(link);
        for inner in inner_links {
            self.copy(inner, path::join(&name, &inner[prefix.len()..]), trail)?;
        }
        trail.pop();
        Ok(())
    }

    fn add(&mut self, name: String, content: &Bytes) -> Result<(), Error> {
        self.bytes += content.len() as u64;
        self.copies.push((path::file_name(&name)?, content.clone()));
        self.check_limits()
    }

    fn leave_out(&mut self, name: &str, cause: &str, may_be_directory: bool) -> Result<(), Error> {
        let error = Error::invalid(format!("{name} is a link {cause}"));
        self.gaps.push((path::file_name(name)?, Gap { error, may_be_directory }));
        Ok(())
    }

    fn check_limits(&self) -> Result<(), Error> {
        self.limits.check(self.bytes, self.copies.len() + self.followed)
    }
}
