//! The sandbox's files, and its exclusive hold on them.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, bail};

/// Locked while a sandbox runs. Its presence also says that the three names below are a sandbox's own.
const MARKER: &str = ".tidewright-sandbox";
const KUBECONFIG: &str = "kubeconfig";
const STATE: &str = "state";
const LOGS: &str = "logs";

pub(crate) struct Directory {
    path: PathBuf,
    lock: File,
    _janitor: Option<Janitor>,
}

impl Directory {
    pub fn temporary() -> Result<Self> {
        let path = tempfile::Builder::new().prefix("tidewright-sandbox-").tempdir();
        let path = path.context("cannot create a temporary directory")?;
        let janitor = Janitor::hire(path.path())?;
        let mut directory = Self::claim(&path.keep())?;
        directory._janitor = Some(janitor);
        Ok(directory)
    }

    pub fn claim(path: &Path) -> Result<Self> {
        Self::try_claim(path).with_context(|| format!("cannot use {} for a sandbox", path.display()))
    }

    fn try_claim(path: &Path) -> Result<Self> {
        fs::create_dir_all(path)?;
        let path = path.canonicalize()?;
        let exists = |name: &str| path.join(name).symlink_metadata().is_ok();
        if !exists(MARKER)
            && let Some(name) = [KUBECONFIG, STATE, LOGS].into_iter().find(|name| exists(name))
        {
            bail!("it holds `{name}`, which no sandbox made; choose another directory");
        }
        let lock = File::options().create(true).append(true).open(path.join(MARKER))?;
        match lock.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => bail!("another sandbox is running there"),
            Err(TryLockError::Error(error)) => return Err(error.into()),
        }
        let directory = Self { path, lock, _janitor: None };
        for name in [STATE, LOGS] {
            DirBuilder::new().recursive(true).mode(0o700).create(directory.path.join(name))?;
        }
        // One left by a killed sandbox names a port that may be someone else's by now.
        match fs::remove_file(directory.kubeconfig()) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(error.into()),
            _ => Ok(directory),
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn kubeconfig(&self) -> PathBuf {
        self.path.join(KUBECONFIG)
    }

    /// The control plane's working directory.
    pub fn state(&self) -> PathBuf {
        self.path.join(STATE)
    }

    pub fn log(&self, name: &str) -> PathBuf {
        self.path.join(LOGS).join(format!("{name}.log"))
    }
}

impl Drop for Directory {
    fn drop(&mut self) {
        // Closing is not enough: a child that another thread has just forked shares the lock until its exec.
        let _ = self.lock.unlock();
    }
}

/// Writes a file that only its owner can read, and that is never seen half written.
pub(crate) fn write_private(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    let write = || -> Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(path.parent().context("it has no directory")?)?;
        file.write_all(content.as_ref())?;
        file.persist(path)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// A shell that removes a directory when its input closes. That also happens when no destructor runs: for a
/// sandbox in a `static`, or after SIGKILL. etcd alone would leave over 100 MB each time.
struct Janitor(Child);

impl Janitor {
    fn hire(directory: &Path) -> Result<Self> {
        // The second try is for a server that created a file in its last moment.
        const SCRIPT: &str = r#"read -r _; rm -rf -- "$1" || { sleep 1; rm -rf -- "$1"; }"#;
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", SCRIPT, "sandbox-janitor"]).arg(directory).process_group(0);
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        Ok(Self(shell.spawn().context("cannot run /bin/sh")?))
    }
}

impl Drop for Janitor {
    fn drop(&mut self) {
        // Waiting closes the input first.
        let _ = self.0.wait();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(path: &Path) -> String {
        format!("{:#}", Directory::claim(path).err().expect("a refusal"))
    }

    #[test]
    fn a_directory_in_use_is_refused_until_it_is_released() {
        let dir = tempfile::tempdir().unwrap();
        let first = Directory::claim(dir.path()).unwrap();
        fs::write(first.kubeconfig(), "in use").unwrap();
        assert!(refusal(dir.path()).contains("another sandbox is running there"));
        assert!(first.kubeconfig().exists());
        drop(first);
        Directory::claim(dir.path()).unwrap();
    }

    #[test]
    fn someone_elses_kubeconfig_is_not_replaced() {
        let dir = tempfile::tempdir().unwrap();
        fs::write(dir.path().join("kubeconfig"), "production").unwrap();
        for _ in 0..2 {
            assert!(refusal(dir.path()).contains("it holds `kubeconfig`, which no sandbox made"));
        }
        assert_eq!(fs::read_to_string(dir.path().join("kubeconfig")).unwrap(), "production");
    }

    #[test]
    fn a_temporary_directory_is_gone_after_drop() {
        let path = Directory::temporary().unwrap().path().to_owned();
        assert!(!path.exists());
    }
}
