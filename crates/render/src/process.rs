//! Runs a program on a private directory, with an empty environment and within the limits.

use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use regex::Regex;
use tidewright_budget::{Hold, Share};
use tidewright_program::{Bounds, Failure, Jail, Output, Scratch, version};
use tokio::process::Command;

use crate::error::size;
use crate::job::{Job, blocking};
use crate::program::{Program, find};
use crate::{Error, ErrorKind, Files};

const SIGXFSZ: i32 = 25;

/// One turn to run a program, and a directory for it.
pub struct Workspace {
    job: Arc<Job>,
    program: Program,
    executable: PathBuf,
    directory: Arc<Scratch>,
    written: Mutex<Vec<Hold>>,
    _turn: Share,
}

impl Workspace {
    pub async fn new(job: &Arc<Job>, program: Program) -> Result<Self, Error> {
        let executable = find(job, program)?;
        let turn = job.turn().await;
        let directory = blocking(|| Scratch::new().map_err(|error| Error::host("create a temporary directory", error)));
        let directory = Arc::new(directory.await?);
        Ok(Self { job: job.clone(), program, executable, directory, written: Mutex::default(), _turn: turn })
    }

    pub fn path(&self) -> &Path {
        self.directory.path()
    }

    pub async fn write(&self, subdirectory: &'static str, files: Files) -> Result<(), Error> {
        // The clone keeps a cancelled render from removing the directory while this still writes to it.
        let directory = self.directory.clone();
        // In a Pod, the directory lies in memory.
        let mut hold = Hold::default();
        hold.cover(files.size())?;
        self.written.lock().push(hold);
        blocking(move || files.write_to(&directory.path().join(subdirectory))).await
    }

    /// There is no `PATH`, so the program finds no `git`, `gpg` or plugin to start.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.executable);
        command.current_dir(self.path()).env_clear().env("HOME", self.path()).env("TMPDIR", self.path());
        // Each thread's stack counts against the memory limit, and the collector should work harder before it is hit.
        let soft_limit = (self.job.means.limits.memory_bytes / 2).min(tidewright_budget::ceiling() as u64 / 3 * 2);
        command.env("GOMAXPROCS", "2").env("GOMEMLIMIT", soft_limit.to_string());
        command
    }

    /// An exit code other than 0 is not an error here; passing a limit is, and so is a version that we do not support.
    /// A confined program may connect to `port`, and to no other.
    pub async fn run(&self, command: Command, input: &[u8], port: Option<u16>) -> Result<Output, Error> {
        // Side by side, so that a command that renders once does not wait for two starts.
        let (supported, output) = tokio::join!(self.check_version(), self.execute(command, input, port));
        supported.and(output)
    }

    async fn check_version(&self) -> Result<(), Error> {
        let Program { name, oldest, .. } = self.program;
        let (place, needed) = (self.executable.display(), oldest.and_later());
        match version::of(&self.executable, self.ask_version()).await? {
            Some((found, _)) if found.serves_for(oldest) => {}
            Some((_, found)) => {
                let how = self.program.how_to_install();
                let message = format!("{place} is version {found}, and {name} {needed} is needed; {how}");
                return Err(Error::new(ErrorKind::MissingProgram, message));
            }
            None => self.job.warn(format!("{place} does not tell its version; {name} {needed} is needed")),
        }
        Ok(())
    }

    async fn ask_version(&self) -> Result<Vec<u8>, Error> {
        let mut command = self.command();
        command.args(self.program.version_arguments);
        self.execute(command, b"", None).await.map(|output| output.stdout)
    }

    async fn execute(&self, command: Command, input: &[u8], port: Option<u16>) -> Result<Output, Error> {
        let (name, limits) = (self.program.name, self.job.means.limits);
        let (readable, writable) = (vec![self.executable.clone()], vec![self.path().to_owned()]);
        let bounds = Bounds {
            time: limits.time,
            memory_bytes: limits.memory_bytes,
            headroom: 24 << 20,
            output_bytes: limits.output_bytes,
            // Helm caches the list of kinds in files, which a small output limit must leave room for.
            file_bytes: (limits.output_bytes as u64).max(4 << 20),
            downloads_to: None,
            ends_children: false,
            jail: self.job.means.is_confined.then(|| Jail { readable, writable, ports: Vec::from_iter(port) }),
        };
        let too_large =
            || Error::limit(format!("{name} needs more memory than the limit of {}", size(limits.memory_bytes)));
        let Output { status, stdout, stderr } =
            tidewright_program::run(command, input, &bounds).await.map_err(|failure| match failure {
                Failure::Host(cause) => Error::host(&format!("run {name}"), cause),
                Failure::TooSlow => {
                    Error::limit(format!("{name} did not finish within the limit of {:?}", limits.time))
                }
                Failure::TooMuchMemory => too_large(),
                Failure::TooMuchOutput => self.job.too_much_output(),
                Failure::Stopped(stopped) => stopped.into(),
            })?;
        if status.signal() == Some(SIGXFSZ) || !status.success() && stderr.contains(": file too large") {
            return Err(self.job.too_much_output());
        } else if status.code().is_none_or(|code| code == 2) && is_out_of_memory(&stderr) {
            return Err(too_large());
        } else if let Some(signal) = status.signal() {
            return Err(Error::host(&format!("run {name}"), format!("it was killed by signal {signal}")));
        }
        Ok(Output { status, stdout, stderr })
    }

    /// What a failed program said, without the warnings before it and the name of the temporary directory.
    pub fn complaint(&self, output: &Output) -> String {
        // Go's YAML readers quote just the start of a value, which masking would not recognise.
        static EXCERPT: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new("(?s)(!![a-z]+) `.*?`").ok());
        let from_error = match output.stderr.starts_with("Error: ") {
            true => &output.stderr,
            false => output.stderr.find("\nError: ").map_or(&*output.stderr, |start| &output.stderr[start + 1..]),
        };
        let mut text =
            from_error.trim_start_matches("Error: ").replace("Use --debug flag to render out invalid YAML", "");
        for directory in self.path().canonicalize().into_iter().chain([self.path().to_owned()]) {
            let directory = directory.display();
            text = text.replace(&format!("{directory}/source/"), "").replace(&format!("{directory}/source"), ".");
        }
        let text = EXCERPT.as_ref().map_or(text.as_str().into(), |excerpt| excerpt.replace_all(&text, "$1"));
        format!("{}: {}", self.program.name, text.trim())
    }
}

/// As the program writes it, if it tells.
pub async fn version_of(job: &Arc<Job>, program: Program) -> Result<Option<String>, Error> {
    let executable = find(job, program)?;
    if let Some(told) = version::known(&executable) {
        return Ok(told.map(|(_, text)| text));
    }
    let workspace = Workspace::new(job, program).await?;
    Ok(version::of(&executable, workspace.ask_version()).await?.map(|(_, text)| text))
}

/// The ways in which Go's runtime dies when the kernel refuses it memory.
fn is_out_of_memory(stderr: &str) -> bool {
    ["out of memory", "cannot allocate memory", "pthread_create failed", "stack overflow"]
        .iter()
        .any(|sign| stderr.contains(sign))
}
