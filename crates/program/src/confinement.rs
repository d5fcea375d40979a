//! Has the kernel keep a program to its own directory, with Landlock. This stands behind the checks on what a source
//! refers to, for the day on which a program finds a way that they do not know.

use std::io;
use std::path::{Path, PathBuf};

use landlock::{
    ABI, Access, AccessFs, AccessNet, LandlockStatus, NetPort, RestrictionStatus, Ruleset, RulesetAttr,
    RulesetCreatedAttr, RulesetError, Scope, path_beneath_rules,
};
use tokio::process::{Child, Command};

/// An older kernel enforces the part that it knows.
const NEWEST: ABI = ABI::V6;
/// What a program needs to start, and to know time zones. Those that do not exist are passed over.
const SYSTEM: [&str; 11] = [
    "/bin",
    "/dev/urandom",
    "/etc/ld.so.cache",
    "/etc/localtime",
    "/lib",
    "/lib64",
    "/nix/store",
    "/usr/bin",
    "/usr/lib",
    "/usr/lib64",
    "/usr/share/zoneinfo",
];

/// What a program may reach, beyond the system's libraries.
#[derive(Clone, Default)]
pub struct Jail {
    /// These may be executed too.
    pub readable: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
    /// For TCP connections.
    pub ports: Vec<u16>,
}

/// What this kernel enforces. Each includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Confinement {
    None,
    Files,
    Connections,
    Signals,
}

impl Confinement {
    pub fn available() -> Self {
        let status = on_own_thread(|| restrict_this_thread(&Jail::default()));
        match status.map(|status| status.landlock) {
            Ok(LandlockStatus::Available { effective_abi: ABI::V1 | ABI::V2 | ABI::V3, .. }) => Self::Files,
            Ok(LandlockStatus::Available { effective_abi: ABI::V4 | ABI::V5, .. }) => Self::Connections,
            Ok(LandlockStatus::Available { .. }) => Self::Signals,
            _ => Self::None,
        }
    }
}

impl std::fmt::Display for Confinement {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::None => "nothing, since this kernel or its seccomp profile does not offer it",
            Self::Files => "files",
            Self::Connections => "files and TCP connections",
            Self::Signals => "files, TCP connections, signals and abstract sockets",
        })
    }
}

/// A child inherits the restrictions of the thread that starts it, and a thread cannot shed them.
pub(crate) fn spawn(command: &mut Command, jail: &Jail) -> io::Result<Child> {
    let runtime = tokio::runtime::Handle::current();
    on_own_thread(|| {
        restrict_this_thread(jail).map_err(io::Error::other)?;
        let _entered = runtime.enter();
        command.spawn()
    })
}

fn on_own_thread<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| scope.spawn(work).join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

fn restrict_this_thread(jail: &Jail) -> Result<RestrictionStatus, RulesetError> {
    let readable = SYSTEM.iter().map(Path::new).chain(jail.readable.iter().map(PathBuf::as_path));
    let writable = jail.writable.iter().map(PathBuf::as_path).chain([Path::new("/dev/null")]);
    Ruleset::default()
        .handle_access(AccessFs::from_all(NEWEST))?
        .handle_access(AccessNet::from_all(NEWEST))?
        .scope(Scope::from_all(NEWEST))?
        .create()?
        .add_rules(path_beneath_rules(readable, AccessFs::from_read(NEWEST)))?
        .add_rules(path_beneath_rules(writable, AccessFs::from_all(NEWEST) & !AccessFs::Execute))?
        .add_rules(jail.ports.iter().map(|port| Ok::<_, RulesetError>(NetPort::new(*port, AccessNet::ConnectTcp))))?
        .restrict_self()
}
