//! Runs a program on a private directory, with an empty environment and within the limits.

use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use parking_lot::Mutex;
use regex::Regex;
use tidewright_budget::{Hold, Share, Stopped};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};

use crate::error::size;
use crate::job::{Job, blocking};
use crate::program::{Program, find};
use crate::scratch::Scratch;
use crate::{Error, ErrorKind, Files, Limits, confinement, version};

/// Enough for any real complaint; the rest is read and dropped.
const KEPT_STDERR_BYTES: u64 = 256 << 10;
/// A program fills some tens of MiB in this time.
const MEMORY_CHECK_INTERVAL: Duration = Duration::from_millis(20);
/// Held for a program beyond what it had at the last check.
const HEADROOM: usize = 24 << 20;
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

pub struct Output {
    pub status: ExitStatus,
    pub stdout: Vec<u8>,
    stderr: String,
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
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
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
        let Program { name, version_arguments, oldest, .. } = self.program;
        let ask = async {
            let mut command = self.command();
            command.args(version_arguments);
            Ok(self.execute(command, b"", None).await?.stdout)
        };
        let (place, needed) = (self.executable.display(), oldest.and_later());
        match version::of(&self.executable, ask).await? {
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

    async fn execute(&self, mut command: Command, input: &[u8], port: Option<u16>) -> Result<Output, Error> {
        let (name, limits) = (self.program.name, self.job.means.limits);
        let failed = |error| Error::host(&format!("run {name}"), error);
        let mut hold = Hold::default();
        hold.cover(2 * HEADROOM)?;
        let child = match self.job.means.is_confined {
            true => confinement::spawn(&mut command, &self.executable, self.path(), port),
            false => command.spawn(),
        };
        let mut child = child.map_err(failed)?;
        restrict(&child, &limits);
        let outgrown = outgrows(child.id(), limits.memory_bytes, &mut hold);
        let too_large =
            || Error::limit(format!("{name} needs more memory than the limit of {}", size(limits.memory_bytes)));
        let (Some(mut stdin), Some(stdout), Some(stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(failed(std::io::ErrorKind::BrokenPipe.into()));
        };
        let feed = async move {
            // A program that fails early stops reading, and its own message says why.
            let _ = stdin.write_all(input).await;
            Ok(())
        };
        let collect = async {
            let mut bytes = Vec::new();
            stdout.take(limits.output_bytes as u64 + 1).read_to_end(&mut bytes).await.map_err(failed)?;
            self.job.check_output_size(bytes.len()).map(|()| bytes)
        };
        let finish = async {
            tokio::try_join!(feed, collect, async { read_start(stderr).await.map_err(failed) }, async {
                child.wait().await.map_err(failed)
            })
        };
        let too_slow = |_| Error::limit(format!("{name} did not finish within the limit of {:?}", limits.time));
        let ((), stdout, stderr, status) = tokio::select! {
            finished = tokio::time::timeout(limits.time, finish) => finished.map_err(too_slow)??,
            outgrown = outgrown => return Err(outgrown.map_or_else(Error::from, |()| too_large())),
        };
        drop(hold);
        tidewright_budget::take(stdout.len())?;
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

async fn read_start(mut stream: impl AsyncRead + Unpin) -> std::io::Result<String> {
    let mut start = Vec::new();
    (&mut stream).take(KEPT_STDERR_BYTES).read_to_end(&mut start).await?;
    tokio::io::copy(&mut stream, &mut tokio::io::sink()).await?;
    Ok(String::from_utf8_lossy(&start).into_owned())
}

/// Ends when the process holds more than `most` bytes; never where there is no `/proc`. The kernel's limit is not
/// enough: it lets one allocation of any size through if that replaces reserved address space, as Go's do.
async fn outgrows(id: Option<u32>, most: u64, hold: &mut Hold) -> Result<(), Stopped> {
    let figure = |file: &str, name: &str| {
        let text = std::fs::read_to_string(format!("/proc/{}/{file}", id?)).ok()?;
        text.split_once(name)?.1.split_whitespace().next()?.parse::<usize>().ok()
    };
    loop {
        let resident = figure("status", "RssAnon:").unwrap_or_default() << 10;
        if resident as u64 > most {
            return Ok(());
        }
        // What it has written lies in our memory, or in a directory that may.
        hold.cover(resident + figure("io", "wchar:").unwrap_or_default() + HEADROOM)?;
        tokio::time::sleep(MEMORY_CHECK_INTERVAL).await;
    }
}

/// The ways in which Go's runtime dies when the kernel refuses it memory.
fn is_out_of_memory(stderr: &str) -> bool {
    ["out of memory", "cannot allocate memory", "pthread_create failed", "stack overflow"]
        .iter()
        .any(|sign| stderr.contains(sign))
}

/// The limits are set from outside, just after the start, long before the program has read its input. That fails only
/// if it has already ended or a stricter limit holds. The CPU limit ends a program whose parent was killed.
#[cfg(target_os = "linux")]
fn restrict(child: &Child, limits: &Limits) {
    use rustix::process::{Pid, Resource, Rlimit, prlimit};
    let Some(pid) = child.id().and_then(|id| Pid::from_raw(i32::try_from(id).ok()?)) else { return };
    // Should the Pod run out of memory all the same, the kernel takes the program and not the operator.
    let _ = std::fs::write(format!("/proc/{}/oom_score_adj", pid.as_raw_nonzero()), "1000");
    for (resource, most) in [
        (Resource::Data, limits.memory_bytes),
        (Resource::Cpu, limits.time.as_secs().saturating_mul(3).saturating_add(3)),
        // Helm caches the list of kinds in files, which a small output limit must leave room for.
        (Resource::Fsize, (limits.output_bytes as u64).max(4 << 20)),
        (Resource::Core, 0),
    ] {
        let _ = prlimit(Some(pid), resource, Rlimit { current: Some(most), maximum: Some(most) });
    }
}

#[cfg(not(target_os = "linux"))]
fn restrict(_: &Child, _: &Limits) {}
