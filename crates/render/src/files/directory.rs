use std::path::{Path, PathBuf};
use std::{fs, io};

use super::{Files, Gap, SourceLimits, path};
use crate::Error;

impl Files {
    /// Reads a local directory, without `.git`. A symbolic link is followed if it stays inside.
    pub fn from_directory(directory: &Path, limits: SourceLimits) -> Result<Self, Error> {
        Self::from_directory_without(directory, limits, &|_, _| None)
    }

    /// `leave_out` is asked about each name and what it is. Its error marks the gap.
    pub(crate) fn from_directory_without(
        directory: &Path,
        limits: SourceLimits,
        leave_out: &LeaveOut,
    ) -> Result<Self, Error> {
        let root = directory.canonicalize().map_err(unreadable(directory))?;
        let (ancestors, files, gaps) = Default::default();
        let mut walk = Walk { ancestors, files, gaps, bytes: 0, entries: 0, limits, leave_out };
        walk.directory(&root, &root, "")?;
        Ok(Self::from_pairs(walk.files)?.with_gaps(walk.gaps))
    }

    pub(crate) fn write_to(&self, directory: &Path) -> Result<(), Error> {
        for (name, content) in self.iter() {
            let place = directory.join(name);
            let written =
                fs::create_dir_all(place.parent().unwrap_or(directory)).and_then(|()| fs::write(&place, content));
            written.map_err(|error| Error::host(&format!("write {name} to the temporary directory"), error))?;
        }
        Ok(())
    }
}

type LeaveOut<'a> = dyn Fn(&str, &fs::Metadata) -> Option<Error> + 'a;

struct Walk<'a> {
    ancestors: Vec<PathBuf>,
    files: Vec<(String, Vec<u8>)>,
    gaps: Vec<(String, Gap)>,
    bytes: u64,
    entries: usize,
    limits: SourceLimits,
    leave_out: &'a LeaveOut<'a>,
}

impl Walk<'_> {
    fn directory(&mut self, root: &Path, directory: &Path, directory_name: &str) -> Result<(), Error> {
        self.ancestors.push(directory.to_owned());
        for entry in fs::read_dir(directory).map_err(unreadable(directory))? {
            let entry = entry.map_err(unreadable(directory))?;
            if entry.file_name() == ".git" {
                continue;
            }
            let name = path::join(directory_name, &entry.file_name().to_string_lossy());
            self.entries += 1;
            self.limits.check(self.bytes, self.entries)?;
            match self.follow(root, entry.path(), &name) {
                Err(error) => self.gaps.push((name, Gap { error, may_be_directory: entry.path().is_dir() })),
                Ok((place, metadata)) if metadata.is_dir() => self.directory(root, &place, &name)?,
                Ok((place, metadata)) if metadata.is_file() => {
                    self.bytes = self.bytes.saturating_add(metadata.len());
                    self.limits.check(self.bytes, self.entries)?;
                    match fs::read(&place).map_err(unreadable(&place)) {
                        Ok(content) => self.files.push((name, content)),
                        Err(error) => self.gaps.push((name, Gap { error, may_be_directory: false })),
                    }
                }
                Ok(_) => {}
            }
        }
        self.ancestors.pop();
        Ok(())
    }

    /// Where an entry really is, unless it is not to be read.
    fn follow(&self, root: &Path, mut place: PathBuf, name: &str) -> Result<(PathBuf, fs::Metadata), Error> {
        path::file_name(name)?;
        if place.is_symlink() {
            place = place.canonicalize().map_err(unreadable(&place))?;
            if !place.starts_with(root) {
                let remedy = "give a directory that holds both, and the part to render as --path";
                return Err(Error::invalid(format!(
                    "{name} is a link that leads outside {}; {remedy}",
                    root.display()
                )));
            } else if self.ancestors.contains(&place) {
                return Err(Error::invalid(format!("{name} is a link to a directory that contains it")));
            }
        }
        let metadata = place.metadata().map_err(unreadable(&place))?;
        if let Some(error) = (self.leave_out)(name, &metadata) {
            return Err(error);
        } else if metadata.is_dir() {
            fs::read_dir(&place).map_err(unreadable(&place))?;
        }
        Ok((place, metadata))
    }
}

fn unreadable(place: &Path) -> impl Fn(io::Error) -> Error {
    move |error| Error::host(&format!("read {}", place.display()), error)
}
