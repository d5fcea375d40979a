//! One run of a program.

use std::io;
use std::process::{ExitStatus, Stdio};

use rustix::process::{Pid, Signal, kill_process_group};
use tidewright_budget::{Hold, Stopped};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;

use crate::bounds::Bounds;
use crate::confinement;
use crate::memory::until_outgrown;

/// Enough for any real complaint; the rest is read and dropped.
const KEPT_STDERR_BYTES: u64 = 256 << 10;

pub struct Output {
    pub status: ExitStatus,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

pub enum Failure {
    Host(io::Error),
    TooSlow,
    TooMuchMemory,
    TooMuchOutput,
    Stopped(Stopped),
}

impl From<io::Error> for Failure {
    fn from(cause: io::Error) -> Self {
        Self::Host(cause)
    }
}

impl From<Stopped> for Failure {
    fn from(stopped: Stopped) -> Self {
        Self::Stopped(stopped)
    }
}

struct Group(Option<Pid>);

impl Drop for Group {
    fn drop(&mut self) {
        if let Some(leader) = self.0 {
            let _ = kill_process_group(leader, Signal::KILL);
        }
    }
}

/// Any exit status is a result. Dropping the future kills the program.
pub async fn run(mut command: Command, input: &[u8], bounds: &Bounds) -> Result<Output, Failure> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    if bounds.ends_children {
        command.process_group(0);
    }
    let mut hold = Hold::default();
    hold.cover(2 * bounds.headroom)?;
    let mut child = match &bounds.jail {
        Some(jail) => confinement::spawn(&mut command, jail)?,
        None => command.spawn()?,
    };
    let (id, pid) = (child.id(), child.id().and_then(|id| Pid::from_raw(i32::try_from(id).ok()?)));
    pid.iter().for_each(|pid| restrict(*pid, bounds));
    let mut group = Group(pid.filter(|_| bounds.ends_children));
    let (Some(mut stdin), Some(stdout), Some(stderr)) = (child.stdin.take(), child.stdout.take(), child.stderr.take())
    else {
        return Err(Failure::Host(io::ErrorKind::BrokenPipe.into()));
    };
    let feed = async move {
        // A program that fails early stops reading, and its own message says why.
        let _ = stdin.write_all(input).await;
        Ok(())
    };
    let finish = async {
        let complaint = async { Ok(read_start(stderr).await?) };
        let ((), stdout, stderr) = tokio::try_join!(feed, read_whole(stdout, bounds.output_bytes), complaint)?;
        Ok::<_, Failure>(Output { status: child.wait().await?, stdout, stderr })
    };
    let output = tokio::select! {
        finished = tokio::time::timeout(bounds.time, finish) => finished.map_err(|_| Failure::TooSlow)??,
        outgrown = until_outgrown(id, bounds, &mut hold) => return Err(outgrown.map_or_else(Failure::from, |()| Failure::TooMuchMemory)),
    };
    // From now on, its number may be another process's.
    group.0 = None;
    drop(hold);
    tidewright_budget::take(output.stdout.len())?;
    Ok(output)
}

async fn read_whole(mut stream: impl AsyncRead + Unpin, most: usize) -> Result<Vec<u8>, Failure> {
    let (mut bytes, mut hold) = (Vec::new(), Hold::default());
    while (&mut stream).take(1 << 20).read_to_end(&mut bytes).await? > 0 {
        if bytes.len() > most {
            return Err(Failure::TooMuchOutput);
        }
        hold.cover(bytes.len())?;
    }
    Ok(bytes)
}

async fn read_start(mut stream: impl AsyncRead + Unpin) -> io::Result<String> {
    let mut start = Vec::new();
    (&mut stream).take(KEPT_STDERR_BYTES).read_to_end(&mut start).await?;
    tokio::io::copy(&mut stream, &mut tokio::io::sink()).await?;
    Ok(String::from_utf8_lossy(&start).into_owned())
}

/// The limits are set from outside, just after the start, before the program gets its input. That fails only if it has
/// already ended or a stricter limit holds. The CPU limit ends a program whose parent was killed.
#[cfg(target_os = "linux")]
fn restrict(pid: Pid, bounds: &Bounds) {
    use rustix::process::{Resource, Rlimit, prlimit};
    // Should the Pod run out of memory all the same, the kernel takes the program and not the operator.
    let _ = std::fs::write(format!("/proc/{}/oom_score_adj", pid.as_raw_nonzero()), "1000");
    for (resource, most) in [
        (Resource::Data, bounds.memory_bytes),
        (Resource::Cpu, bounds.time.as_secs().saturating_mul(3).saturating_add(3)),
        (Resource::Fsize, bounds.file_bytes),
        (Resource::Core, 0),
    ] {
        let _ = prlimit(Some(pid), resource, Rlimit { current: Some(most), maximum: Some(most) });
    }
}

#[cfg(not(target_os = "linux"))]
fn restrict(_: Pid, _: &Bounds) {}
