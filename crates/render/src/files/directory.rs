use std::path::{Path, PathBuf};
use std::{fs, io};

use super::{Files, SourceLimits, path};
use crate::Error;

impl Files {
    /// Reads a local directory, without `.git`. A symbolic link is followed if it stays inside, and is an error if not.
    pub fn from_directory(directory: &Path, limits: SourceLimits) -> Result<Self, Error> {
        let root = directory.canonicalize().map_err(unreadable(directory))?;
        let mut walk = Walk { ancestors: Vec::new(), files: Vec::new(), bytes: 0, entries: 0, limits };
        walk.directory(&root, &root, "")?;
        Self::from_pairs(walk.files)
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

struct Walk {
    ancestors: Vec<PathBuf>,
    files: Vec<(String, Vec<u8>)>,
    bytes: u64,
    entries: usize,
    limits: SourceLimits,
}

impl Walk {
    fn directory(&mut self, root: &Path, directory: &Path, directory_name: &str) -> Result<(), Error> {
        self.ancestors.push(directory.to_owned());
        for entry in fs::read_dir(directory).map_err(unreadable(directory))? {
            let entry = entry.map_err(unreadable(directory))?;
            if entry.file_name() == ".git" {
                continue;
            }
            let name = path::file_name(&path::join(directory_name, &entry.file_name().to_string_lossy()))?;
            let mut place = entry.path();
            if place.is_symlink() {
                place = place.canonicalize().map_err(unreadable(&place))?;
                if !place.starts_with(root) {
                    return Err(Error::invalid(format!("{name} is a link that leads outside {}", root.display())));
                } else if self.ancestors.contains(&place) {
                    return Err(Error::invalid(format!("{name} is a link to a directory that contains it")));
                }
            }
            let metadata = place.metadata().map_err(unreadable(&place))?;
            self.entries += 1;
            self.bytes = self.bytes.saturating_add(if metadata.is_file() { metadata.len() } else { 0 });
            self.limits.check(self.bytes, self.entries)?;
            if metadata.is_dir() {
                self.directory(root, &place, &name)?;
            } else if metadata.is_file() {
                self.files.push((name, fs::read(&place).map_err(unreadable(&place))?));
            }
        }
        self.ancestors.pop();
        Ok(())
    }
}

fn unreadable(place: &Path) -> impl Fn(io::Error) -> Error {
    move |error| Error::host(&format!("read {}", place.display()), error)
}
