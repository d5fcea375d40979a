//! Runs git, ssh-keygen and gpgv.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tidewright_fetch::{LARGEST_DOWNLOAD, Result, error};
use tidewright_program::{Bounds, Failure, Jail, Output, Scratch};
use tokio::process::Command;

const MOST_MEMORY: u64 = 1 << 30;

/// For whom programs run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Runner {
    /// A person, whose configuration, agents and terminal Git may use.
    User,
    Operator {
        confines: bool,
    },
}

/// A private directory, and how programs run in it.
pub struct Bench {
    directory: Scratch,
    runner: Runner,
    pub bounds: Bounds,
}

pub fn find(name: &str) -> Result<PathBuf> {
    let package = match name {
        "git" => "Git 2.37 or later",
        "gpgv" => "GnuPG",
        _ => "OpenSSH",
    };
    tidewright_program::find(name, &std::env::var_os("PATH").unwrap_or_default())
        .ok_or_else(|| error!(Config, "`{name}` is needed for this source and is not in PATH; install {package}"))
}

impl Bench {
    pub fn new(runner: Runner) -> Result<Self> {
        let directory =
            Scratch::new().map_err(|cause| error!(Unavailable, "cannot create a temporary directory: {cause}"))?;
        let jail = Jail { writable: vec![directory.path().to_owned()], ..Jail::default() };
        let bounds = Bounds {
            time: Duration::from_secs(60),
            memory_bytes: MOST_MEMORY,
            headroom: 6 << 20,
            output_bytes: 32 << 20,
            file_bytes: LARGEST_DOWNLOAD,
            downloads_to: None,
            ends_children: runner != Runner::User,
            jail: (runner == Runner::Operator { confines: true }).then_some(jail),
        };
        Ok(Self { directory, runner, bounds })
    }

    pub fn path(&self) -> &Path {
        self.directory.path()
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> Result<PathBuf> {
        let place = self.path().join(name);
        std::fs::create_dir_all(place.parent().unwrap_or(self.path()))
            .and_then(|()| std::fs::write(&place, content))
            // `ssh` refuses a key that others could read, whatever its directory.
            .and_then(|()| std::fs::set_permissions(&place, PermissionsExt::from_mode(0o700)))
            .map_err(|cause| error!(Unavailable, "cannot write to a temporary directory: {cause}"))?;
        Ok(place)
    }

    pub fn allow(&mut self, places: impl IntoIterator<Item = impl Into<PathBuf>>) {
        if let Some(jail) = &mut self.bounds.jail {
            jail.readable.extend(places.into_iter().map(Into::into));
        }
    }

    /// Finds a program, and lets it read what was installed with it.
    pub fn admit(&mut self, name: &str) -> Result<PathBuf> {
        let executable = find(name)?;
        let real = executable.canonicalize().unwrap_or_else(|_| executable.clone());
        let prefix = real.ancestors().nth(2).unwrap_or(&real);
        self.allow(["bin", "lib", "lib64", "libexec", "ssl"].map(|part| prefix.join(part)));
        self.allow([&real, Path::new("/etc/passwd"), Path::new("/etc/nsswitch.conf"), Path::new("/etc/ssl")]);
        Ok(executable)
    }

    /// With nothing of our environment.
    pub fn command(&self, executable: &Path) -> Command {
        let mut command = Command::new(executable);
        command.current_dir(self.path()).env_clear().env("HOME", self.path()).env("TMPDIR", self.path());
        command
    }

    pub fn is_for_user(&self) -> bool {
        self.runner == Runner::User
    }

    pub async fn run(&self, name: &str, command: Command, input: &[u8]) -> Result<Output> {
        let Bounds { time, output_bytes, .. } = &self.bounds;
        Box::pin(tidewright_program::run(command, input, &self.bounds)).await.map_err(|failure| match failure {
            Failure::Host(cause) => error!(Unavailable, "cannot run {name}: {cause}"),
            Failure::TooSlow => error!(Unavailable, "{name} did not finish within the limit of {time:?}"),
            Failure::TooMuchMemory => {
                error!(TooLarge, "{name} needs more memory than the limit of {} MiB", MOST_MEMORY >> 20)
            }
            Failure::TooMuchOutput => {
                error!(TooLarge, "what {name} gives is larger than the limit of {} MiB", output_bytes >> 20)
            }
            Failure::Stopped(stopped) => stopped.into(),
        })
    }
}
