//! Downloads on disk, bounded in bytes. All state is in the directory, so it outlasts a process and can be shared.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use bytes::Bytes;
use parking_lot::Mutex;
use sha2::{Digest, Sha256};

use crate::Buffer;

/// Marks our files, so that no other is ever removed.
const PREFIX: &str = "download-";
/// What a file takes at least.
const BLOCK: u64 = 4096;

/// Each file starts with the hash of the rest. Whatever goes wrong here is a miss.
#[derive(Debug)]
pub struct Disk {
    directory: PathBuf,
    capacity: u64,
    writing: Mutex<()>,
}

impl Disk {
    pub fn open(directory: &Path, capacity: u64) -> io::Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(directory)?;
        tempfile::tempfile_in(directory)?;
        let disk = Self { directory: directory.to_owned(), capacity, writing: Mutex::default() };
        disk.shrink_to(capacity).map(|()| disk)
    }

    fn place(&self, key: &[u8; 32]) -> PathBuf {
        self.directory.join(format!("{PREFIX}{}", hex::encode(key)))
    }

    pub(crate) fn get(&self, key: &[u8; 32]) -> Option<Bytes> {
        let (mut file, mut hash) = (File::open(self.place(key)).ok()?, [0; 32]);
        file.read_exact(&mut hash).ok()?;
        let mut content = Buffer::expecting(file.metadata().ok()?.len() as usize).ok()?;
        io::copy(&mut file, &mut content).ok()?;
        let _ = file.set_modified(SystemTime::now());
        (Sha256::digest(&content)[..] == hash).then(|| content.into())
    }

    pub(crate) fn put(&self, key: &[u8; 32], content: &[u8]) -> io::Result<()> {
        let size = (content.len() as u64 + 32).next_multiple_of(BLOCK);
        let Some(rest) = self.capacity.checked_sub(size) else { return Ok(()) };
        let (hash, _alone) = (Sha256::digest(content), self.writing.lock());
        self.shrink_to(rest)?;
        let mut file = tempfile::Builder::new().prefix(PREFIX).tempfile_in(&self.directory)?;
        file.write_all(&hash).and_then(|()| file.write_all(content))?;
        file.persist(self.place(key))?.set_modified(SystemTime::now())
    }

    /// Keeps what was used last.
    fn shrink_to(&self, bytes: u64) -> io::Result<()> {
        let mut files = Vec::new();
        for entry in fs::read_dir(&self.directory)?.flatten() {
            if let Ok(file) = entry.metadata()
                && entry.file_name().to_string_lossy().starts_with(PREFIX)
            {
                files.push((file.modified()?, file.len().next_multiple_of(BLOCK), entry.path()));
            }
        }
        files.sort();
        let mut kept = 0;
        for (_, size, place) in files.into_iter().rev() {
            kept += size;
            if kept > bytes {
                let _ = fs::remove_file(place);
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_was_used_longest_ago_goes_first_and_what_is_damaged_is_a_miss() {
        let directory = tempfile::tempdir().unwrap();
        fs::write(directory.path().join("other"), [0; 20_000]).unwrap();
        let disk = Disk::open(directory.path(), 2 * BLOCK).unwrap();
        let held = |disk: &Disk| [1, 2, 3, 4].map(|key| disk.get(&[key; 32]).is_some());
        disk.put(&[1; 32], b"one").unwrap();
        disk.put(&[2; 32], b"two").unwrap();
        assert_eq!(disk.get(&[1; 32]).unwrap(), "one");
        disk.put(&[3; 32], b"three").unwrap();
        disk.put(&[4; 32], &[0; 3 * BLOCK as usize]).unwrap();
        assert_eq!(held(&Disk::open(directory.path(), 2 * BLOCK).unwrap()), [true, false, true, false]);

        File::options().append(true).open(disk.place(&[1; 32])).unwrap().write_all(b"!").unwrap();
        assert_eq!(held(&disk), [false, false, true, false]);
        assert!(directory.path().join("other").exists());
    }
}
