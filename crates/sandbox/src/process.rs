//! Child processes that cannot outlive this one.

use std::fs::File;
use std::io;
use std::os::unix::process::{CommandExt, parent_id};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{LazyLock, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use parking_lot::Mutex;

/// Generous, because several control planes may be starting on a small machine.
const START_DEADLINE: Duration = Duration::from_secs(180);
const POLL_INTERVAL: Duration = Duration::from_millis(50);
const LOG_LINES_SHOWN: usize = 10;

/// A child that is killed when this value is dropped or this process ends, by SIGKILL too.
pub struct Process {
    name: String,
    log: Option<PathBuf>,
    child: Mutex<Child>,
}

impl Process {
    /// Runs the command with the standard streams that it names.
    pub fn spawn(command: Command) -> Result<Self> {
        let name = command.get_program().to_string_lossy().into_owned();
        let child = spawn_tied(command).with_context(|| format!("cannot run {name}"))?;
        Ok(Self { name, log: None, child: Mutex::new(child) })
    }

    pub(crate) fn spawn_with_log(name: &str, mut command: Command, log: PathBuf) -> Result<Self> {
        let file = File::options().create(true).append(true).open(&log);
        let file = file.with_context(|| format!("cannot write {}", log.display()))?;
        command.stdin(Stdio::null()).stdout(file.try_clone()?).stderr(file);
        let mut process = Self::spawn(command)?;
        process.name = name.into();
        process.log = Some(log);
        Ok(process)
    }

    pub fn id(&self) -> u32 {
        self.child.lock().id()
    }

    /// How the process ended, or `None` while it runs.
    pub fn exit_status(&self) -> Option<ExitStatus> {
        self.child.lock().try_wait().ok().flatten()
    }

    /// Fails, with the end of the log, if the process has ended.
    pub fn check(&self) -> Result<()> {
        match self.exit_status() {
            Some(status) => bail!("{} ended ({status}){}", self.name, self.log_tail()),
            None => Ok(()),
        }
    }

    /// Sends SIGTERM, and kills the process if it has not ended within `grace`.
    pub async fn terminate(&self, grace: Duration) -> Option<ExitStatus> {
        self.signal(libc::SIGTERM);
        let deadline = Instant::now() + grace;
        while self.exit_status().is_none() && Instant::now() < deadline {
            tokio::time::sleep(POLL_INTERVAL).await;
        }
        self.kill();
        self.exit_status()
    }

    /// Sends SIGKILL, and returns once the process is gone.
    pub fn kill(&self) {
        self.signal(libc::SIGKILL);
        let _ = self.child.lock().wait();
    }

    /// Signals the process and those that it started, unless it has ended: its id may be someone else's by then.
    #[allow(unsafe_code)]
    pub fn signal(&self, signal: i32) {
        let mut child = self.child.lock();
        if let Ok(None) = child.try_wait() {
            // SAFETY: killpg takes no pointers. The child leads its group, and the lock keeps it from being reaped.
            unsafe { libc::killpg(child.id().cast_signed(), signal) };
        }
    }

    /// Tries `probe` until it succeeds. Fails as soon as the process ends.
    pub(crate) async fn wait_until<F: Future<Output = Result<()>>>(&self, probe: impl Fn() -> F) -> Result<()> {
        let deadline = Instant::now() + START_DEADLINE;
        loop {
            self.check()?;
            let error = match tokio::time::timeout(Duration::from_secs(10), probe()).await {
                Ok(Ok(())) => return Ok(()),
                Ok(Err(error)) => error,
                Err(elapsed) => elapsed.into(),
            };
            if Instant::now() > deadline {
                bail!("{} is not ready after {START_DEADLINE:?}: {error:#}{}", self.name, self.log_tail());
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }

    fn log_tail(&self) -> String {
        let Some(path) = &self.log else { return String::new() };
        let bytes = std::fs::read(path).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        let mut lines: Vec<_> = text.lines().rev().take(LOG_LINES_SHOWN).collect();
        lines.reverse();
        format!("; the end of {}:\n{}", path.display(), lines.join("\n"))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

/// The kernel sends the parent-death signal when the spawning *thread* ends. So one thread, which never does,
/// spawns for all.
fn spawn_tied(mut command: Command) -> io::Result<Child> {
    type Order = (Command, mpsc::Sender<io::Result<Child>>);
    static SPAWNER: LazyLock<mpsc::Sender<Order>> = LazyLock::new(|| {
        let (sender, orders) = mpsc::channel::<Order>();
        std::thread::spawn(move || {
            for (mut command, reply) in orders {
                let _ = reply.send(command.spawn());
            }
        });
        sender
    });

    die_with_parent(&mut command);
    // A group of its own keeps the terminal's Ctrl-C from the child, so that the parent decides the order of stopping.
    command.process_group(0);
    let (reply, outcome) = mpsc::channel();
    SPAWNER.send((command, reply)).map_err(|_| io::Error::other("the spawning thread is gone"))?;
    outcome.recv().map_err(io::Error::other)?
}

#[allow(unsafe_code)]
fn die_with_parent(command: &mut Command) {
    let parent = std::process::id();
    // SAFETY: between fork and exec the closure makes two system calls, and neither allocates nor locks.
    unsafe {
        command.pre_exec(move || {
            if libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong) != 0 {
                return Err(io::Error::last_os_error());
            }
            // A parent that died before the line above sends no signal.
            if parent_id() == parent { Ok(()) } else { Err(io::Error::from_raw_os_error(libc::ESRCH)) }
        });
    }
}
