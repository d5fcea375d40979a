//! Temporary directories. They hold decrypted files, rendered Secrets and logins.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Once;

use tempfile::TempDir;

const PREFIX: &str = "tidewright-render-";

/// A directory that only this user can read. Dropping it removes it.
pub struct Scratch {
    directory: TempDir,
    /// Tells other processes that the directory is in use. The kernel lets go of it however this process ends.
    _lock: File,
}

impl Scratch {
    /// The first one of a process also removes those that a killed process left behind.
    pub fn new() -> io::Result<Self> {
        static SWEEP: Once = Once::new();
        let parent = std::env::temp_dir();
        SWEEP.call_once(|| remove_abandoned(&parent));
        Self::new_in(&parent)
    }

    fn new_in(parent: &Path) -> io::Result<Self> {
        let directory =
            tempfile::Builder::new().prefix(PREFIX).permissions(PermissionsExt::from_mode(0o700)).tempdir_in(parent)?;
        let lock = File::open(&directory)?;
        // Where the file system has no locks, nobody can take this directory for abandoned either.
        let _ = lock.lock();
        Ok(Self { directory, _lock: lock })
    }

    pub fn path(&self) -> &Path {
        self.directory.path()
    }
}

fn remove_abandoned(parent: &Path) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let is_ours = entry.file_name().to_string_lossy().starts_with(PREFIX)
            && entry.file_type().is_ok_and(|kind| kind.is_dir());
        // An empty one may be so new that its owner has yet to lock it.
        let is_filled = || fs::read_dir(entry.path()).is_ok_and(|mut entries| entries.next().is_some());
        if is_ours && is_filled() && File::open(entry.path()).is_ok_and(|directory| directory.try_lock().is_ok()) {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_directories_that_nobody_holds_are_removed() {
        let parent = tempfile::tempdir().unwrap();
        let in_use = Scratch::new_in(parent.path()).unwrap();
        let places =
            [in_use.path().to_owned(), parent.path().join(format!("{PREFIX}abandoned")), parent.path().join("other")];
        places.iter().for_each(|place| fs::create_dir_all(place.join("source")).unwrap());
        remove_abandoned(parent.path());
        assert_eq!(places.map(|place| place.exists()), [true, false, true]);
    }
}
